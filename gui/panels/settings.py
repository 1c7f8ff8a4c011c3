"""The Settings panel: group count, method, and a collapsible section of advanced settings."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QFormLayout,
    QWidget,
)

from engine.clustering.mixture_spec import EM_OPTIONS
from engine.clustering.registry import METHODS
from engine.core.option_names import SETTING_ATTRIBUTES
from engine.core.settings import Settings
from engine.core.translation import N_, _, pgettext
from engine.preprocessing.known_classes import list_class_columns
from engine.preprocessing.part_selection import get_selected_parts
from gui.state.document import Document
from gui.widgets.controls import (
    STRETCH,
    UndoShortcutFilter,
    ValueComboBox,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_tool_button,
    create_vbox,
    with_accessible_name,
)

AUTOMATIC_LABEL = N_("Automatic")


class _NumberSpinBox(QDoubleSpinBox):
    automatic_value = 0  # the value that "Automatic" resolved to; stepping starts from it

    def stepBy(self, steps: int) -> None:
        if self.automatic_value and self.value() == self.minimum():
            self.setValue(max(self.automatic_value + steps, 1))
        else:
            super().stepBy(steps)

    def stepEnabled(self) -> QDoubleSpinBox.StepEnabledFlag:
        flags = super().stepEnabled()
        return flags | self.StepEnabledFlag.StepDownEnabled if self.automatic_value > 1 else flags

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the panel must not change the value under the cursor

    def textFromValue(self, value: float) -> str:
        return self.locale().toString(value, "g", 10).replace(self.locale().groupSeparator(), "")


class SettingsPanel(QWidget):
    """An editor for Settings. `controls` maps each editable field name to its widget."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.controls: dict[str, ValueComboBox | _NumberSpinBox | QCheckBox] = {}
        self._visibility_rules: dict[str, tuple[QFormLayout, Callable[[Settings], bool]]] = {}
        main_form, advanced_form = _create_form_layout(), _create_form_layout()

        self._current_form = self._main_form = main_form
        title = pgettext("how many", "Groups")
        self._add_spin_box("group_count", title, 0, 200, _is_unsupervised, allow_automatic=True)
        self.regrouping_label = create_label(role="muted")
        self.revert_button = create_button("", self._revert_group_count, "link")
        self._regrouping_frame = create_frame(
            create_vbox(self.regrouping_label, create_hbox(self.revert_button, STRETCH), spacing=0)
        )
        main_form.addRow(self._regrouping_frame)
        method_labels = {
            name: N_("Learn groups from a column") if spec.is_supervised else spec.label
            for name, spec in METHODS.items()
        }
        self._add_combo_box("method", _("Method"), {"auto": AUTOMATIC_LABEL, **method_labels})
        self._add_combo_box("class_column", _("Column"), {})
        self._current_form = advanced_form
        self._add_advanced_controls()

        advanced_frame = create_frame(advanced_form)
        advanced_frame.hide()
        self.advanced_button = create_tool_button(_("Advanced"), _("Advanced"))
        self.advanced_button.setCheckable(True)
        self.advanced_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.advanced_button.setArrowType(Qt.ArrowType.RightArrow)
        self.advanced_button.toggled.connect(advanced_frame.setVisible)
        self.advanced_button.toggled.connect(self._update_arrow)
        heading_label = create_label(_("Settings"), "heading")
        self.setLayout(create_vbox(heading_label, main_form, self.advanced_button, advanced_frame))
        document.settings_changed.connect(self._update_controls)
        document.result_changed.connect(self._update_controls)
        self._update_controls()

    def _add_advanced_controls(self) -> None:
        def has_fixed_covariance(settings: Settings) -> bool:
            return settings.covariance == "fixed"

        covariance_labels = {
            "auto": AUTOMATIC_LABEL,
            "full": N_("Full"),
            "shared": N_("Shared"),
            "diagonal": N_("Diagonal"),
            "spherical": N_("Spherical"),
            "fixed": N_("Known variance"),
        }
        self._add_combo_box("covariance", _("Covariance"), covariance_labels)
        self._add_spin_box("variance", _("Variance"), 1e-9, 1e12, has_fixed_covariance, decimals=9)
        self._add_checkbox("has_equal_weights", _("Learn only the means"), has_fixed_covariance)
        distance_labels = {
            "auto": AUTOMATIC_LABEL,
            "aitchison": N_("Aitchison"),
            "euclidean": N_("Euclidean"),
            "manhattan": N_("Manhattan"),
            "cosine": N_("Cosine"),
        }
        self._add_combo_box("distance", _("Distance"), distance_labels)
        algorithm_labels = {
            "auto": AUTOMATIC_LABEL,
            "lloyd": N_("Plain (Lloyd)"),
            "bounds": N_("With bounds"),
            "online": N_("Online"),
        }
        self._add_combo_box("algorithm", _("Algorithm"), algorithm_labels)
        linkage_labels = {
            "ward": N_("Ward"),
            "single": N_("Single"),
            "complete": N_("Complete"),
            "average": N_("Average"),
            "centroid": N_("Centroid"),
        }
        self._add_combo_box("linkage", _("Linkage"), linkage_labels)
        missing_value_labels = {
            "auto": AUTOMATIC_LABEL,
            "unknown": N_("Are unknown"),
            "zero": N_("Mean zero"),
        }
        self._add_combo_box("missing_values", _("Blanks"), missing_value_labels)
        self._add_spin_box(
            "max_group_count",
            _("Most groups"),
            2,
            200,
            lambda settings: settings.group_count is None and _is_unsupervised(settings),
        )
        self._add_spin_box("seed", _("Seed"), 0, 2**31 - 1)
        self._add_spin_box("n_starts", _("Starts"), 0, 200, allow_automatic=True)
        init_method_labels = {
            "spread": N_("Spread out"),
            "kmeans": N_("k-means"),
            "random": N_("Random"),
            "textbook": N_("Textbook"),
        }
        self._add_combo_box("init_method", _("Start"), init_method_labels)
        em_update_labels = {"fast": N_("Accelerated"), "textbook": N_("Textbook")}
        self._add_combo_box("em_update", _("EM steps"), em_update_labels)
        convergence_labels = {"gain": N_("Gain per row"), "parameters": N_("Change in parameters")}
        self._add_combo_box("convergence_criterion", _("Stop on"), convergence_labels)
        self._add_spin_box("tolerance", _("Tolerance"), 0, 1, allow_automatic=True, decimals=14)
        self._add_spin_box("max_iter", _("Most steps"), 1, 10**6)

    def _add_combo_box(
        self,
        field: str,
        title: str,
        options: Mapping[Any, str],
        is_applicable: Callable[[Settings], bool] = bool,
    ) -> None:
        control = ValueComboBox(title, {value: _(text) for value, text in options.items()})
        control.value_selected.connect(lambda value: self._change_setting(field, value))
        self._add_control(field, title, control, is_applicable)

    def _add_spin_box(
        self,
        field: str,
        title: str,
        min_value: float,
        max_value: float,
        is_applicable: Callable[[Settings], bool] = bool,
        allow_automatic: bool = False,
        decimals: int = 0,
    ) -> None:
        """Add a spin box for `field`. If `allow_automatic`, `min_value` represents None."""
        control = with_accessible_name(_NumberSpinBox(), title)
        control.setKeyboardTracking(False)
        UndoShortcutFilter(control, control.lineEdit())
        control.setDecimals(decimals)
        control.setRange(min_value, max_value)
        control.setSpecialValueText(_(AUTOMATIC_LABEL) if allow_automatic else "")
        control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        if decimals:
            control.setStepType(control.StepType.AdaptiveDecimalStepType)

        def on_value_changed(value: float) -> None:
            setting_value = value if decimals else int(value)
            self._change_setting(
                field, None if allow_automatic and value == min_value else setting_value
            )

        control.valueChanged.connect(on_value_changed)
        self._add_control(field, title, control, is_applicable)

    def _add_checkbox(
        self, field: str, title: str, is_applicable: Callable[[Settings], bool]
    ) -> None:
        control = QCheckBox(title)
        control.toggled.connect(lambda is_checked: self._change_setting(field, is_checked))
        self._add_control(field, "", control, is_applicable)

    def _add_control(
        self,
        field: str,
        title: str,
        control: ValueComboBox | _NumberSpinBox | QCheckBox,
        is_applicable: Callable[[Settings], bool],
    ) -> None:
        self._current_form.addRow(title, control) if title else self._current_form.addRow(control)
        self.controls[field] = control
        self._visibility_rules[field] = (self._current_form, is_applicable)

    def _change_setting(self, field: str, value: object) -> None:
        changes = {field: value}
        if field == "method":  # the new method may not support the previous distance
            changes |= {"distance": "auto", "class_column": None}
            if not _is_unsupervised(replace(self._document.settings, method=str(value))):
                changes["class_column"] = next(iter(self._list_class_columns()), None)
        self._document.change_settings(**changes)

    def _list_class_columns(self) -> list[str]:
        table, settings = self._document.table, self._document.settings
        if table is None:
            return []
        names = list_class_columns(table, get_selected_parts(table, settings))
        if settings.class_column is None or settings.class_column in names:
            return names
        return [settings.class_column, *names]

    def _update_arrow(self, is_expanded: bool) -> None:
        self.advanced_button.setArrowType(
            Qt.ArrowType.DownArrow if is_expanded else Qt.ArrowType.RightArrow
        )

    def _update_controls(self) -> None:
        settings, result = self._document.settings, self._document.result
        unused_fields = _get_unused_fields(settings.method)
        if not _is_unsupervised(settings):
            class_combo = self.controls["class_column"]
            assert isinstance(class_combo, ValueComboBox)
            class_combo.set_options({name: name for name in self._list_class_columns()})
        for field, control in self.controls.items():
            value = getattr(settings, field)
            with QSignalBlocker(control):
                if isinstance(control, ValueComboBox):
                    control.set_value(value)
                elif isinstance(control, QCheckBox):
                    control.setChecked(value)
                else:
                    control.setValue(control.minimum() if value is None else value)
            form, is_applicable = self._visibility_rules[field]
            form.setRowVisible(control, is_applicable(settings) and field not in unused_fields)
        method_combo, automatic_text = self.controls["method"], _(AUTOMATIC_LABEL)
        assert isinstance(method_combo, ValueComboBox)
        if result and settings.method == "auto":
            method_label = _(METHODS[result.model.method].label)
            automatic_text = _("Auto: {method}").format(method=method_label)
        method_combo.setItemText(0, automatic_text)
        self._update_group_count()

    def _update_group_count(self) -> None:
        """Say so if the displayed groups are not the selected ones, and offer to revert.

        Merging groups, cutting the tree or viewing another candidate does not change Settings.
        """
        result, spin_box = self._document.result, self.controls["group_count"]
        assert isinstance(spin_box, _NumberSpinBox)
        displayed_count = result.model.group_count if result else 0
        fitted_count = result.search.selected.group_count if result else 0
        spin_box.automatic_value = displayed_count
        sentences, revert_text = [], _("Go back to {count}").format(count=fitted_count)
        if result and (number := result.alternative_number):
            sentences.append(_("Alternative {number} is on show.").format(number=number))
            revert_text = _("Go back to the first choice")
            fitted_count = result.search.alternatives[number - 1].group_count
        if displayed_count != fitted_count:
            template = _("You have changed the number to {count}.")
            sentences.append(template.format(count=displayed_count))
        self._main_form.setRowVisible(self._regrouping_frame, bool(sentences))
        self.regrouping_label.setText(" ".join(sentences))
        self.revert_button.setText(revert_text)

    def _revert_group_count(self) -> None:
        if result := self._document.result:
            self._document.select_candidate(result.search.selected)


def _is_unsupervised(settings: Settings) -> bool:
    return not (settings.method in METHODS and METHODS[settings.method].is_supervised)


def _get_unused_fields(method: str) -> set[str]:
    """Return the fields of Settings that only methods other than `method` read."""
    used_options = METHODS[method].options if method in METHODS else EM_OPTIONS
    all_options = {option for spec in METHODS.values() for option in spec.options}
    return {SETTING_ATTRIBUTES[option] for option in all_options.difference(used_options)}


def _create_form_layout() -> QFormLayout:
    form = QFormLayout(fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    form.setContentsMargins(0, 0, 0, 0)
    return form
