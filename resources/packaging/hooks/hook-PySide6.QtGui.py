"""Filter Qt's plugins before PyInstaller collects their dependencies, such as GTK."""

from pathlib import Path

from PyInstaller.utils.hooks.qt import add_qt6_dependencies

PLUGINS = {
    *("qwindows", "qcocoa", "qxcb", "qwayland", "qwayland-generic", "qoffscreen"),  # platforms
    *("xdg-shell", "adwaita", "bradient"),  # Wayland shell integration and window decorations
    "qxdgdesktopportal",  # native file dialogs and the colour scheme on Linux
    *("composeplatforminputcontextplugin", "ibusplatforminputcontextplugin"),  # input methods
    *("qgif", "qjpeg"),
}

hiddenimports, _plugins, datas = add_qt6_dependencies(__file__)
binaries = [plugin for plugin in _plugins if Path(plugin[0]).stem.removeprefix("lib") in PLUGINS]
