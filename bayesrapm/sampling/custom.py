"""The fast likelihood, for use inside a model of one's own."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesrapm.data.stints import Stints
from bayesrapm.design.covariates import Covariate
from bayesrapm.design.regression import Regression
from bayesrapm.design.rows import Layout
from bayesrapm.errors import InputError
from bayesrapm.limits import require_coefficients
from bayesrapm.sampling.likelihood import observe_statistics
from bayesrapm.sampling.priors import CONJUGATE_PRIORS, Priors, merge_priors
from bayesrapm.sampling.variables import Parts, Tensor


def add_likelihood(
    stints: Stints,
    *ratings: Tensor,
    covariates: Sequence[str | Covariate] = (),
    priors: Priors | None = None,
) -> None:
    """Observe the stints in the current `pm.Model`, at a cost that ignores how many there are.

    This adds `sigma`, `home_advantage` and any other terms, and a Deterministic `coefficients`
    from which `as_result` makes a result.

    Parameters
    ----------
    ratings
        One vector, or two for offense and defense, in the order of `stints.player_ids`.
    covariates, priors
        As for `RidgeRAPM`. Give `as_result` the same covariates.
    """
    shapes = [tuple(pt.as_tensor(rating).shape.eval(mode="FAST_COMPILE")) for rating in ratings]
    if len(ratings) not in (1, 2) or set(shapes) != {(len(stints.player_ids),)}:
        raise InputError(
            f"Give one vector of {len(stints.player_ids)} ratings, or two for offense and defense, "
            f"in the order of stints.player_ids; got shapes {[list(map(int, s)) for s in shapes]}."
        )
    require_coefficients([len(ratings) * len(stints.player_ids)])
    layout = Layout.of(stints, len(ratings) == 2, covariates)
    regression = Regression.of(stints, layout)
    defaults = {
        name: prior
        for name, prior in CONJUGATE_PRIORS.items()
        if name not in ("rating", "player_effect")
    }
    parts = Parts(layout, merge_priors(defaults, priors or {}))
    sigma = parts.sigma(regression.noise)
    terms = parts.terms(regression.terms, sigma, stints.seasons or [""])
    coefficients = pm.Deterministic("coefficients", pt.concatenate([*ratings, terms]))
    observe_statistics([regression.statistics], coefficients, sigma)
    pm.Data("stints_digest", np.frombuffer(bytes.fromhex(stints.digest), np.uint8).astype(int))
