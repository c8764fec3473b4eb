"""The ways into and out of a PyMC model that an author writes or samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.pointwise import BY_STINT
from bayesrapm.data.cells import locate
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.engines import Seasons, fit_from_trace, fit_options
from bayesrapm.estimators.own_means import authors_margins, is_sum
from bayesrapm.estimators.ridge import RidgeRAPM
from bayesrapm.model.priors import Priors, merge_priors
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.targets import Target
from bayesrapm.model.terms.context import CONTEXT, COVARIATES, HOME, SCORING_LEVELS, Covariate
from bayesrapm.results.format_2 import write_result
from bayesrapm.results.result import ADOPTED, Result

if TYPE_CHECKING:
    import pymc as pm

    from bayesrapm.sampling.graphs import Tensor

# Models that called `add_likelihood`, by their settings. They are small, and hold no code.
_STAND_INS: dict[str, RAPM] = {}


@dataclass(frozen=True, eq=False, repr=False)
class _OwnRatings(RidgeRAPM):
    """Stands for a model whose ratings are its author's."""

    penalty: float = 1.0


def add_likelihood(
    stints: Stints,
    *ratings: "Tensor",
    covariates: Sequence[str | Covariate] = (),
    priors: Priors | None = None,
    target: str | Target = "points",
) -> None:
    """Make the current `pm.Model` observe stints, given ratings whose prior you have written.

    This adds the variables `sigma` and `home_advantage`, any covariates' effects, and a
    Deterministic `coefficients` from which `as_result` makes a result. Sampling takes no longer
    for more stints, because the likelihood works from sums over them.

    Parameters
    ----------
    stints
        The games to learn from.
    *ratings
        One PyMC vector, or two for offense and defense, in the order of `stints.player_ids`.
    covariates, target
        As for `RidgeRAPM`.
    priors
        Priors to use in place of the default ones for the variables that this adds, by name.

    Examples
    --------
    >>> import pymc as pm
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> with pm.Model(coords={"player": stints.player_ids}) as model:
    ...     br.add_likelihood(stints, 2.5 * pm.StudentT("z", nu=5, dims="player"))
    >>> sorted(variable.name for variable in model.free_RVs)
    ['home_advantage', 'sigma', 'z']

    `br.as_result(pm.sample(model=model), stints)` then gives a result.
    """
    from bayesrapm.sampling.custom import mark, observe_ratings

    merge_priors({name: RAPM.default_priors[name] for name in ("sigma", *CONTEXT)}, priors or {})
    own = _OwnRatings(
        offense_defense=len(ratings) > 1, covariates=covariates, priors=priors or {}, target=target
    )
    model = observe_ratings(own.state_space(stints), ratings, own._sampler_spec())
    mark(model, stints, _STAND_INS.setdefault(repr(own), own))


