"""Typing into a typing tool, and its recalculation by LibreOffice."""

import shutil
import subprocess

import numpy as np
import openpyxl
import pytest
from python_calamine import CalamineWorkbook

requires_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")


def type_answers(path, batch_rows=(), form=(), short_form=()):
    """Enter answers as a user would. NaN and None leave a cell blank."""
    workbook = openpyxl.load_workbook(path)
    for row_number, row in enumerate(batch_rows, 2):
        for column_number, value in enumerate(row, 1):
            is_blank = isinstance(value, float) and np.isnan(value)
            workbook["Batch"].cell(row_number, column_number, None if is_blank else value)
    for sheet_index, answers in ((0, form), (2, short_form)):
        cells = workbook.worksheets[sheet_index]["C"] if len(answers) else ()
        input_cells = [cell for cell in cells if not cell.protection.locked]
        for cell, value in zip(input_cells, answers, strict=False):
            cell.value = value
    workbook.save(path)


def recalculate_workbooks(paths, directory):
    """Return each workbook's rows by sheet name."""
    profile, output_directory = (directory / "profile").as_uri(), directory / "recalculated"
    options = ["--headless", "--convert-to", "xlsx", "--outdir", output_directory]
    command = ["soffice", f"-env:UserInstallation={profile}", *options, *paths]
    subprocess.run(command, check=True, capture_output=True, timeout=600)
    return [read_workbook(output_directory / path.name) for path in paths]


def read_workbook(path):
    with CalamineWorkbook.from_path(path) as workbook:
        return {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in workbook.sheet_names
        }
