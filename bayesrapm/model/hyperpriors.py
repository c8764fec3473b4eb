"""The priors of scales, in the form that the exact engine needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from bayesrapm.errors import InputError
from bayesrapm.model.priors import PriorLike, parameters_of
from bayesrapm.model.scales import Scale
from bayesrapm.model.transition import PERSISTENCE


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
        return cls(
            mean,
            (mean - 6 * sd, mean + 6 * sd),
            lambda x: (((x - mean) / sd) ** 2 / 2, (x - mean) / sd**2),
            (mean, sd),
        )

    @classmethod
    def of(cls, scale: Scale, roughly: bool = False) -> "Hyperprior":
        """A prior that the exact engine cannot use is refused, or else matched `roughly`."""
        name, prior, share = scale.name, scale.prior, scale.name == PERSISTENCE
        assert prior is not None
        if normal := parameters_of(prior, "LogitNormal" if share else "LogNormal", mu=0, sigma=1):
            return cls.normal(*normal)
        if not share and (exponential := parameters_of(prior, "Exponential", scale=1)):
            mode = np.log(exponential[0])
            return cls(
                mode - 1,
                (mode - 8, mode + 5),
                lambda x: (np.exp(x - mode) - x, np.exp(x - mode) - 1),
            )
        return cls._through_pymc(name, prior, share, roughly)

    @classmethod
    def _through_pymc(cls, name: str, prior: PriorLike, share: bool, roughly: bool) -> "Hyperprior":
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
