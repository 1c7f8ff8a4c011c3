"""The gettext catalog shared by the GUI, the command line and the reports."""

import gettext
from collections.abc import Iterable
from itertools import islice

from engine import RESOURCES

type Message = str | tuple[str, str]  # a text, or its singular and plural

LANGUAGES = {"en": "English", "ja": "日本語"}

_catalog: gettext.NullTranslations = gettext.NullTranslations()


def set_language(language_code: str | None) -> None:
    """Load the catalog for `language_code`, a key of LANGUAGES, or for $LANG if it is None."""
    global _catalog
    directory = RESOURCES / "translations"
    language_codes = [language_code] if language_code else None
    _catalog = gettext.translation("partwise", directory, language_codes, fallback=True)


def get_language() -> str:
    return _catalog.info().get("language", "en")


def _(text: str) -> str:
    return _catalog.gettext(text)


def ngettext(singular: str, plural: str, count: int) -> str:
    return _catalog.ngettext(singular, plural, count)


def pgettext(context: str, text: str) -> str:
    """Translate `text` in `context`, which disambiguates English text with several translations."""
    return _catalog.pgettext(context, text)


def quote_name(name: str) -> str:
    return _("“{name}”").format(name=name)


def format_list(items: Iterable[str]) -> str:
    return pgettext("between the items of a list", ", ").join(items)


def truncate_list(items: Iterable[str], max_count: int) -> list[str]:
    """Return the first `max_count` of `items`, and then "…" if there are more."""
    leading_items = list(islice(items, max_count + 1))
    return leading_items[:max_count] + ["…"] * (len(leading_items) > max_count)


def join_sentences(sentences: Iterable[str]) -> str:
    """Join `sentences` with spaces, except after a Japanese full stop."""
    return "".join(text if text.endswith("。") else f"{text} " for text in sentences).rstrip()


def N_(text: str) -> str:
    """Mark `text` for extraction without translating it; `_` translates it at display time."""
    return text


def ngettext_noop(singular: str, plural: str) -> tuple[str, str]:
    """Mark `singular` and `plural` for extraction; `ngettext` translates them at display time."""
    return singular, plural
