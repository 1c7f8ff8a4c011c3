"""A large file is parsed in chunks, and must give the same table as a small file."""

import subprocess
import sys

import numpy as np
import pytest

from engine.preprocessing.loading import read_table
from engine.readers.delimited_text import SMALL_FILE_BYTES
from tests.test_engine.readers.synthetic_files import (
    format_cells,
    format_decimal_comma,
    format_delimited,
    generate_shares,
    get_numbers,
)

PART_COLUMNS = generate_shares(600, 3, decimals=4)
ROWS = [
    [f"s{index}", f"{999 - index}", *(float(column[index]) for column in PART_COLUMNS.values())]
    for index in range(600)
]
HEADER = ["name", "plot", *PART_COLUMNS]

INSERTED_ROWS = {
    "a regular row": ROWS[0],
    "a typo": ["x", "100", "1O", 2.5, 3.5],
    "missing values and detection limits": ["x", "100", "NA", "<0.01", ""],
    "all missing": ["", "", "NA", "NA", "NA"],
    "a country called NA": ["NA", "100", 1.5, 2.5, 96.0],
    "leading zeros": ["x", "007", 1.5, 2.5, 96.0],
    "infinity": ["x", "100", "inf", 2.5, 3.5],
    "a boolean": ["x", "100", "True", 2.5, 3.5],
    "a long number": ["x", "100", 0.00012345678901234567, 1e-300, 99.99999999999999],
    "an empty row": [],
    "an extra cell": ["x", "100", 1.5, 2.5, 3.5, 4.5],
    "a line break": ["two\nlines", "100", 1.5, 2.5, 96.0],
    "a heading": ["Part two:"],
    "a repeated header": HEADER,
}


@pytest.mark.parametrize("row_kind", INSERTED_ROWS)
@pytest.mark.parametrize(
    ("separator", "format_number", "line_ending", "encoding"),
    [
        (",", str, "\n", "utf-8"),
        (";", format_decimal_comma, "\r\n", "utf-16"),
        ("\t", str, "\r", "utf-8"),
    ],
)
def test_chunked_and_unchunked_reads_give_the_same_table(
    request, read_content, row_kind, separator, format_number, line_ending, encoding
):
    rows = [HEADER, *ROWS[:500], INSERTED_ROWS[row_kind], *ROWS[500:]]
    text = format_delimited(rows, separator, format_number, lineterminator="\r\n").replace(
        "\r\n", line_ending
    )
    expected = read_content(text, encoding)
    request.getfixturevalue("small_chunks")
    actual = read_content(text, encoding)
    assert [format_cells(actual)[name] for name in HEADER[:2]] == [
        format_cells(expected)[name] for name in HEADER[:2]
    ]
    np.testing.assert_allclose(get_numbers(actual), get_numbers(expected), rtol=1e-12)
    assert [column.typo_rows.tolist() for column in actual.columns] == [
        column.typo_rows.tolist() for column in expected.columns
    ]
    assert actual.source_row_numbers.tolist() == expected.source_row_numbers.tolist()
    assert (actual.diagnostics, actual.compositions) == (
        expected.diagnostics,
        expected.compositions,
    )
    assert expected.suggested_parts == tuple(PART_COLUMNS)


def test_encoding_detection_uses_text_at_the_end_of_the_file(read_content, small_chunks):
    name = "北海道の札幌市にある試験場"
    table = read_content(format_delimited([HEADER, *ROWS * 20, [name, *ROWS[0][1:]]]), "cp932")
    assert table.get_column("name").text[-1] == name


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("row_index", [0, 5, 900, 1200])
def test_a_very_wide_row_is_reported_unless_its_extra_cells_are_empty(
    request, read_content, get_read_error, is_large, row_index
):
    if is_large:
        request.getfixturevalue("small_chunks")
    rows = [HEADER, *ROWS * 2]
    rows[row_index] = [*rows[row_index], *[""] * 4495]
    assert read_content(format_delimited(rows)).row_count == 1200
    rows[row_index][-1] = "1"
    diagnostic = get_read_error(format_delimited(rows))
    assert (diagnostic.code, diagnostic.facts["cell"]) == ("wide-row", f"FQB{row_index + 1}")


def test_progress_increases_to_one_and_the_callback_can_cancel(tmp_path, small_chunks):
    (path := tmp_path / "long.csv").write_text(format_delimited([HEADER, *ROWS]))
    progress_fractions = []
    read_table(path, progress=progress_fractions.append)
    assert progress_fractions == sorted(progress_fractions)
    assert (progress_fractions[0], progress_fractions[-1]) == (0, 1)
    assert len(progress_fractions) > 5

    def report_progress(fraction):
        if fraction > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        read_table(path, progress=report_progress)


def test_reading_a_small_table_does_not_import_pandas_chardet_or_scipy(request):
    script = (
        "import sys; from engine.preprocessing.loading import read_pasted_text;"
        "read_pasted_text('a,b\\n1,2\\n');"
        "print(*{'pandas', 'chardet', 'scipy'} & set(sys.modules))"
    )
    imported_modules = subprocess.check_output(
        [sys.executable, "-c", script], cwd=request.config.rootpath
    )
    assert imported_modules.split() == []


@pytest.mark.parametrize("title_line_count", [0, 45])
def test_wide_file_is_detected_from_fewer_rows(tmp_path, title_line_count):
    values = np.random.default_rng(0).gamma(2, size=(130, 1500)).round(4)
    lines = [f"Note {index}" for index in range(title_line_count)]
    lines.append(";".join(["sample", *(f"taxon{index}" for index in range(1500))]))
    lines += [";".join([f"s{index}", *map(str, row)]) for index, row in enumerate(values)]
    (path := tmp_path / "wide.csv").write_text("\n".join(lines).replace(".", ","))
    assert path.stat().st_size > SMALL_FILE_BYTES
    columns = read_table(path).columns
    assert [column.name for column in columns[:2]] == ["sample", "taxon0"]
    np.testing.assert_allclose([column.numbers for column in columns[1:]], values.T)
