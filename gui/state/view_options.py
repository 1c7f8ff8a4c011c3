"""The user's choices of how the result is displayed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from engine.projection.scatter import Axis

# With two parts "triangle" is a histogram, and for measurements "biplot" is their PCA.
type PlotKind = Literal["groups", "triangle", "biplot", "ratios", "columns", "map"]
type Layer = Literal["markers", "contours", "arrows", "labels"]

PLOT_KINDS: tuple[PlotKind, ...] = ("groups", "triangle", "biplot", "ratios", "columns", "map")
LAYERS: tuple[Layer, ...] = ("markers", "contours", "arrows", "labels")


@dataclass(frozen=True)
class ViewOptions:
    """None means automatic selection, as does a choice that does not apply to the table."""

    kind: PlotKind | None = None
    # The parts in each of three corners. () selects those that best separate the groups, even if
    # the parts have conventional corners.
    corners: tuple[tuple[str, ...], ...] | None = None
    axes: tuple[Axis, ...] | None = None  # x and y, for "ratios", "columns" and "map"
    color_column: str | None = None
    hidden_layers: frozenset[Layer] = frozenset()
    has_overlay: bool = False  # the classes of a standard diagram
    has_equal_scales: bool = False  # draws "columns" as a map
    shows_amounts: bool | None = None  # means in the file's units, instead of shares

    def to_dict(self) -> dict[str, Any]:
        """Return the options for saving. The keys are part of the file format."""
        return {
            "kind": self.kind,
            "corners": self.corners,
            "axes": self.axes,
            "colour_by": self.color_column,
            "hidden": sorted(self.hidden_layers),
            "overlay": self.has_overlay,
            "equal_scales": self.has_equal_scales,
            "amounts": self.shows_amounts,
        }

    @classmethod
    def from_dict(cls, saved_view: Mapping[str, Any]) -> Self:
        """Parse `saved_view`, replacing each invalid value with its default."""

        def parse_names(value: object) -> tuple[str, ...]:
            return tuple(map(str, value)) if isinstance(value, list) else ()

        kind, corners, axes, color_column = map(
            saved_view.get, ("kind", "corners", "axes", "colour_by")
        )
        # Format versions 1 and 2 have "columns" and "biplot" in place of "kind" and "axes".
        if columns := parse_names(saved_view.get("columns")):
            kind, axes = "columns", [[name] for name in columns]
        elif "biplot" in saved_view:
            kind = "biplot" if saved_view["biplot"] is True else "triangle"
        hidden_names = parse_names(saved_view.get("hidden"))
        return cls(
            kind if kind in PLOT_KINDS else None,
            tuple(map(parse_names, corners[:3])) if isinstance(corners, list) else None,
            tuple(map(parse_names, axes)) if isinstance(axes, list) and len(axes) == 2 else None,
            color_column if isinstance(color_column, str) else None,
            frozenset(layer for layer in LAYERS if layer in hidden_names),
            saved_view.get("overlay") is True,
            saved_view.get("equal_scales") is True,
            amounts if isinstance(amounts := saved_view.get("amounts"), bool) else None,
        )
