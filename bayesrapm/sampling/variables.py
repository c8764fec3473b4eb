"""The random variables that every model shares. Call these inside a `pm.Model`."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from bayesrapm.design.prior import TermPrior
from bayesrapm.design.rows import HOME, Layout, variable_name
from bayesrapm.sampling.priors import Conjugate, Priors

type Tensor = pt.TensorVariable


def data(values: np.ndarray | float) -> Tensor:
    """A constant, since nutpie spends a quarter of a second compiling each shared variable."""
    return pt.constant(np.array(values, order="C"))


@dataclass(frozen=True)
class Parts:
    """What a model class contributes to its PyMC form.

    `deviation`, if not None, is a subclass's own prior on ratings about their prior mean.
    """

    layout: Layout
    priors: Priors
    likelihood: str = "normal"
    by_stint: bool = False
    deviation: Callable[[Tensor, pd.DataFrame], Tensor] | None = None

    def is_conjugate(self, name: str) -> bool:
        return isinstance(self.priors[name], Conjugate)

    @property
    def uses_statistics(self) -> bool:
        return self.likelihood == "normal" and not self.by_stint

    @property
    def has_gaussian_ratings(self) -> bool:
        return self.deviation is None and self.is_conjugate("rating")

    def variable(self, name: str, dims: str | None = None, rename: str | None = None) -> Tensor:
        """The variable whose prior is `priors[name]`."""
        prior = copy.copy(self.priors[name])
        assert not isinstance(prior, Conjugate)
        prior.dims = dims
        return prior.create_variable(rename or name)

    def scale(self, name: str) -> Tensor:
        """A hyperparameter as a vector, with a value for each side."""
        return pt.atleast_1d(self.variable(name, "side" if self.layout.offense_defense else None))

    def sigma(self, guess: float) -> Tensor:
        if not self.is_conjugate("sigma"):
            return self.variable("sigma")
        # Flat in log σ is p(σ) ∝ 1/σ. The guess only sets where chains start.
        return pm.Deterministic("sigma", data(guess) * pt.exp(pm.Flat("sigma_raw") / 10))

    def terms(self, prior: TermPrior, sigma: Tensor, seasons: Sequence[str]) -> Tensor:
        """Home advantage, covariate effects and, for offense and defense, each season's level."""
        layout, model, terms = self.layout, pm.modelcontext(None), [pt.zeros(0)]
        if layout.home:
            terms.append(
                pt.atleast_1d(pm.Flat(HOME) if self.is_conjugate(HOME) else self.variable(HOME))
            )
        if layout.covariates:
            names = [covariate.name for covariate in layout.covariates]
            precision = prior.precision[layout.home : len(layout.margin_terms)]
            terms.append(self._effects("covariate_effect", "covariate", names, precision, sigma))
        if layout.offense_defense:
            model.add_coord("season", seasons)
            if self.is_conjugate("scoring_level"):
                level = data(prior.mean[-1]) + pm.Flat("scoring_level_raw", dims="season")
                terms.append(pm.Deterministic("scoring_level", level, dims="season"))
            else:
                terms.append(self.variable("scoring_level", "season"))
        return pt.concatenate(terms)

    def effects(self, names: Sequence[str], precision: np.ndarray, sigma: Tensor) -> Tensor:
        """γ, the effects of player covariates."""
        return (
            self._effects("player_effect", "effect", names, precision, sigma)
            if names
            else pt.zeros(0)
        )

    def deviations(self, scale: Tensor, players: pd.DataFrame, shift: Tensor | int = 0) -> Tensor:
        """Ratings about their prior mean, one for each row of `players`. Never centred, since
        the stints say less about most players than the prior does.

        A Gaussian deviation is sampled less `shift`, which changes the basis and not the prior.
        """
        pm.modelcontext(None).add_coord("deviation", range(len(players)))
        if self.deviation:
            return self.deviation(scale, players)
        if self.is_conjugate("rating"):
            return scale * (pm.Normal("rating_raw", -shift, dims="deviation") + shift)
        return scale * self.variable("rating", "deviation", rename="rating_raw")

    def _effects(
        self, name: str, dim: str, labels: Sequence[str], precision: np.ndarray, sigma: Tensor
    ) -> Tensor:
        pm.modelcontext(None).add_coord(dim, labels)
        if self.is_conjugate(name):
            return pm.Normal(name, 0, sigma * data(precision**-0.5), dims=dim)
        return self.variable(name, dim)


def name_ratings(players: Tensor, sides: Sequence[str], prefix: str, dim: str) -> None:
    """Record each side's ratings and their sum."""
    by_side = players.reshape((len(sides), -1))
    ratings = {"rating": by_side.sum(0)} | {side: by_side[row] for row, side in enumerate(sides)}
    for side, values in ratings.items():
        pm.Deterministic(variable_name(prefix, side), values, dims=dim)
