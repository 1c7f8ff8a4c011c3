"""The tokenizer must split text as the csv module does, apart from ditto marks."""

import csv
import io

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from engine.core.diagnostics import InputError
from engine.readers import tokenizer
from engine.readers.tokenizer import split_rows

TEXT_FRAGMENTS = [*'"""\n\r ,\t，aé', '""', "\r\n", "  ", ',"', '",', '"\n']


def create_csv_reader(text, separator, strict=False):
    lines = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


@pytest.fixture(scope="module", autouse=True)
def disable_ditto_marks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokenizer, "_quote_ditto_marks", lambda chunk, _delimiter: chunk)
        yield


@seed(0)
@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(TEXT_FRAGMENTS), min_size=4, max_size=30), st.sampled_from(",\t ，")
)
def test_the_tokenizer_and_the_csv_module_give_the_same_rows_or_error(fragments, separator):
    text = "".join(fragments).replace(",", separator)
    reader = create_csv_reader(text, separator)
    has_multiline_cell = len(list(reader)) < reader.line_num
    expected_rows = []
    try:
        expected_rows.extend(create_csv_reader(text, separator, strict=has_multiline_cell))
    except csv.Error:
        with pytest.raises(InputError) as error_info:
            split_rows(text.encode(), separator)
        diagnostic = error_info.value.diagnostic
        assert (diagnostic.code, diagnostic.facts["row"]) == ("open-quote", len(expected_rows) + 1)
    else:
        assert split_rows(text.encode(), separator) == expected_rows