def as_result(
    trace: xr.DataTree,
    stints: Stints,
    *,
    model: "RAPM | pm.Model | None" = None,
    covariates: Sequence[str | Covariate] = (),
    target: str | Target = "points",
) -> xr.DataTree:
    """Turn draws that you sampled yourself into a result, keeping their own variables.

    Parameters
    ----------
    trace
        InferenceData, such as `pm.sample` returns. The model may come from `build`, or have called
        `add_likelihood`. Any other needs a variable `rating`, or `offense` and `defense`, with an
        entry for each player.
    stints
        The stints that the model was given.
    model
        For a trace of `build` that was made in another process, the estimator that built it. For a
        likelihood of your own, the `pm.Model`, so that its mean can be checked and `loo` has each
        stint's density. By default, the model in context.
    covariates, target
        Those of a model of your own. They are not needed if it called `add_likelihood` in this
        process.

    Returns
    -------
    DataTree
        A result, as from `fit`. The prior of a model of your own is unknown here, so a player that
        it has not seen is given the mean and spread of the others' ratings. If your likelihood's
        mean is not the sum of ratings, home advantage and `covariates`, the result has ratings but
        refuses to forecast. If that is in doubt and cannot be checked, a `DataWarning` says so.

    Examples
    --------
    The draws can come from any sampler. These are scattered about a simulated league's truth.

    >>> import arviz as az
    >>> import numpy as np
    >>> league = br.simulate(teams=6, games=20, random_seed=1)
    >>> truth = league.ratings[league.stints.player_ids]
    >>> draws = np.random.default_rng(1).normal(truth, 0.5, size=(4, 250, len(truth)))
    >>> idata = br.as_result(az.from_dict({"posterior": {"rating": draws}}), league.stints)
    >>> print(br.ratings(idata)["mean"].corr(truth).round(2))
    1.0
    """
    from bayesrapm.sampling.custom import given_or_current, log_likelihoods, read_mark

    require_stints(stints)
    if not isinstance(trace, xr.DataTree) or "posterior" not in trace.children:
        raise InputError("as_result needs InferenceData with a posterior, such as pm.sample's.")
    (digest, preset), posterior = read_mark(trace), trace["posterior"]
    if digest not in (None, stints.digest):
        raise InputError("These are not the stints that the model was given: the digests differ.")
    preset, graph = model if isinstance(model, RAPM) else preset, given_or_current(model)
    if not isinstance(preset, RAPM):
        if digest and "rating_raw" in posterior and "player" in posterior.dims:
            raise InputError(
                "This trace is of a model that another process built, or that no longer exists. "
                "Give its estimator as model=."
            )
        both = bool({SCORING_LEVELS, "offense"} & set(posterior))
        preset = _OwnRatings(offense_defense=both, covariates=covariates, target=target)

    result = preset._run(stints, partial(_adopt_trace, trace, graph, bool(digest), preset))
    if not isinstance(preset, _OwnRatings):
        return write_result(result)
    result = _with_fitted_spread(result)
    if not digest:
        result = replace(result, seasons=[replace(result.seasons[0], likelihood=ADOPTED)])
        if densities := log_likelihoods(trace, graph):
            groups = _densities_by_stint(densities, trace, stints, result.model.target)
            result = result.with_groups(groups)
    attrs = {"model": "custom", "engine": "pymc", "settings": "{}"}
    return write_result(replace(result, attrs=attrs))


def _adopt_trace(
    trace: xr.DataTree,
    graph: "pm.Model | None",
    is_marked: bool,
    preset: RAPM,
    space: StateSpace,
    stints: Stints,
    earlier: Seasons,
) -> Result:
    """An engine that takes its draws from a trace, once it has checked what they mean."""
    posterior = trace["posterior"].to_dataset().drop_attrs()
    options = fit_options("exact", posterior.sizes["draw"], posterior.sizes["chain"], 0, False)
    options = options._replace(engine="pymc")  # but with no least number of draws
    is_preset = not isinstance(preset, _OwnRatings)
    theirs = posterior["covariate"].values.tolist() if COVARIATES in posterior else []
    if not is_preset and theirs != list(space.model.covariates) and (theirs or is_marked):
        raise InputError(f"Give as_result the covariates that the model has: {theirs}.")
    is_ours = is_preset or is_marked
    whole = posterior if is_ours else _with_coefficients(space, posterior)
    size = sum(len(season.index) for season in space.seasons)
    if "coefficients" not in whole or size not in whole["coefficients"].shape[2:]:
        raise InputError(
            f"as_result needs the trace's variable coefficients, with {size:,} entries."
        )

    margins = authors_margins(trace, graph, stints, space.model.target, is_ours)
    own_mean = not is_sum(margins, space, whole, CONTEXT)
    named = [name for name in (HOME, COVARIATES) if name in posterior]
    if not (is_ours or own_mean or is_sum(margins, space, whole, set(CONTEXT) - set(named))):
        # The names are ours but the meaning is not, as with a home advantage for each side.
        whole = _with_coefficients(space, posterior.rename({n: f"own_{n}" for n in named}))
    result = fit_from_trace(options, preset._sampler_spec(), whole, space, stints, earlier)
    kept = {"sample_stats", "log_prior"} & set(trace.children)
    groups = {name: trace[name].to_dataset().drop_attrs() for name in kept}
    return replace(result.with_groups(groups), own_mean=own_mean)


