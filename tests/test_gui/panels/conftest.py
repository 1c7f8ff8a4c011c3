"""A small survey, opened with a quick fit."""

import numpy as np
import pandas as pd
import pytest

from engine.core.settings import Settings
from gui.state.data_source import DataSource
from tests.tables import generate_dirichlet_groups


@pytest.fixture
def survey():
    shares = generate_dirichlet_groups((30, 30), part_count=4)[0]
    survey = pd.DataFrame(100 * shares, columns=["food", "rent", "fun", "travel"])
    return survey.assign(
        person=[f"P{index}" for index in range(60)],
        sex=np.tile(["female", "female", "male"], 20),
        sample_weight=np.tile([0.5, 1.5], 30),
    )


@pytest.fixture
def open_frame(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(driver.document, "evaluate_result", lambda: None)  # slow, and unrelated

    def open_frame(frame):
        frame.to_csv(path := tmp_path / "survey.csv", index=False)
        driver.document.open_source(DataSource(path), Settings(group_count=2, method="kmeans"))
        driver.wait_until_idle()
        return driver.document

    return open_frame


@pytest.fixture
def document(open_frame, survey):
    return open_frame(survey)
