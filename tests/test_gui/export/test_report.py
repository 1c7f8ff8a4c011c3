"""The report stays short, whatever the number of groups and of other columns."""

import re

import numpy as np
import pandas as pd

from tests.tables import generate_dirichlet_groups


def test_six_parts_and_twenty_other_columns_take_at_most_five_pages(driver, tmp_path):
    shares, groups = generate_dirichlet_groups((90, 80, 70, 60, 50), 6, precision=80)
    rng, frame = np.random.default_rng(0), pd.DataFrame(100 * shares, columns=list("ABCDEF"))
    for index in range(20):
        codes = (groups + rng.integers(0, 3, len(groups))) % 6
        frame[f"Q{index}"] = np.array(["red", "tan", "blue", "grey", "pink", "gold"])[codes]
    frame["Coin"] = np.where(pd.Series(groups).groupby(groups).cumcount() % 2, "heads", "tails")
    frame.to_csv(tmp_path / "survey.csv", index=False)
    driver.open_file(tmp_path / "survey.csv")
    for suffix in (".pdf", ".html"):
        driver.trigger_action("report", tmp_path / f"report{suffix}")
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 5
    report_html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "No clear difference · “Coin”" in report_html and report_html.count("More often") == 10
