"""Priors as plain descriptions. PyMC is imported only when one becomes a variable."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol

from bayesrapm.errors import InputError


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
    given = defaults | getattr(prior, "parameters", {})
    plain = set(given) == set(defaults) and all(isinstance(v, Real) for v in given.values())
    if getattr(prior, "distribution", None) == distribution and plain:
        return [float(value) for value in given.values()]
    return None


def normal_prior(priors: Priors, name: str) -> list[float] | None:
    """The mean and sd of a normal prior that the exact engine can take in place of its own."""
    normal = parameters_of(priors.get(name), "Normal", mu=0, sigma=1)
    usable = normal and normal[1] > 0 and name != "sigma" and (name != "rating" or normal[0] == 0)
    return normal if usable else None
