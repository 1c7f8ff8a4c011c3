"""Saved analyses of synthetic tables, in each version of the file format.

Up to version 3, a sample has its `rows.csv` beside it when first written. Commit 6702910 wrote
those of version 1, with a JSON file of group names, settings, remedies, diagnostics and summary.
`python -m tests.test_engine.serialization.samples` rewrites the previous version's samples in the
current one, and creates those that are new in it. Never regenerate the samples of a released
version.
"""

from pathlib import Path

from engine.selection.analysis import run_analysis
from engine.serialization.analysis_file import load_analysis, save_analysis
from engine.serialization.archive import FORMAT_VERSION

SAMPLES_DIRECTORY = Path(__file__).parent / "saved"
VERSION_1_DIRECTORY = SAMPLES_DIRECTORY / "version1"
CURRENT_VERSION_DIRECTORY = SAMPLES_DIRECTORY / f"version{FORMAT_VERSION}"
# The parts of the sample "waves".
SHOPS = ("Baker", "Butcher", "Chemist", "Grocer")
# The samples that version 3 added. "prepared" has a transform of every type.
VERSION_3_NAMES = ("boxcox", "classes", "prepared")


def write_samples():
    CURRENT_VERSION_DIRECTORY.mkdir(exist_ok=True)
    for path in (SAMPLES_DIRECTORY / f"version{FORMAT_VERSION - 1}").glob("*.partwise"):
        save_analysis(CURRENT_VERSION_DIRECTORY / path.name, *load_analysis(path))
    if FORMAT_VERSION == 5:
        result = load_analysis(VERSION_1_DIRECTORY / "imputed.partwise").result
        result = run_analysis(result.table, result.settings)
        save_analysis(CURRENT_VERSION_DIRECTORY / "zeros_below_limit.partwise", result)


if __name__ == "__main__":
    write_samples()
