"""Likelihoods other than the normal. PyMC is imported only when one is used."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrapm.errors import InputError
from bayesrapm.model.priors import Prior, PriorLike, is_prior
from bayesrapm.model.rows import Observation, Rows


@dataclass(frozen=True)
class Expectation:
    """What a model expects of its rows, as PyMC tensors with an entry for each.

    `mean` is the sum of the terms and `sd` the normal noise, both per 100 `chances`. A count cannot
    fall below zero, so `rate` and `probability` bend the mean, per chance, through a log and a
    logit link. Each has slope 1 at the league's `level`, which keeps coefficients in the target's
    units.
    """

    mean: Any
    sd: Any
    chances: Any
    level: float

    @property
    def rate(self) -> Any:
        import pymc as pm

        return self.level / 100 * pm.math.exp(self.mean / self.level - 1)

    @property
    def probability(self) -> Any:
        import pymc as pm

        usual = self.level / 100
        shift = (self.mean / 100 - usual) / (usual * (1 - usual))
        return pm.math.sigmoid(np.log(usual / (1 - usual)) + shift)


class Likelihood:
    """A likelihood of one's own, for the PyMC engine.

    Parameters
    ----------
    distribution
        Takes the rows' `mean`, `sd`, `chances`, `rate` and `probability` as attributes of one
        object, and then each of `priors` by name. Returns the rows' distribution, from `.dist`.
    counts
        Whether that is the distribution of each side's count, which needs `offense_defense=True`.
        Otherwise it is of the target per 100.
    priors
        A `Prior` for each further parameter.

    Examples
    --------
    >>> def overdispersed(rows, alpha):
    ...     return pm.NegativeBinomial.dist(mu=rows.chances * rows.rate, alpha=alpha)
    >>> likelihood = Likelihood(overdispersed, counts=True, alpha=Prior("Exponential", scale=50))
    """

    def __init__(
        self, distribution: Callable[..., Any], *, counts: bool = False, **priors: PriorLike
    ) -> None:
        if not callable(distribution) or not all(map(is_prior, priors.values())):
            raise InputError(
                "A Likelihood takes a function, and a Prior for each of its parameters."
            )
        self.distribution, self.counts, self.priors = distribution, counts, priors
        self.name = getattr(distribution, "__name__", "own").strip("_<>")

    def __repr__(self) -> str:
        return f"Likelihood({self.name})"

    def observed(
        self, rows: Rows, observation: Observation, mean_weight: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows' values, and their chances."""
        chances = rows.weight * mean_weight
        if not self.counts:
            return rows.target, chances
        target = observation.measure.target
        counts = target.sign * rows.target * chances / 100
        for values in (counts, chances) if self is BINOMIAL else (counts,):
            if (bad := (values < -1e-6) | (np.abs(values - values.round()) > 1e-6)).any():
                raise InputError(
                    f"The {self.name} likelihood needs whole counts, and {target.name} has "
                    f"{values[bad][0]:g} in a stint. Use the normal likelihood."
                )
        if self is BINOMIAL:
            if np.mean(counts > chances + 0.5) > _MISPLACED:
                raise InputError(
                    f"The binomial likelihood needs at most one count a chance, and {target.name} "
                    'often has more. Use likelihood="poisson".'
                )
            chances = np.maximum(chances, counts).round()
        return counts.round().astype(int), chances

    def of(self, mean: Any, sd: Any, chances: Any, level: float, **parameters: Any) -> Any:
        """The rows' distribution. A `level` is negative where the target's sign is turned."""
        mean = -mean if self.counts and level < 0 else mean
        return self.distribution(Expectation(mean, sd, chances, abs(level)), **parameters)


def _student_t(rows: Expectation, nu: Any) -> Any:
    import pymc as pm

    return pm.StudentT.dist(nu=nu, mu=rows.mean, sigma=rows.sd)


def _poisson(rows: Expectation) -> Any:
    import pymc as pm

    return pm.Poisson.dist(rows.chances * rows.rate)


def _binomial(rows: Expectation) -> Any:
    import pymc as pm

    return pm.Binomial.dist(pm.math.round(rows.chances).astype("int64"), rows.probability)


# A substitution within a possession can leave a count in a stint that lacks its chance.
_MISPLACED = 0.01
BINOMIAL = Likelihood(_binomial, counts=True)
LIKELIHOODS = {
    "student_t": Likelihood(_student_t, nu=Prior("Gamma", alpha=2, beta=0.1)),
    "poisson": Likelihood(_poisson, counts=True),
    "binomial": BINOMIAL,
}
