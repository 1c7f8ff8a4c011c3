"""Writing the typing tool and the SPSS file, beside a time limit."""

from functools import partial

import numpy as np

from engine.core.settings import Settings
from engine.export.spss_file import write_spss_file
from engine.export.typing_tool.workbook import write_typing_tool
from engine.selection.analysis import run_analysis
from tests.benchmarks.timing import SEED, Measurement, generate_shares, measure_engine_time
from tests.tables import create_weighted_table

ROW_COUNT, GROUP_COUNT, TIME_LIMIT_S = 10_000, 6, 3


def benchmark_exports(directory):
    rng, shares = np.random.default_rng(SEED), generate_shares(ROW_COUNT, 12, GROUP_COUNT, True)
    columns = {f"answer {index}": rng.choice(["yes", "no"], ROW_COUNT) for index in range(20)}
    table = create_weighted_table(
        (1440 * shares).round(), rng.lognormal(0, 0.5, ROW_COUNT), **columns
    )
    names = [f"Group {index}" for index in range(GROUP_COUNT)]
    writers = {}
    for method in ("dirichlet", "boxcox", "tree"):
        result = run_analysis(table, Settings(method=method, group_count=GROUP_COUNT))
        path = directory / "tool.xlsx"
        writers[f"Typing tool, {method}"] = partial(write_typing_tool, path, result, names)
    writers["SPSS file"] = partial(write_spss_file, directory / "rows.sav", result.grouping, names)
    for title, write_file in writers.items():
        time_s = measure_engine_time(write_file)[0]
        yield Measurement(f"{title}, 10,000 rows, beside the limit", time_s, TIME_LIMIT_S, 1)
