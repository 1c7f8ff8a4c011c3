"""Tests of the shared controls."""

from gui.widgets.controls import ValueComboBox


def test_combo_box_list_is_as_wide_as_its_longest_item_when_it_opens(qtbot):
    text = "A name that is much longer than the closed box"
    qtbot.addWidget(combo_box := ValueComboBox("Name", {1: "Short", 2: text}))
    combo_box.show()
    combo_box.showPopup()
    assert combo_box.view().width() > combo_box.fontMetrics().horizontalAdvance(text)
    combo_box.hidePopup()


def test_combo_box_takes_new_values_that_have_the_same_texts(qtbot):
    qtbot.addWidget(combo_box := ValueComboBox("Name", {1: "a", 2: "b"}))
    combo_box.set_options({3: "a", 4: "b"}, 4)
    assert (combo_box.value, combo_box.currentText(), combo_box.count()) == (4, "b", 2)
