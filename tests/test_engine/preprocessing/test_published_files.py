import json

import numpy as np
import pytest

from engine.core.table import ReadOptions
from engine.preprocessing.loading import read_table


def test_published_files_match_their_manifest(real_data, subtests):
    for entry in json.loads((real_data / "manifest.json").read_text(encoding="utf-8")):
        with subtests.test(entry["file"]):
            table = read_table(real_data / entry["file"], ReadOptions(sheet=entry["sheet"]))
            assert table.row_count in [entry["rows"], *entry["rows_also_fine"]]
            parts = [part["name"] for part in entry["parts"]]
            column_sums = [np.nansum(table.get_column(name).numbers) for name in parts]
            assert column_sums == pytest.approx([part["sum"] for part in entry["parts"]])
            assert list(table.suggested_parts[: len(parts)]) == parts
            assert len(table.suggested_parts) == entry.get("part_count", len(parts))
