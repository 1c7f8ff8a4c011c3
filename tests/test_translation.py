"""Every catalog is complete and compiled; `python -m resources.translate` updates them."""

import json
import re
from string import Formatter

import pytest
from babel.messages import Catalog

from engine import RESOURCES
from engine.cli.commands import run_command
from engine.core.translation import LANGUAGES, format_list, quote_name, set_language
from resources.translate import (
    compile_catalog,
    extract_messages,
    find_untranslated_messages,
    get_plural_forms,
    read_catalogs,
)
from tests.tables import EXAMPLES_DIRECTORY

CATALOGUES = {path.parts[-3]: (path, catalog) for path, catalog in read_catalogs()}
parametrize_catalogs = pytest.mark.parametrize(
    ("path", "catalog"), CATALOGUES.values(), ids=list(CATALOGUES)
)


@pytest.fixture(autouse=True)
def restore_language():
    yield
    set_language("en")


def get_message_keys(catalog):
    return {(message.context, *get_plural_forms(message.id)) for message in catalog if message.id}


def get_format_fields(text):
    return {field[1:] for field in Formatter().parse(text) if field[1] is not None}


def test_each_supported_language_has_a_catalog_with_its_locale():
    assert {"en", *CATALOGUES} == set(LANGUAGES)
    assert all(str(catalog.locale) == code for code, (_path, catalog) in CATALOGUES.items())


@parametrize_catalogs
def test_the_catalog_has_exactly_the_messages_of_the_source_code(path, catalog):
    source_keys, catalog_keys = get_message_keys(extract_messages()), get_message_keys(catalog)
    assert source_keys - catalog_keys == set(), "missing"
    assert catalog_keys - source_keys == set(), "stale"
    assert not catalog.obsolete


@parametrize_catalogs
def test_every_entry_is_translated(path, catalog):
    assert [message.id for message in find_untranslated_messages(catalog)] == []


@parametrize_catalogs
def test_the_compiled_file_matches_its_source(path, catalog):
    assert path.with_suffix(".mo").read_bytes() == compile_catalog(catalog)


@parametrize_catalogs
def test_translations_preserve_format_fields(path, catalog):
    for message in filter(lambda message: message.id, catalog):
        assert get_format_fields(get_plural_forms(message.string)[-1]) == get_format_fields(
            get_plural_forms(message.id)[-1]
        ), message.id


@parametrize_catalogs
def test_translations_preserve_mnemonics(path, catalog):
    for message in catalog:
        english, translated = get_plural_forms(message.id)[0], get_plural_forms(message.string)[0]
        assert len(re.findall(r"&\w", translated)) == len(re.findall(r"&\w", english)), english


@parametrize_catalogs
def test_the_first_page_of_the_manual_exists(path, catalog):
    assert (RESOURCES.parent / "docs" / catalog["first-analysis.md"].string).is_file()


def test_empty_and_fuzzy_entries_count_as_untranslated():
    catalog = Catalog(locale="ja")
    catalog.add("done", "済")
    catalog.add("empty")
    catalog.add("fuzzy", "曖昧", flags=["fuzzy"])
    catalog.add(("row", "rows"), ("",))
    assert [message.id for message in find_untranslated_messages(catalog)] == [
        "empty",
        "fuzzy",
        ("row", "rows"),
    ]


def test_messages_are_extracted_from_f_strings_and_nested_calls(tmp_path):
    source = """
f"{_('in a string')}"
N_("marked").format(why=_("inside"))
ngettext_noop("one", "many"), pgettext("sense", "word"), _(variable)
"""
    (tmp_path / "engine").mkdir()
    (tmp_path / "engine" / "module.py").write_text(source)
    assert get_message_keys(extract_messages(tmp_path)) == {
        *[(None, text) for text in ("in a string", "marked", "inside")],
        (None, "one", "many"),
        ("sense", "word"),
    }


@pytest.mark.parametrize(("code", "expected"), [("en", "“a”, “b”"), ("ja", "「a」、「b」")])
def test_lists_use_the_punctuation_of_the_language(code, expected):
    set_language(code)
    assert format_list(map(quote_name, "ab")) == expected


def test_commands_use_the_locale_for_messages_but_not_for_json_keys(monkeypatch, capsys, tmp_path):
    def run_fit():
        assert run_command(["fit", str(EXAMPLES_DIRECTORY / "classic.csv"), "--groups", "3"]) == 0
        return json.loads(capsys.readouterr().out)

    english = run_fit()
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", "ja_JP.UTF-8")
    assert run_fit().keys() == english.keys()
    assert run_command(["inspect", str(tmp_path / "absent.csv")]) == 2
    assert "「absent.csv」が見つかりません" in capsys.readouterr().err
