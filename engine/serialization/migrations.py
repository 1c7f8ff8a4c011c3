"""Migration of the JSON document from each format version to the next."""

from collections.abc import Callable
from typing import Any

from engine.core.validators import require_condition

type JsonDocument = dict[str, Any]

# Version 1 stored message templates, some with a shared code. This maps a prefix to its new code.
_VERSION_1_DIAGNOSTICS = {
    "Row {row} is left out.": "rows-left-out",
    "“{column}” does not hold a usable number.": "unusable-number",
    "These rows shade into one another": "no-gap",
    "{count:,} zero has no log-ratio": "zeros-imputed",
    "The tree was grown from a sample": "tree-from-sample",
}
_VERSION_1_REMEDIES = {
    "Blanks mean zero": "treat-blanks-as-zero",
    "Choose the number automatically": "select-group-count",
    "Divide them into three": "use-three-groups",
    "Keep them as rows": "keep-total-rows",
    "Read it as a decimal mark": "use-other-decimal-mark",
    "Read that table": "read-second-table",
    "Read them as values": "use-no-header",
    "Take only the first of them": "use-one-header-row",
    "Take the columns as the samples": "use-columns-as-samples",
    "Take the first row as the names": "use-first-row-as-header",
    "Take the rows as the samples": "use-rows-as-samples",
    "Treat as amounts": "treat-as-amounts",
    "Treat as counts": "treat-as-counts",
    "Treat blanks as unknown": "treat-blanks-as-unknown",
    "Use a method that allows for blanks": "use-mixture-for-blanks",
    "Use a method that can find no groups": "use-mixture-for-one-group",
    "Use k-means": "use-kmeans",
    "Use the Dirichlet mixture": "use-dirichlet",
}


def migrate_document(document: JsonDocument) -> None:
    """Migrate `document` to the current version, in place. Each record must have a `type` key."""
    for migrate in _MIGRATIONS[document["version"] - 1 :]:
        migrate(document)


def _migrate_version_1(document: JsonDocument) -> None:
    document["profiled_columns"] = None
    for record in document["records"]:
        match record["type"]:
            case "column":
                record |= {"formats": None, "hidden": False}
            case "note":
                template, _plural = str(record.pop("wording", "")), record.pop("plural", None)
                for prefix, code in _VERSION_1_DIAGNOSTICS.items():
                    if template.startswith(prefix):
                        record["code"] = code
            case "remedy":
                label = str(record.pop("label", ""))
                require_condition(label in _VERSION_1_REMEDIES, "a remedy of version 1")
                record["code"] = _VERSION_1_REMEDIES[label]


def _migrate_version_2(document: JsonDocument) -> None:
    for record in document["records"]:
        match record["type"]:
            case "search":
                record["alternatives"] = []
            case "table":
                record |= {"headings": [], "source": None, "pipeline": [], "left_out": []}
            case "column":
                record |= {"unit": "", "unit_size": None, "sources": []}
                record |= {"variable": "", "levels": [], "stored": None}
            case "prepared":
                record |= {"weights": None, "classes": None}
            case "settings":
                record["classes"] = None
            case "grouping":
                record |= {"class_column": None, "classes": []}
            case "tree":
                record["leaf_weights"] = None


def _migrate_version_3(document: JsonDocument) -> None:
    document["waves"] = []
    for record in document["records"]:
        match record["type"]:
            case "row_rule":
                record["columns"] = []
            case "tree":
                record["classifier"] = None


def _migrate_version_4(document: JsonDocument) -> None:
    for record in document["records"]:
        match record["type"]:
            case "log_ratios" | "recorded_log_ratios":
                record["zeros_rescale"] = True
            case "gaussians":
                record["rounding"] = None


_MIGRATIONS: tuple[Callable[[JsonDocument], None], ...] = (
    _migrate_version_1,
    _migrate_version_2,
    _migrate_version_3,
    _migrate_version_4,
)
