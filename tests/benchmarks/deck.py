"""Writing the slides of a weighted survey, beside a time limit."""

import numpy as np

from engine.core.settings import Settings
from engine.export.deck.writer import write_deck
from engine.selection.analysis import run_analysis
from engine.summaries.labels import get_group_colors
from tests.benchmarks.timing import SEED, Measurement, generate_shares, measure_engine_time
from tests.tables import create_weighted_table

ROW_COUNT, GROUP_COUNT, TIME_LIMIT_S = 10_000, 8, 3


def benchmark_deck(directory):
    rng, shares = np.random.default_rng(SEED), generate_shares(ROW_COUNT, 20, GROUP_COUNT, False)
    scores = shares.argmax(axis=1) + rng.normal(0, 4, (20, ROW_COUNT))
    columns = {f"score {index}": scores[index] for index in range(5)}
    columns |= {
        f"answer {i}": np.char.add("level ", (scores[i] // 4).astype(str)) for i in range(5, 20)
    }
    table = create_weighted_table(1440 * shares, rng.lognormal(0, 0.5, ROW_COUNT), **columns)
    result = run_analysis(table, Settings(method="dirichlet", group_count=GROUP_COUNT))
    names = [f"Group {index}" for index in range(GROUP_COUNT)]
    time_s, _ = measure_engine_time(
        lambda: write_deck(directory / "slides.pptx", result, names, get_group_colors(GROUP_COUNT))
    )
    title = "Slides for 10,000 weighted rows, 8 groups and 20 other columns, beside the limit"
    yield Measurement(title, time_s, TIME_LIMIT_S, 1)
