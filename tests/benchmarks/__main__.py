"""Time each feature against its baseline, and print the tables of docs/performance.md."""

import argparse
import os
import sys
import tempfile
import warnings
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("QT_LOGGING_RULES", "default.warning=false")  # offscreen platform warnings

from tests.benchmarks import (
    classes,
    deck,
    defaults,
    exports,
    fits,
    frames,
    pipeline,
    processes,
    published,
    stalls,
    timing,
)

# Each function takes a temporary directory and yields Measurements.
BENCHMARKS = {
    "published": published.benchmark_published_tables,
    "default": defaults.benchmark_beside_kmeans,
    "scaling": defaults.benchmark_scaling,
    "million": defaults.benchmark_million_rows,
    "dirichlet": fits.benchmark_dirichlet,
    "command": processes.benchmark_fit_command,
    "automatic": fits.benchmark_automatic_selection,
    "gaps": fits.benchmark_unobserved_values,
    "twins": fits.benchmark_twins,
    "gaussian": fits.benchmark_gaussian,
    "kmeans": fits.benchmark_kmeans,
    "classes": classes.benchmark_known_classes,
    "frames": frames.benchmark_frames,
    "start": processes.benchmark_startup,
    "reading": processes.benchmark_reading,
    "pipeline": pipeline.benchmark_pipeline,
    "writing": processes.benchmark_writing,
    "deck": deck.benchmark_deck,
    "exports": exports.benchmark_exports,
    "memory": processes.benchmark_memory,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}, stalls")
    parser.add_argument("--tables", nargs="+", choices=stalls.TABLE_SHAPES, help="for stalls")
    parser.add_argument("--actions", nargs="+", help='for stalls, such as "export SPSS"')
    arguments = parser.parse_args()
    names = arguments.names or [*BENCHMARKS, "stalls"]
    warnings.simplefilter("ignore")  # raised by the baseline libraries
    missed_count = 0
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_CONFIG_HOME"] = directory
        print(f"Tables drawn with seed {timing.SEED}.\n")
        print("| job | ours | beside | ratio | target | |\n|---|---|---|---|---|---|")
        for name in [name for name in names if name != "stalls"]:
            for measurement in BENCHMARKS[name](Path(directory)):
                print(measurement, flush=True)
                missed_count += not measurement.is_target_met
        if "stalls" in names:
            print(
                "\n" + stalls.benchmark_stalls(Path(directory), arguments.tables, arguments.actions)
            )
    return int(missed_count > 0)


sys.exit(main())
