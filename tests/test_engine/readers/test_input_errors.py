import gzip
from pathlib import Path

import numpy as np
import pytest

from engine.core.diagnostics import InputError
from engine.preprocessing.loading import read_table
from engine.readers import limits
from engine.readers.limits import MAX_BYTES, MAX_COLUMNS


@pytest.mark.parametrize(
    ("content", "expected_code"),
    [
        ("", "empty"),
        ("\ufeff \n\n", "empty"),
        (",,\n,,\n", "empty"),
        ("a,b,c\n", "no-rows"),
        (np.random.default_rng(0).bytes(3000), "not-a-table"),
        (bytes(3000), "not-a-table"),
        (gzip.compress(b"a,b\n1,2\n" * 50, mtime=0), "not-a-table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x10\0\0\0\x10\x08\x02\0\0\0", "not-a-table"),
        (b"PK\x03\x04 and nothing more", "damaged-workbook"),
        ("<html><table><tr><td>1,2</td></tr></table></html>", "web-page"),
        ('a,b,c\nx,1,2\n"y,3,4\nz,5,6\n', "open-quote"),
        ("a,b\n1,5,2,5\n3,5,4,5\n6,7,5\n", "too-many-ragged-rows"),
        (",".join(["1"] * (MAX_COLUMNS + 1)), "too-many-columns"),
    ],
    ids=lambda value: (
        value if isinstance(value, str) and value.islower() and len(value) < 20 else ""
    ),
)
def test_invalid_content_raises_an_input_error(get_read_error, content, expected_code):
    assert get_read_error(content).code == expected_code


def test_an_unclosed_quote_error_names_its_row(get_read_error):
    assert "row 3" in str(get_read_error('a,b,c\nx,1,2\n"y,3,4\nz,5,6\n'))


@pytest.mark.parametrize(
    ("options", "expected_code"),
    [
        ({"encoding": "klingon"}, "no-encoding"),
        ({"encoding": "base64"}, "no-encoding"),
        ({"encoding": "utf-16"}, "wrong-encoding"),
        ({"separator": "::"}, "bad-separator"),
        ({"header_row": 9}, "no-rows-below-header"),
    ],
)
def test_an_invalid_read_option_raises_an_input_error(get_read_error, options, expected_code):
    assert get_read_error("a,b\n1,2\n", **options).code == expected_code


def get_error_code(path):
    with pytest.raises(InputError) as exception_info:
        read_table(path)
    return exception_info.value.diagnostic.code


def test_a_missing_file_directory_or_locked_file_has_its_own_error_code(tmp_path, monkeypatch):
    assert get_error_code(tmp_path / "gone.csv") == "no-file"
    assert get_error_code(tmp_path) == "folder"

    def raise_permission_error(*_):
        raise PermissionError(13, "in use")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", raise_permission_error)
        assert get_error_code(tmp_path / "open in a spreadsheet.csv") == "locked"


def test_a_file_above_max_bytes_is_rejected_before_reading(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert get_error_code(tmp_path / "huge.csv") == "too-large"


def test_a_file_above_max_cells_is_rejected_before_parsing(tmp_path, monkeypatch, small_chunks):
    monkeypatch.setattr(limits, "MAX_CELLS", 20_000)
    (path := tmp_path / "long.csv").write_text("a,b,c\n" + "1,2,3\n" * 7000)
    progress_fractions = []
    with pytest.raises(InputError, match="cells"):
        read_table(path, progress=progress_fractions.append)
    assert progress_fractions == [0]
