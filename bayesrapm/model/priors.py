"""Priors as plain descriptions, and scales: the named hyperparameters that may have them.

PyMC is imported only when a prior becomes a variable.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol

import numpy as np
from scipy.special import logit

from bayesrapm.errors import InputError, require_positive
from bayesrapm.model.transition import PERSISTENCE, Values


class PriorLike(Protocol):
    """Anything that can create a PyMC variable, such as the `Prior` of pymc-extras."""

    dims: Any

    def create_variable(self, name: str) -> Any: ...


class Prior:
    """A prior distribution, for a model's `priors` or a term's `sd`.

    Parameters
    ----------
    distribution
        The name of a PyMC distribution, such as "Normal" or "StudentT".
    **parameters
        Its parameters, by their names in PyMC. Each is a number or another `Prior`.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> model = br.RidgeRAPM(priors={"home_advantage": br.Prior("Normal", mu=3, sigma=0.01)})
    >>> br.effects(model.fit(stints), "home_advantage")["mean"].round(1).tolist()
    [3.0]
    """

    def __init__(self, distribution: str, **parameters: Any) -> None:
        self.distribution = distribution
        self.parameters = parameters
        self.dims: Any = None

    def __repr__(self) -> str:
        arguments = "".join(f", {name}={value!r}" for name, value in self.parameters.items())
        return f"Prior({self.distribution!r}{arguments})"

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def create_variable(self, name: str) -> Any:
        import pymc as pm

        if not hasattr(getattr(pm, self.distribution, None), "dist"):
            raise InputError(f"The prior on {name} names no PyMC distribution: {self!r}.")
        parameters = {
            key: value.create_variable(f"{name}_{key}") if is_prior(value) else value
            for key, value in self.parameters.items()
        }
        if self.distribution == "LogitNormal":
            # PyMC gives this one no transform, so NUTS would diverge at the edges of (0, 1).
            parameters["default_transform"] = pm.distributions.transforms.logodds
        return getattr(pm, self.distribution)(name, dims=self.dims, **parameters)


@dataclass(frozen=True)
class Conjugate:
    """A default prior that the exact engine solves in closed form."""

    description: str

    def __repr__(self) -> str:
        return f"Conjugate({self.description!r})"


type Priors = dict[str, PriorLike | Conjugate]


CONJUGATE_PRIORS: Priors = {
    "rating": Conjugate("Normal(0, 1), times the model's scale"),
    "sigma": Conjugate("p(sigma) proportional to 1 / sigma"),
    "home_advantage": Conjugate("flat, or in a walk with recent play Normal near 3, with sd 2"),
    "scoring_level": Conjugate("flat"),
    "covariate_effect": Conjugate("Normal near the usual effect, or else as weak as one stint"),
    "player_effect": Conjugate("Normal near the usual effect, or else about 0"),
}


def merge_priors(defaults: Priors, given: Priors) -> Priors:
    for name, prior in given.items():
        if name not in defaults:
            raise InputError(f"No prior named {name!r}. The valid names are {', '.join(defaults)}.")
        if not is_prior(prior) and prior != defaults[name]:
            raise InputError(
                f"The prior on {name} must be like Prior('Normal', mu=0, sigma=1); got {prior!r}."
            )
    return {**defaults, **given}


def is_prior(value: object) -> bool:
    return hasattr(value, "create_variable")


def parameters_of(prior: object, distribution: str, **defaults: float) -> list[float] | None:
    """The parameters named in `defaults`, if the prior is this distribution of plain numbers."""
    stated = defaults | getattr(prior, "parameters", {})
    plain = set(stated) == set(defaults) and all(isinstance(v, Real) for v in stated.values())
    if getattr(prior, "distribution", None) == distribution and plain:
        return [float(value) for value in stated.values()]
    return None


def normal_prior(priors: Priors, name: str) -> list[float] | None:
    """The mean and sd of a normal prior that the exact engine can take in place of its own."""
    normal = parameters_of(priors.get(name), "Normal", mu=0, sigma=1)
    usable = normal and normal[1] > 0 and name != "sigma" and (name != "rating" or normal[0] == 0)
    return normal if usable else None


type ByFacet = float | Iterable[float]


@dataclass(frozen=True)
class Scale:
    """A positive number, which is learned if it has no `value`.

    Scales that share a name, such as those of offense and defense, differ in their `label`. Their
    draws are one variable along `dim`.
    """

    name: str
    value: float | None = None
    prior: PriorLike | None = None
    label: str = ""
    dim: str = "side"

    @property
    def key(self) -> str:
        return scale_key(self.name, self.label)


def scale_key(name: str, label: str | None) -> str:
    return f"{name}[{label}]" if label else name


def facet_key(name: str, facet: str) -> str:
    """The key of a scale of which offense and defense each have one."""
    return name if facet == "rating" else scale_key(name, facet)


def facet_scales(
    name: str, facets: Sequence[str], values: np.ndarray | None, prior: Any = None
) -> list[Scale]:
    """A scale for each facet, fixed at `values` if there are any."""
    fixed = [None] * len(facets) if values is None else values.tolist()
    labels = facets if len(facets) > 1 else [""]
    return [Scale(name, value, prior, label) for value, label in zip(fixed, labels, strict=True)]


def by_facet(
    name: str, given: ByFacet, facets: int, why: str = "", zero: bool = False
) -> np.ndarray:
    """Check a setting that is one number or one for each facet, and return it as an array."""
    if not isinstance(given, Real | Iterable) or isinstance(given, str):
        raise InputError(f"{name} must be a positive number for this model; got {given!r}.")
    values = np.atleast_1d(np.asarray(given, object)).tolist()
    if len(values) not in (1, facets):
        raise InputError(
            f"{name} must be one number, or two with offense_defense=True; got {given}."
        )
    for value in values:
        require_positive(name, value, why, or_zero=zero)
    return np.array(values, float)


def by_name(scales: Values) -> dict[str, float | np.ndarray]:
    """Group the scales by name: a number for a plain one, and an array for one with labels."""
    named: dict[str, list[float]] = {}
    for key, value in scales.items():
        named.setdefault(key.partition("[")[0], []).append(value)
    return {name: one_or_all(values) for name, values in named.items()}


def one_or_all(values: Iterable[float]) -> float | np.ndarray:
    values = np.array(list(values), float)
    return float(values[0]) if len(values) == 1 else values


@dataclass(frozen=True)
class Hyperprior:
    """A scale's prior as a density of x, the scale's log or, for a share, its logit.

    `loss` gives minus the log density at x, up to a constant, and its slope.
    """

    centre: float
    bounds: tuple[float, float]
    loss: Callable[[float], tuple[float, float]]
    # The mean and sd of x, if it is normal.
    moments: tuple[float, float] | None = None

    @classmethod
    def normal(cls, mean: float, sd: float) -> "Hyperprior":
        def loss(x: float) -> tuple[float, float]:
            return ((x - mean) / sd) ** 2 / 2, (x - mean) / sd**2

        return cls(mean, (mean - 6 * sd, mean + 6 * sd), loss, (mean, sd))

    @classmethod
    def of(cls, scale: Scale, roughly: bool = False) -> "Hyperprior":
        """Convert a scale's prior. With `roughly`, one that needs PyMC is matched by a normal."""
        name, prior, share = scale.name, scale.prior, scale.name == PERSISTENCE
        assert prior is not None
        if normal := parameters_of(prior, "LogitNormal" if share else "LogNormal", mu=0, sigma=1):
            return cls.normal(*normal)
        if not share and (exponential := parameters_of(prior, "Exponential", scale=1)):
            mode = np.log(exponential[0])
            bounds = mode - 8, mode + 5
            return cls(mode - 1, bounds, lambda x: (np.exp(x - mode) - x, np.exp(x - mode) - 1))
        return cls._from_pymc(name, prior, share, roughly)

    @classmethod
    def _from_pymc(cls, name: str, prior: PriorLike, share: bool, roughly: bool) -> "Hyperprior":
        import pymc as pm
        import pytensor.tensor as pt

        with pm.Model(model=None) as model:
            variable = prior.create_variable(name)
        draws = pm.draw(variable, 4000, random_seed=0, mode="FAST_COMPILE")
        if roughly:
            logs = logit(draws.clip(0.01, 0.99)) if share else np.log(np.abs(draws))
            return cls.normal(np.median(logs), logs.std())
        if len(model.free_RVs) > 1 or draws.min() <= 0 or (share and draws.max() >= 1):
            raise InputError(
                f"The exact engine needs the prior on {name} to have numbers as its parameters, "
                f"and only {'values between 0 and 1' if share else 'positive values'}; got "
                f"{prior!r}."
            )
        x = pt.dscalar()
        value = pt.sigmoid(x) if share else pt.exp(x)
        loss = -pm.logp(variable, value) - pt.log(pt.grad(value, x))
        compiled = pm.pytensorf.compile([x], [loss, pt.grad(loss, x)], mode="FAST_COMPILE")
        low, middle, high = np.quantile((logit if share else np.log)(draws), [0, 0.5, 1])
        # The data may call for more than the prior's draws reach, where its support allows.
        low, high = (
            far if np.isfinite(compiled(far)[0]) else near
            for near, far in ((low, low - 2), (high, high + 2))
        )
        return cls(middle, (low, high), lambda at: (float((f := compiled(at))[0]), float(f[1])))
