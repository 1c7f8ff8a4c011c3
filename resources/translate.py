"""Update each message catalog from the source code, and compile it."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

from babel.messages import Catalog, Message
from babel.messages.extract import extract_from_file
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).resolve().parent.parent
# Babel's keyword specification: the 1-based positions of each function's message arguments.
KEYWORDS: dict[str, Any] = {
    "_": None,
    "N_": None,
    "ngettext": (1, 2),
    "ngettext_noop": (1, 2),
    "pgettext": ((1, "c"), 2),
}


def extract_messages(root: Path = ROOT) -> Catalog:
    """Return the messages of the `engine` and `gui` packages under `root`."""
    template = Catalog(project="Partwise")
    paths = (path for package in ("engine", "gui") for path in (root / package).rglob("*.py"))
    for name in sorted(path.relative_to(root).as_posix() for path in paths):
        for _line, message, _comments, context in extract_from_file(
            "python", root / name, KEYWORDS
        ):
            template.add(message, locations=[(name, 0)], context=context)
    return template


def read_catalogs() -> Iterator[tuple[Path, Catalog]]:
    for path in sorted((ROOT / "resources" / "translations").rglob("*.po")):
        with path.open("rb") as file:
            yield path, read_po(file)


def get_plural_forms(text: str | tuple[str, ...] | list[str] | None) -> list[str]:
    """Return the singular and plural forms of `text`, or its only form."""
    return [text] if isinstance(text, str) else list(text or [""])


def find_untranslated_messages(catalog: Catalog) -> list[Message]:
    return [
        message
        for message in catalog
        if message.id and (message.fuzzy or not all(get_plural_forms(message.string)))
    ]


def compile_catalog(catalog: Catalog) -> bytes:
    write_mo(buffer := BytesIO(), catalog)
    return buffer.getvalue()


def main() -> None:
    for path, catalog in read_catalogs():
        catalog.update(extract_messages(), no_fuzzy_matching=True, update_creation_date=False)
        with path.open("wb") as file:
            write_po(file, catalog, width=100, ignore_obsolete=True, include_lineno=False)
    for path, catalog in read_catalogs():
        path.with_suffix(".mo").write_bytes(compile_catalog(catalog))
        print(path.parts[-3], len(find_untranslated_messages(catalog)), "untranslated")


if __name__ == "__main__":
    main()
