"""The two pages that introduce likelihood, each with one parameter on a slider."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.tutorial.likelihood import compute_bernoulli_likelihood, compute_poisson_pmf
from gui.figures.axes import Axes, TickLocator, compute_percent_ticks, compute_ticks
from gui.state import theme
from gui.tutorial.figures import ChartCurve, ChartPoint, TokenChart, TutorialChart
from gui.tutorial.formula import FormulaLabel
from gui.tutorial.page import (
    ParameterSlider,
    TutorialPage,
    create_commentary_label,
    create_split_layout,
    create_titled_layout,
    format_signed,
)
from gui.widgets.controls import create_button, create_hbox, create_label
from gui.widgets.figure_view import FigureView

FAIR_HEADS_PROBABILITY, BIASED_HEADS_PROBABILITY = 0.5, 0.8
INITIAL_TOSSES = (1, 1, 0, 1, 1, 1, 0, 1, 1, 0, 1, 1)
CALL_COUNTS = np.array([3, 5, 2, 3, 6, 2])


def _create_likelihood_chart(
    xs: FloatArray, ys: FloatArray, x_label: str, locator: TickLocator, markers: list[ChartPoint]
) -> TutorialChart:
    axes = Axes((xs[0], 0, xs[-1], 1.18 * float(ys.max())), x_label, _("Likelihood"), locator, None)
    curve = ChartCurve(np.column_stack([xs, ys]), theme.get_current_theme().accent)
    return TutorialChart(axes, [curve], markers)


def _create_token_view(name: str) -> FigureView:
    view = FigureView(name)
    view.setFixedHeight(42)
    return view


class CoinsPage(TutorialPage):
    def __init__(self) -> None:
        super().__init__()
        self.tosses, self._rng = np.array(INITIAL_TOSSES), np.random.default_rng()
        self.token_view = _create_token_view(_("The tosses"))
        self.likelihood_view = FigureView(_("The likelihood curve"))
        self.toss_button = create_button(_("Toss again"), self._toss_coins)
        self.parameter_slider = ParameterSlider(
            _("Chance of heads"), np.arange(5, 96) / 100, 0.35, "{:.0%}".format
        )
        self.formula = FormulaLabel()
        self.verdict_label = create_label(role="strong")
        self.hint_label = create_commentary_label("")
        self.parameter_slider.value_changed.connect(self._refresh)
        introduction = _(
            "Coin A is fair. Coin B is bent, and lands heads 80% of the time. One of them gave "
            "these tosses. To judge which, ask how probable each coin would make exactly what "
            "you saw. That number is the coin’s likelihood."
        )
        tosses_layout = create_hbox(self.token_view, self.toss_button)
        items = (
            tosses_layout,
            self.verdict_label,
            self.likelihood_view,
            self.parameter_slider,
            self.formula,
            self.hint_label,
        )
        self.set_content(introduction, *items, stretch_index=2)
        self._refresh()

    def _toss_coins(self) -> None:
        draws = self._rng.random(len(self.tosses))
        self.tosses = draws < self._rng.choice([FAIR_HEADS_PROBABILITY, BIASED_HEADS_PROBABILITY])
        self._refresh()

    def _refresh(self) -> None:
        head_count = int(self.tosses.sum())
        toss_count = len(self.tosses)
        heads_probability = self.parameter_slider.value
        active_theme, heads_probabilities = theme.get_current_theme(), np.linspace(0, 1, 201)
        # Translators: the first letters of "tails" and "heads".
        tokens = (_("T"), active_theme.muted_text), (_("H"), theme.get_group_color(2))
        self.token_view.show_figure(TokenChart([tokens[int(toss)] for toss in self.tosses]))
        self.token_view.setAccessibleDescription(
            " ".join(tokens[int(toss)][0] for toss in self.tosses)
        )
        fair_likelihood, biased_likelihood, selected_likelihood = compute_bernoulli_likelihood(
            head_count,
            toss_count,
            np.array([FAIR_HEADS_PROBABILITY, BIASED_HEADS_PROBABILITY, heads_probability]),
        )
        gray = active_theme.muted_text
        markers = [
            ChartPoint(FAIR_HEADS_PROBABILITY, fair_likelihood, gray, _("Coin A"), has_stem=True),
            ChartPoint(
                BIASED_HEADS_PROBABILITY, biased_likelihood, gray, _("Coin B"), has_stem=True
            ),
            ChartPoint(heads_probability, selected_likelihood, active_theme.accent, has_stem=True),
        ]
        likelihoods = compute_bernoulli_likelihood(head_count, toss_count, heads_probabilities)
        chart = _create_likelihood_chart(
            heads_probabilities, likelihoods, _("Chance of heads"), compute_percent_ticks, markers
        )
        self.likelihood_view.show_figure(chart)
        verdict = _(
            "The chance of these tosses is 1 in {fair:,.0f} with coin A, and 1 in {bent:,.0f} with "
            "coin B. So coin {winner} explains them {factor:,.1f} times as well."
        )
        likelihood_ratio = max(
            fair_likelihood / biased_likelihood, biased_likelihood / fair_likelihood
        )
        likelier_coin = "A" if fair_likelihood > biased_likelihood else "B"
        self.verdict_label.setText(
            verdict.format(
                fair=1 / fair_likelihood,
                bent=1 / biased_likelihood,
                winner=likelier_coin,
                factor=likelihood_ratio,
            )
        )
        product_formula = (
            f"{heads_probability:.2f}^{head_count} × "
            f"{1 - heads_probability:.2f}^{toss_count - head_count}"
        )
        self.formula.show_formula(f"L = {product_formula} = [1 / {1 / selected_likelihood:,.0f}]")
        hint = _("Now imagine any coin at all. Move the slider to find the one that fits best.")
        if abs(heads_probability - np.clip(head_count / toss_count, 0.05, 0.95)) < 0.006:
            hint = _(
                "That is as high as it goes: the best coin matches the share of heads that you "
                "saw. Choosing the value with the highest likelihood is how Partwise fits groups."
            )
        self.hint_label.setText(hint)


class RatePage(TutorialPage):
    def __init__(self) -> None:
        super().__init__()
        token_view = _create_token_view(_("The calls in each hour"))
        token_view.show_figure(
            TokenChart([(str(count), theme.get_group_color(2)) for count in CALL_COUNTS])
        )
        token_view.setAccessibleDescription(" ".join(map(str, CALL_COUNTS)))
        self.pmf_view = FigureView(_("The chance of each count, with those seen in colour"))
        self.likelihood_view = FigureView(_("The likelihood of all six hours"))
        self.parameter_slider = ParameterSlider(
            _("Calls an hour"), np.arange(10, 81) / 10, 5.2, "{:.1f}".format
        )
        self.formula, self.hint_label = FormulaLabel(), create_commentary_label("")
        self.parameter_slider.value_changed.connect(self._refresh)
        introduction = _(
            "A help desk took these numbers of calls in six hours. If calls come at random at a "
            "steady rate, the Poisson distribution gives each count a chance. Multiply the six "
            "chances, and you have the likelihood of that rate."
        )
        plots_layout = create_split_layout(
            create_titled_layout(self.pmf_view), create_titled_layout(self.likelihood_view)
        )
        self.set_content(
            introduction,
            token_view,
            plots_layout,
            self.parameter_slider,
            self.formula,
            self.hint_label,
            stretch_index=1,
        )
        self._refresh()

    def _refresh(self) -> None:
        rate = self.parameter_slider.value
        active_theme = theme.get_current_theme()
        counts = np.arange(13)
        frequencies = np.bincount(CALL_COUNTS, minlength=len(counts))
        bars = [
            ChartPoint(count, probability, theme.get_group_color(2), f"{frequencies[count]}×")
            if frequencies[count]
            else ChartPoint(count, probability, active_theme.border)
            for count, probability in enumerate(compute_poisson_pmf(counts, rate))
        ]
        viewport, x_ticks = (-0.6, 0, 12.6, 0.41), [(float(count), str(count)) for count in counts]
        axes = Axes(
            viewport, _("Calls"), _("Chance"), lambda *_range: x_ticks, compute_percent_ticks
        )
        self.pmf_view.show_figure(TutorialChart(axes, bars=bars))

        probabilities, rates = compute_poisson_pmf(CALL_COUNTS, rate), np.linspace(1, 8, 141)
        likelihood = float(probabilities.prod())
        likelihoods = compute_poisson_pmf(CALL_COUNTS, rates).prod(axis=1)
        marker = ChartPoint(rate, likelihood, active_theme.accent, has_stem=True)
        x_label = _("Calls an hour")
        chart = _create_likelihood_chart(rates, likelihoods, x_label, compute_ticks, [marker])
        self.likelihood_view.show_figure(chart)
        product_formula = " × ".join(f"{probability:.3f}" for probability in probabilities)
        self.formula.show_formula(
            f"L = {product_formula} = [1 / {1 / likelihood:,.0f}]        "
            f"log L = {format_signed(np.log(likelihood))}"
        )
        hint = _(
            "Move the slider to find the best rate. Likelihoods are tiny, so from here on we "
            "use their logarithm, the log-likelihood. It peaks at the same place."
        )
        if abs(rate - CALL_COUNTS.mean()) < 0.05:
            hint = _(
                "That is the top: the best rate is the mean of the counts. With one group, an "
                "average is all it takes. With several groups mixed together, we need EM."
            )
        self.hint_label.setText(hint)
