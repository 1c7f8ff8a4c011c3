"""Colors and the style sheet for the light and dark themes."""

__lazy_modules__ = ["engine.summaries.labels"]

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from engine.summaries.labels import get_palette_color

NO_GROUP_COLOR = "#8d949c"


def get_group_color(group_number: int) -> str:
    return get_palette_color(group_number) if group_number else NO_GROUP_COLOR


@dataclass(frozen=True)
class Theme:
    window: str
    background: str
    text: str
    muted_text: str
    border: str
    grid: str
    accent: str
    highlight: str  # background of selected or suggested items
    warning: str
    warning_background: str
    above_background: str  # of a figure that is significantly above average


LIGHT_THEME = Theme(
    "#f3f4f6", "#ffffff", "#1c2128", "#59636e", "#cfd5dc", "#e7eaee",
    "#0b66b3", "#e3effa", "#9a5b00", "#fff3dc", "#fbe3dc",
)  # fmt: skip
DARK_THEME = Theme(
    "#1b1e23", "#24282f", "#e6e9ed", "#a0a9b4", "#454c57", "#333943",
    "#62aef0", "#263b52", "#f0b95a", "#40341d", "#57302a",
)  # fmt: skip


def get_current_theme() -> Theme:
    is_dark = QGuiApplication.palette().color(QPalette.ColorRole.Window).lightness() < 128
    return DARK_THEME if is_dark else LIGHT_THEME


def get_theme(name: str) -> Theme:
    """Return the theme "light" or "dark". Any other `name` selects the system color scheme."""
    is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    system_theme = DARK_THEME if is_dark else LIGHT_THEME
    return {"light": LIGHT_THEME, "dark": DARK_THEME}.get(name, system_theme)


def apply_theme(app: QApplication, theme: Theme) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.background), QColor(theme.window))
    for color, roles in {
        theme.background: (role.Base, role.HighlightedText, role.ToolTipBase),
        theme.window: (role.AlternateBase,),
        theme.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        theme.muted_text: (role.PlaceholderText,),
        theme.accent: (role.Highlight, role.Link, role.Accent),
    }.items():
        for color_role in roles:
            palette.setColor(color_role, QColor(color))
    disabled_color = QColor(theme.muted_text)
    disabled_color.setAlphaF(0.6)
    for color_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, color_role, disabled_color)
    app.setPalette(palette)


def build_style_sheet() -> str:
    """Return the main window's style sheet. Widgets select a style by their `role` property.

    It is not the application's, under which nesting widgets restyles their subtree at each level.
    """
    theme, font_size_pt = get_current_theme(), QGuiApplication.font().pointSizeF()
    return f"""
    [role=title] {{ font-size: {font_size_pt * 2:.1f}pt; font-weight: 600; }}
    [role=headline] {{ font-size: {font_size_pt * 1.3:.1f}pt; font-weight: 600; }}
    [role=heading] {{ font-size: {font_size_pt * 1.1:.1f}pt; font-weight: 600; }}
    [role=strong] {{ font-weight: 600; }}
    [role=muted] {{ color: {theme.muted_text}; }}
    [role=warning] {{ color: {theme.warning}; }}
    [role=card] {{
        background: {theme.background}; border: 1px solid {theme.border}; border-radius: 8px;
    }}
    QPushButton[role=card]:hover, QPushButton[role=card]:focus {{ border-color: {theme.accent}; }}
    QPushButton[role=card]:focus {{ background: {theme.highlight}; }}
    [role=banner] {{ background: {theme.warning_background}; border-radius: 6px; }}
    [role=notice] {{ border: none; border-left: 3px solid {theme.warning}; }}
    [role=drop] {{
        background: {theme.background}; border: 2px dashed {theme.border}; border-radius: 14px;
    }}
    [role=primary] {{
        background: {theme.accent}; color: {theme.background}; font-weight: 600;
        border: 2px solid {theme.accent}; border-radius: 6px; padding: 5px 14px;
    }}
    [role=primary]:focus, [role=primary]:hover {{ border-color: {theme.text}; }}
    [role=primary]:disabled {{
        background: {theme.grid}; border-color: {theme.grid}; color: {theme.muted_text};
    }}
    [role=target] {{
        background: none; color: {theme.accent}; border: 1px dashed {theme.muted_text};
        border-radius: 6px; padding: 7px 4px;
    }}
    [role=target]:hover, [role=target]:focus {{
        background: {theme.highlight}; border-color: {theme.accent};
    }}
    [role=target]:disabled {{ color: {theme.muted_text}; border-color: {theme.border}; }}
    [role=link] {{
        color: {theme.accent}; background: none; border: 1px solid transparent; border-radius: 3px;
        padding: 1px 0; text-align: left;
    }}
    [role=link]:hover {{ text-decoration: underline; }}
    [role=link]:focus {{ border-color: {theme.accent}; }}
    [role=link]:disabled {{ color: {theme.muted_text}; }}
    QToolButton[role=menu]::menu-indicator {{ image: none; }}
    [role=name] {{
        background: transparent; border: 1px solid transparent; border-radius: 4px;
        font-weight: 600; padding: 1px;
    }}
    [role=name]:hover {{ border-color: {theme.border}; }}
    [role=name]:focus {{ border-color: {theme.accent}; }}
    QTabWidget::pane {{
        background: {theme.background}; border: 1px solid {theme.border}; border-radius: 4px;
    }}
    QTabBar::tab {{
        color: {theme.muted_text}; padding: 6px 10px; border-bottom: 2px solid transparent;
    }}
    QTabBar::tab:hover {{ color: {theme.text}; }}
    QTabBar::tab:selected {{ color: {theme.text}; border-bottom-color: {theme.accent}; }}
    QTabBar::tab:focus {{ background: {theme.highlight}; }}
    [role=page] {{ background: {theme.background}; }}
    QListWidget:focus, QTreeWidget:focus {{ border: 1px solid {theme.accent}; }}
    QCheckBox::indicator:unchecked, QListView::indicator:unchecked {{
        background: {theme.background}; border: 1px solid {theme.muted_text}; border-radius: 1px;
    }}
    QSlider::groove:horizontal {{ background: {theme.border}; height: 4px; border-radius: 2px; }}
    QSlider::sub-page:horizontal:enabled {{ background: {theme.accent}; border-radius: 2px; }}
    QSlider::handle:horizontal {{
        background: {theme.background}; border: 2px solid {theme.accent}; border-radius: 7px;
        width: 10px; margin: -5px 0;
    }}
    QSlider::handle:horizontal:focus {{ background: {theme.accent}; }}
    QSlider::handle:horizontal:disabled {{ border-color: {theme.border}; }}
    QScrollBar {{ background: transparent; }}
    QScrollBar:vertical {{ width: 12px; }}
    QScrollBar:horizontal {{ height: 12px; }}
    QScrollBar::handle {{ background: {theme.border}; border-radius: 3px; margin: 3px; }}
    QScrollBar::handle:vertical {{ min-height: 28px; }}
    QScrollBar::handle:horizontal {{ min-width: 28px; }}
    QScrollBar::handle:hover {{ background: {theme.muted_text}; }}
    QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
    QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
    QSplitter::handle, QStatusBar::item {{ background: none; border: none; }}
    QToolTip {{
        background: {theme.background}; color: {theme.text}; border: 1px solid {theme.border};
        padding: 4px;
    }}
    """