def _with_coefficients(space: StateSpace, posterior: xr.Dataset) -> xr.Dataset:
    """The terms that the author's model lacks, and σ, are fitted to each draw by least squares."""
    (season,), shape = space.seasons, (posterior.sizes["chain"], posterior.sizes["draw"])
    draws, missing = np.zeros((np.prod(shape), len(season.index))), []
    for name, labels in season.index.labels.items():
        if name in posterior and posterior[name].size == len(draws) * len(labels):
            draws[:, season.index.span(name)] = _order_by_label(posterior[name], labels)
        elif name in space.model.facets:
            raise InputError(
                "as_result needs a variable rating, or offense and defense, with an entry for each "
                f"of the {len(labels):,} players in stints.player_ids; or a model from build, or "
                "one that called add_likelihood."
            )
        else:
            missing.append(name)
    free, statistics = season.index.of(*missing), season.statistics
    residual = statistics.moment[free] - draws @ statistics.gram[:, free]
    draws[:, free] = residual @ np.linalg.pinv(statistics.of_columns(free).gram)
    sigma = np.sqrt(statistics.residual_squares(draws) / statistics.count)
    return posterior.rename({"sigma": "own_sigma"} if "sigma" in posterior else {}).assign(
        coefficients=(("chain", "draw", "coefficient"), draws.reshape(*shape, -1)),
        sigma=(("chain", "draw"), sigma.reshape(shape)),
    )


def _order_by_label(variable: xr.DataArray, labels: pd.Index) -> np.ndarray:
    """A row for each draw, with columns in the order of `labels` if its coordinate has them all."""
    values = variable.to_numpy().reshape(-1, len(labels))
    if variable.ndim != 3:
        return values
    places = locate(variable.get_index(variable.dims[-1]), labels)
    return values[:, places] if (places >= 0).all() else values


def _with_fitted_spread(result: Result) -> Result:
    """The prior is unknown, so an unseen player gets the mean and spread of the others."""
    players, scales = [], {}
    for term in result.model.players:
        draws, key = result.term_draws(0, term.name), f"{term.name}_sd"
        scales[key] = float(draws.std())
        players.append(
            term.copy_with(entry_variance=(key, 2, 1.0), otherwise={"entry_mean": draws.mean()})
        )
    return replace(
        result, model=result.model.replace_terms(players), scales=scales, variance_factor=1
    )


def _densities_by_stint(
    densities: xr.Dataset, trace: xr.DataTree, stints: Stints, target: Target
) -> dict[str, xr.Dataset]:
    """The group of each stint's log density, if every observed variable runs over the stints.

    A density of the margin, in points or per 100, is given per 100 and marked as a "density", so
    that it can be compared with those of the package's models.
    """
    total, of = np.zeros(len(stints)), "other"
    for density in densities.values():
        along = [dim for dim in density.dims[2:] if density.sizes[dim] == len(stints)]
        if not along:
            return {}
        total = total + density.sum(set(density.dims[2:]) - {along[0]}).to_numpy()
    seen = np.concatenate([np.ravel(trace["observed_data"][str(name)]) for name in densities])
    margin, per_100 = target.margin(stints), 100 / target.exposure(stints)
    if seen.shape == margin.shape and seen.dtype.kind == "f":
        if np.allclose(seen, margin * per_100):
            of = "density"
        elif np.allclose(seen, margin):
            total, of = total - np.log(per_100), "density"
    coords = {dim: densities[dim] for dim in ("chain", "draw")}
    group = xr.Dataset({"stints": (("chain", "draw", "stint"), total)}, coords, {"of": of})
    return {BY_STINT: group}
