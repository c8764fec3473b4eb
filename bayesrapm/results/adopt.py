"""Making a result of the draws from a model of one's own."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.design.covariates import Covariate
from bayesrapm.design.forward import Forward
from bayesrapm.design.roster import roster
from bayesrapm.design.rows import Layout
from bayesrapm.design.seasons import last_season
from bayesrapm.design.traits import Traits
from bayesrapm.errors import InputError
from bayesrapm.results.fit import Dynamics, Fit, Season
from bayesrapm.results.write import DERIVED, to_tree


def as_result(
    trace: xr.DataTree, stints: Stints, *, covariates: Sequence[str | Covariate] = ()
) -> xr.DataTree:
    """Turn `pm.sample`'s output for a model that called `add_likelihood` into a result.

    The model's own variables are kept. Its prior on players is unknown here, so a player that it
    has not seen is given mean zero and the spread of the others' ratings.
    """
    if "constant_data" not in trace or "stints_digest" not in trace["constant_data"]:
        raise InputError(
            "as_result needs pm.sample's output for a model that called add_likelihood."
        )
    digest = trace["constant_data"]["stints_digest"].to_numpy().astype(np.uint8)
    if digest.tobytes().hex() != stints.digest:
        raise InputError("These are not the stints that the model was given: the digests differ.")
    posterior = trace["posterior"].to_dataset().drop_attrs()
    layout = Layout.of(stints, "scoring_level" in posterior, covariates)
    sampled = list(posterior["covariate"].to_numpy()) if "covariate_effect" in posterior else []
    if sampled != [covariate.name for covariate in layout.covariates]:
        raise InputError(
            f"Give as_result the covariates that the model has: {list(map(str, sampled))}."
        )

    sigma = posterior["sigma"].to_numpy().ravel()
    draws = posterior["coefficients"].to_numpy().reshape(len(sigma), -1)
    label, year = last_season(stints)
    season = Season(label, year, roster(stints), layout.mean_weight(stints), None, draws, sigma)
    shape = len(sigma), len(layout.sides), len(stints.player_ids)
    spread = np.mean(draws[:, : shape[1] * shape[2]].reshape(shape) ** 2, axis=(0, 2))
    fit = Fit(
        stints,
        layout,
        Forward(Traits(), year),
        Dynamics(spread.tolist()),
        [season],
        variables=posterior.drop_vars(
            [*DERIVED, "coefficients", "sigma_raw", "scoring_level_raw"], errors="ignore"
        ),
        groups={"sample_stats": trace["sample_stats"].to_dataset().drop_attrs()},
    )
    return to_tree(
        fit, posterior.sizes["chain"], {"model": "custom", "engine": "pymc", "settings": "{}"}
    )
