"""Application metadata for Windows and macOS: the version and the file types."""

from typing import Any

from packaging.version import Version

from engine import __version__
from engine.core.translation import LANGUAGES
from engine.preprocessing.loading import TABLE_SUFFIXES

BUNDLE_IDENTIFIER = "app.partwise.Partwise"
LANGUAGE_AND_CODE_PAGE = [0x0409, 0x04B0]  # US English, UTF-16


def build_windows_version_info() -> Any:
    """Return the version resource. "Open with" and the Task Manager show its FileDescription."""
    from PyInstaller.utils.win32 import versioninfo

    version_numbers = (*Version(__version__).release, 0)
    fields = dict.fromkeys(("ProductName", "FileDescription"), "Partwise")
    fields |= dict.fromkeys(("ProductVersion", "FileVersion"), __version__)
    strings = [versioninfo.StringStruct(*field) for field in fields.items()]
    return versioninfo.VSVersionInfo(
        versioninfo.FixedFileInfo(version_numbers, version_numbers),
        [
            versioninfo.StringFileInfo(
                [versioninfo.StringTable("{:04X}{:04X}".format(*LANGUAGE_AND_CODE_PAGE), strings)]
            ),
            versioninfo.VarFileInfo([versioninfo.VarStruct("Translation", LANGUAGE_AND_CODE_PAGE)]),
        ],
    )


def build_macos_info_plist() -> dict[str, Any]:
    """Return the Info.plist entries. The icon accepts dropped files only of the listed types."""
    analysis_type_identifier = f"{BUNDLE_IDENTIFIER}.analysis"
    return {
        "CFBundleShortVersionString": __version__,
        "CFBundleLocalizations": list(LANGUAGES),
        "LSMinimumSystemVersion": "14.0",  # that of the numpy, SciPy and Qt wheels
        "NSPrincipalClass": "NSApplication",
        "CFBundleDocumentTypes": [
            {
                "CFBundleTypeName": "Partwise analysis",
                "CFBundleTypeRole": "Editor",
                "LSHandlerRank": "Owner",
                "LSItemContentTypes": [analysis_type_identifier],
            },
            {
                "CFBundleTypeName": "Table",
                "CFBundleTypeRole": "Viewer",
                "LSHandlerRank": "Alternate",  # a double click still opens the spreadsheet program
                "CFBundleTypeExtensions": [suffix.removeprefix(".") for suffix in TABLE_SUFFIXES],
            },
        ],
        "UTExportedTypeDeclarations": [
            {
                "UTTypeIdentifier": analysis_type_identifier,
                "UTTypeDescription": "Partwise analysis",
                "UTTypeConformsTo": ["public.data"],
                "UTTypeTagSpecification": {"public.filename-extension": ["partwise"]},
            }
        ],
    }
