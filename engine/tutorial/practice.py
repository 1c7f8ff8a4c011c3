"""Practice data: rows sampled from a mixture that the user specifies, and the fit to them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.settings import Settings
from engine.core.translation import _
from engine.models.dirichlet import AlphaMixture
from engine.models.gaussian import GaussianMixture
from engine.models.mixture import Mixture
from engine.models.model import NO_GROUP, Model
from engine.preprocessing.loading import read_pasted_text
from engine.selection.analysis import iterate_analysis
from engine.selection.result import Result
from engine.tutorial.toy_data import (
    PLANE_DOMAIN,
    ToyDataset,
    ToyDomain,
    create_dirichlet_mixture,
    create_spherical_mixture,
)


@dataclass(frozen=True, eq=False)
class PracticeFit:
    toy_dataset: ToyDataset
    true_parameters: FloatArray  # per group: weight, then α, or mean and standard deviation
    csv_text: str  # the rows, in the format of pasted data
    true_model: Model
    fitted_model: Model  # each group has the number of the true group that it matches

    @classmethod
    def from_parameters(
        cls,
        domain: ToyDomain,
        true_parameters: FloatArray,
        n_samples: int,
        seed: int,
        on_event: Callable[[], None],
    ) -> Self:
        """Sample rows and fit them. `on_event` is called at each step, and may raise to cancel."""
        weights, component_parameters = true_parameters[:, 0], true_parameters[:, 1:]
        settings = replace(create_settings(domain), group_count=len(true_parameters))
        true_mixture: Mixture
        if domain is PLANE_DOMAIN:
            means, standard_deviations = component_parameters[:, :2], component_parameters[:, 2]
            true_mixture = create_spherical_mixture(weights, means, standard_deviations)
            settings = replace(settings, covariance="spherical")
        else:
            true_mixture = create_dirichlet_mixture(weights, component_parameters)
        toy_dataset = ToyDataset.from_mixture(domain, true_mixture, n_samples, seed)
        csv_text = _format_csv(toy_dataset)
        for event in iterate_analysis(read_pasted_text(csv_text), settings):
            on_event()
            if isinstance(event, Result):
                true_model = domain.create_model(true_mixture)
                fitted_model = _match_true_groups(event.model, toy_dataset)
                return cls(toy_dataset, true_parameters, csv_text, true_model, fitted_model)
        raise AssertionError("iterate_analysis ended without yielding a Result")

    @property
    def estimated_parameters(self) -> FloatArray:
        """The estimate of `true_parameters` (K × 4), with the weights on the same scale."""
        mixture = self.fitted_model.components
        assert isinstance(mixture, AlphaMixture | GaussianMixture)
        if isinstance(mixture, AlphaMixture):
            component_parameters = mixture.alpha
        else:
            standard_deviations = np.sqrt(mixture.covariances[:, 0, 0])
            means = self.fitted_model.compute_centers()
            component_parameters = np.column_stack([means, standard_deviations])
        weights = mixture.weights * self.true_parameters[:, 0].sum()
        order = np.argsort(self.fitted_model.component_groups[: mixture.n_components])
        return np.column_stack([weights, component_parameters])[order]

    @property
    def accuracy(self) -> float:
        """The share of the rows that the fit assigns to their true group."""
        predicted_groups = self.fitted_model.predict(self.toy_dataset.values).groups
        return float(np.mean(predicted_groups == self.toy_dataset.true_labels + 1))


def create_settings(domain: ToyDomain) -> Settings:
    if domain is PLANE_DOMAIN:
        return Settings(domain.parts, "measurements", method="gaussian")
    return Settings(domain.parts, "shares", method="dirichlet")


def _format_csv(toy_dataset: ToyDataset) -> str:
    group_template = _("Group {number}")
    lines = [[*toy_dataset.domain.parts, _("True group")]]
    rows, labels = toy_dataset.values.tolist(), toy_dataset.true_labels.tolist()
    for row, label in zip(rows, labels, strict=True):
        lines.append([*(f"{value:.6g}" for value in row), group_template.format(number=label + 1)])
    return "\n".join(map(",".join, lines))


def _match_true_groups(model: Model, toy_dataset: ToyDataset) -> Model:
    from scipy.optimize import linear_sum_assignment

    assignment, groups = model.predict(toy_dataset.values), np.arange(model.group_count)
    probabilities = assignment.probabilities * (assignment.groups != NO_GROUP)[:, None]
    contingency = probabilities.T @ np.equal.outer(toy_dataset.true_labels, groups)
    true_labels = linear_sum_assignment(contingency, maximize=True)[1]
    return model.with_group_numbers((true_labels + 1).tolist())
