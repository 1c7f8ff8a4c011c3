"""The bundled examples. `resources/make_examples.py` generates their rows and thumbnails."""

from dataclasses import dataclass, field
from pathlib import Path

from engine import RESOURCES
from engine.core.settings import Settings
from engine.core.transforms import Pipeline, Weight
from engine.core.translation import N_
from gui.state.data_source import DataSource
from gui.state.view_options import ViewOptions

THUMBNAIL_SIZE = (200, 140)  # in device-independent pixels


@dataclass(frozen=True)
class Example:
    file_name: str
    title: str
    question: str
    description: str
    settings: Settings = field(default_factory=Settings)
    transforms: Pipeline = ()  # added to the inferred pipeline
    view: ViewOptions = field(default_factory=ViewOptions)
    is_step_by_step: bool = False

    @property
    def path(self) -> Path:
        return RESOURCES / "examples" / self.file_name

    @property
    def thumbnail_path(self) -> Path:
        return self.path.with_suffix(".png")

    @property
    def source(self) -> DataSource:
        return DataSource(self.path)


CUSTOMERS_EXAMPLE = Example(
    "customers.csv",
    N_("What customers value"),
    N_("What do our customers value most?"),
    N_("5,000 customers share 100 points among 12 values. With age, region and spending."),
)
SURVEY_EXAMPLE = Example(
    "free_time.csv",
    N_("A survey with weights"),
    N_("How do people spend their free time?"),
    N_("1,500 answers, too many of them from the young. Survey weights restore the balance."),
    transforms=(Weight("Survey weight"),),
)
SOILS_EXAMPLE = Example(
    "soils.csv",
    N_("Soils on a map"),
    N_("Which soils lie where in the valley?"),
    N_("Sand, silt and clay at 600 places along a river, with their coordinates."),
    view=ViewOptions(kind="map", has_overlay=True),
)
GEYSER_EXAMPLE = Example(
    "geyser.csv",
    N_("A geyser"),
    N_("Does a geyser have two kinds of eruption?"),
    N_("250 eruptions in two plain measurements, which are not parts of a whole."),
    Settings(data_kind="measurements"),
)
CLASSIC_EXAMPLE = Example(
    "classic.csv",
    N_("The classic triangle"),
    N_("How are the groups found?"),
    N_("300 rows in three parts. Watch three groups take shape, step by step."),
    is_step_by_step=True,
)
EXAMPLES = CUSTOMERS_EXAMPLE, SURVEY_EXAMPLE, SOILS_EXAMPLE, GEYSER_EXAMPLE, CLASSIC_EXAMPLE
