"""Likelihoods other than the normal. PyMC is imported only when one is used."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesrapm.errors import InputError
from bayesrapm.model.observation import Rows
from bayesrapm.model.priors import Prior, PriorLike, is_prior
from bayesrapm.model.targets import Target


@dataclass(frozen=True)
class Expectation:
    """What a model expects of its rows, as PyMC tensors with an entry for each.

    `mean` is the sum of the terms and `sd` the normal noise, both per 100 `chances`. That noise is
    `sigma` in a row whose `weight` is 1.

    A count cannot fall below zero, so `rate` and `probability` bend the mean, per chance, through a
    log and a logit link. Each has slope 1 at the league's `level`, which keeps coefficients in the
    target's units.
    """

    mean: Any
    sigma: Any
    weight: Any
    chances: Any
    level: Any

    @property
    def sd(self) -> Any:
        return self.sigma * self.weight**-0.5

    @property
    def rate(self) -> Any:
        import pymc as pm

        return self.level / 100 * pm.math.exp(self.mean / self.level - 1)

    @property
    def probability(self) -> Any:
        import pymc as pm

        usual = self.level / 100
        shift = (self.mean / 100 - usual) / (usual * (1 - usual))
        return pm.math.sigmoid(pm.math.log(usual / (1 - usual)) + shift)


class Likelihood:
    """A likelihood of your own, to give a model as `likelihood=`. It needs `engine="pymc"`.

    Parameters
    ----------
    distribution
        A function that returns an unnamed PyMC distribution, made with `.dist`. Its first argument
        describes the rows, and has these attributes, each with an entry for every row: `mean` and
        `sd`, per 100 chances; `chances`; and `rate` and `probability`, which are the mean per
        chance through a log link and a logit link. Each of `priors` follows, by name.
    counts
        If True, the distribution is of each side's count, and the model needs
        `offense_defense=True`. If False, it is of the target per 100 chances.
    **priors
        A prior for each further parameter of `distribution`. The result has their draws.

    Examples
    --------
    Turnovers that vary more than Poisson counts would:

    >>> def overdispersed(rows, alpha):
    ...     import pymc as pm
    ...
    ...     return pm.NegativeBinomial.dist(mu=rows.chances * rows.rate, alpha=alpha)
    >>> alpha = br.Prior("Exponential", scale=50)
    >>> likelihood = br.Likelihood(overdispersed, counts=True, alpha=alpha)
    >>> model = br.RidgeRAPM(offense_defense=True, target="turnovers", likelihood=likelihood)
    >>> model.why_not_exact
    'the overdispersed likelihood is not conjugate'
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
        self, rows: Rows, target: Target, mean_weight: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows' values, and their chances."""
        chances = rows.weight * mean_weight
        if not self.counts:
            return rows.target, chances
        counts = target.sign * rows.target * chances / 100
        for values in (counts, chances) if self is _BINOMIAL else (counts,):
            if (bad := (values < -1e-6) | (np.abs(values - values.round()) > 1e-6)).any():
                raise InputError(
                    f"The {self.name} likelihood needs whole counts, and {target.name} has "
                    f"{values[bad][0]:g} in a stint. Use the normal likelihood."
                )
        if self is _BINOMIAL:
            if np.mean(counts > chances + 0.5) > _MISPLACED:
                raise InputError(
                    f"The binomial likelihood needs at most one count a chance, and {target.name} "
                    'often has more. Use likelihood="poisson".'
                )
            chances = np.maximum(chances, counts).round()
        return counts.round().astype(int), chances

    def of(self, rows: Expectation, **parameters: Any) -> Any:
        """The rows' distribution. A `level` is negative where the target's sign is turned."""
        mean = rows.level / abs(rows.level) * rows.mean if self.counts else rows.mean
        return self.distribution(replace(rows, mean=mean, level=abs(rows.level)), **parameters)


def _student_t(rows: Expectation, nu: Any) -> Any:
    """PyMC's density, with what every row shares worked out once."""
    import pymc as pm
    import pytensor.tensor as pt

    from bayesrapm.sampling.graphs import custom_dist

    def draws(mean: Any, sigma: Any, weight: Any, nu: Any, size: Any) -> Any:
        return pm.StudentT.dist(nu=nu, mu=mean, sigma=sigma * weight**-0.5, size=size)

    def density(value: Any, mean: Any, sigma: Any, weight: Any, nu: Any) -> Any:
        power, spread = (nu + 1) / 2, -pt.log(nu) - 2 * pt.log(sigma)
        shared = pt.gammaln(power) - pt.gammaln(nu / 2) + (spread - np.log(np.pi)) / 2
        distance = weight * (value - mean) ** 2 * pt.exp(spread)
        return shared + pt.log(weight) / 2 - power * pt.log1p(distance)

    return custom_dist([rows.mean, rows.sigma, rows.weight, nu], dist=draws, logp=density)


def _poisson(rows: Expectation) -> Any:
    import pymc as pm

    return pm.Poisson.dist(rows.chances * rows.rate)


def _binomial(rows: Expectation) -> Any:
    import pymc as pm

    return pm.Binomial.dist(pm.math.round(rows.chances).astype("int64"), rows.probability)


# A substitution within a possession can leave a count in a stint that lacks its chance.
_MISPLACED = 0.01
_BINOMIAL = Likelihood(_binomial, counts=True)
LIKELIHOODS = {
    "student_t": Likelihood(_student_t, nu=Prior("Gamma", alpha=2, beta=0.1)),
    "poisson": Likelihood(_poisson, counts=True),
    "binomial": _BINOMIAL,
}
