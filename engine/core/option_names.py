"""The public names of the options, used on the command line and in workbooks and reports.

Each maps to an attribute, which can be renamed without changing the public name.
"""

from typing import Any

from engine.core.settings import Settings

READ_OPTION_ATTRIBUTES = {
    "sheet": "sheet",
    "encoding": "encoding",
    "separator": "separator",
    "decimal": "decimal",
    "header-row": "header_row",
    "transposed": "is_transposed",
    "keep-totals": "keep_totals",
}
SETTING_ATTRIBUTES = {
    "parts": "parts",
    "kind": "data_kind",
    "blanks": "missing_values",
    "whole": "composition_total",
    "standardise": "standardize",
    "method": "method",
    "classes": "class_column",
    "groups": "group_count",
    "most-groups": "max_group_count",
    "seed": "seed",
    "starts": "n_starts",
    "start": "init_method",
    "update": "em_update",
    "stop-on": "convergence_criterion",
    "tolerance": "tolerance",
    "most-iterations": "max_iter",
    "covariance": "covariance",
    "variance": "variance",
    "equal-weights": "has_equal_weights",
    "distance": "distance",
    "algorithm": "algorithm",
    "linkage": "linkage",
}


def get_settings_by_name(settings: Settings) -> dict[str, Any]:
    values = {name: getattr(settings, attribute) for name, attribute in SETTING_ATTRIBUTES.items()}
    if settings.class_column is None:  # for every other setting, None reads as "auto"
        del values["classes"]
    return values
