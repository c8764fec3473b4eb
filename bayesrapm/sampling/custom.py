"""The PyMC side of models that authors write or sample themselves."""

import weakref
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.distributions.distribution import support_point
from pymc.distributions.moments.means import mean
from pymc.exceptions import UndefinedMomentException
from pytensor.graph import ancestors, graph_replace

from bayesrapm import code_registry
from bayesrapm.data.cells import locate
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, SamplingWarning, warn
from bayesrapm.model.seasons import PlayerContext
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.terms.players import Ratings
from bayesrapm.model.transition import Values
from bayesrapm.sampling.builder import Builder
from bayesrapm.sampling.graphs import Tensor, data
from bayesrapm.sampling.variables import SamplerSpec, fitted_rows, player_table, states, term_states

_MARK, _DIGEST_BYTES = "stints_digest", 32
# How often an author's prior is drawn from, to find its mean and variance.
_DRAWS = 2000


def mark(model: pm.Model, stints: Stints, estimator: object) -> None:
    """Leave the stints' digest and a token for the estimator where a trace will carry them.

    `as_result` needs the estimator, so it is kept for as long as the model or the stints are.
    """
    model.bayesrapm_estimator = estimator
    weakref.finalize(stints, lambda kept: None, estimator)
    carried = bytes.fromhex(stints.digest + code_registry.register(estimator))
    with model:
        pm.Data(_MARK, np.frombuffer(carried, np.uint8).astype(int))


def read_mark(trace: xr.DataTree) -> tuple[str | None, object]:
    """The digest that a trace carries, and its estimator if this process has it."""
    if "constant_data" not in trace.children or _MARK not in trace["constant_data"]:
        return None, None
    carried = trace["constant_data"][_MARK].to_numpy().astype(np.uint8).tobytes()
    return carried[:_DIGEST_BYTES].hex(), code_registry.recall(carried[_DIGEST_BYTES:].hex())


def observe_ratings(space: StateSpace, ratings: tuple[Tensor, ...], spec: SamplerSpec) -> pm.Model:
    """Add all of a model but its players to the current one, whose `ratings` take their place."""
    players = len(space.seasons[0].stints.player_ids)
    shapes = [tuple(pt.as_tensor(rating).shape.eval(mode="FAST_COMPILE")) for rating in ratings]
    if len(ratings) != len(space.model.facets) or set(shapes) != {(players,)}:
        raise InputError(
            f"Give one vector of {players} ratings, or two for offense and defense, "
            f"in the order of stints.player_ids; got shapes {[list(map(int, s)) for s in shapes]}."
        )
    builder = Builder(space, lambda: space.model.values, spec)
    builder.add_shared()
    builder.values.add(builder.rows(*space.model.facets), pt.concatenate(ratings))
    builder.finish(name_ratings=False)
    return pm.modelcontext(None)


def given_or_current(model: Any) -> pm.Model | None:
    return model if isinstance(model, pm.Model) else pm.Model.get_context(error_if_none=False)


def observations(trace: xr.DataTree, model: pm.Model | None) -> dict[str, np.ndarray]:
    """The data of each observed variable."""
    if "observed_data" in trace.children:
        return {str(name): each.to_numpy() for name, each in trace["observed_data"].items()}
    return pm.backends.arviz.find_observations(model) if model else {}


def means_at(draws: xr.Dataset, model: pm.Model, names: Iterable[str]) -> dict[str, np.ndarray]:
    """The means of these observed variables, with a row for each of one chain's `draws`.

    A variable is left out if its mean cannot be worked out.
    """
    means = {}
    for name in names:
        # The graph is the author's, and a model that sampled must still give a result.
        with suppress(Exception):
            means[name] = _mean_at(draws, model, model[name])
    return means


def _mean_at(draws: xr.Dataset, model: pm.Model, variable: Tensor) -> np.ndarray:
    try:
        centre = mean(variable)
    except (NotImplementedError, UndefinedMomentException):
        if variable.dtype.startswith("int"):  # its support point is rounded
            raise
        centre = support_point(variable)
    # A Deterministic is read from the trace only if that lacks what it was made of.
    known = [each for each in model.free_RVs if each.name in draws]
    if len(known) < len(model.free_RVs):
        known += [each for each in model.deterministics if each.name in draws]
    reached = set(ancestors([centre], blockers=known))
    inputs = {each: each.type(name=each.name) for each in known if each in reached}
    if (reached - set(inputs)) & set(model.basic_RVs):
        raise ValueError("The trace lacks part of the mean.")
    function = pm.pytensorf.compile(
        list(inputs.values()), graph_replace(centre, inputs), mode="FAST_COMPILE",
        on_unused_input="ignore", allow_input_downcast=True,
    )  # fmt: skip
    values = zip(*(draws[each.name].to_numpy() for each in inputs), strict=True)
    centres = np.array([function(*each).ravel() for each in values])
    if (centres == centres[0]).all():
        raise ValueError("A support point that ignores the draws is no mean.")
    return centres


def log_likelihoods(trace: xr.DataTree, model: pm.Model | None) -> xr.Dataset | None:
    """The trace's pointwise log likelihood, computed from the model if need be."""
    if "log_likelihood" in trace.children:
        return trace["log_likelihood"].to_dataset()
    if model is None or not model.observed_RVs:
        return None
    return pm.compute_log_likelihood(
        trace, model=model, extend_inferencedata=False, progressbar=False
    )


def with_own_prior(
    space: StateSpace, scales: Values, spec: SamplerSpec, posterior: xr.Dataset
) -> list[Ratings]:
    """The players' terms, with the mean and variance that an author's prior gives unseen rows.

    The prior is built again with rows for next season and for players yet to play. Its shared
    variables take their posterior draws, and those with an entry for each row are drawn afresh.
    """
    fitted, context = fitted_rows(space), space.seasons[-1].context
    variance = np.concatenate([step.transition.variance(scales) for step in space.steps])
    table = term_states(states(space).assign(variance=variance), space.model.facets)
    known = table.assign(stage=np.where(table["elapsed"] > 0, "drift", "entry"), future=False)
    future = _future_rows(space, scales, context)
    rows = pd.concat([known, future], ignore_index=True)
    sd = np.sqrt(rows["variance"].to_numpy())
    ids = pd.Index(future["label"].tolist(), dtype=fitted["player_id"].dtype)
    added = player_table(context.players, ids, future["term"].to_numpy(), space.seasons[-1].label)

    draws = np.full((_DRAWS, len(rows)), np.nan)
    draws[:, : len(known)] = _draw(spec, sd[: len(known)], fitted, posterior, len(known))
    try:
        everyone = pd.concat([fitted, added], ignore_index=True)
        again = _draw(spec, sd, everyone, posterior, len(known))
        # A prior that centres a column has centred it on other rows this time.
        again += np.mean(draws[:, : len(known)] - again[:, : len(known)])
        draws[:, len(known) :] = again[:, len(known) :]
    except Exception as error:  # the author's code, on rows that it was not written for
        warn(
            f"deviation failed on the players that the fit has not seen ({error!r}). They get the "
            "average prior of those that it has.",
            SamplingWarning,
        )
    centre = draws.mean(0)
    rows = rows.assign(mean=centre, spread=draws.var(0), fourth=((draws - centre) ** 4).mean(0))
    rows = rows[np.isfinite(rows["mean"]) & (rows["variance"] > 0)]
    return [_set_moments(term, rows[rows["term"] == term.name]) for term in space.model.players]


def _future_rows(space: StateSpace, scales: Values, context: PlayerContext) -> pd.DataFrame:
    """Next season's entry for everyone else in the players table, and its drift for those seen."""
    first, *later = (roster.index for roster in context.rosters.values())
    seen = first.append(later).unique()
    unseen = context.players.index[locate(seen, context.players.index) < 0]
    ahead, tables = context.at(context.year + space.model.over_time), []
    for term in space.model.players:
        stages = [("entry", unseen, term.entry)]
        if space.model.over_time:
            stages.append(("drift", seen, term.drift))
        for stage, ids, transition in stages:
            columns = {"term": term.name, "label": ids.tolist(), "stage": stage, "future": True}
            variance = transition(ids, ahead).variance(scales)
            tables.append(pd.DataFrame(columns | {"variance": variance}))
    return pd.concat(tables)


def _draw(
    spec: SamplerSpec, sd: np.ndarray, players: pd.DataFrame, posterior: xr.Dataset, fitted: int
) -> np.ndarray:
    """Draws from the prior. A variable with no axis of length `fitted` follows its posterior."""
    with pm.Model(model=None) as model:
        deviations = spec.deviations(data(sd), players)
    shared, values = [], []
    for rv in model.free_RVs:
        drawn = posterior[rv.name].to_numpy()
        if fitted not in drawn.shape[2:]:
            drawn = drawn.reshape(-1, *drawn.shape[2:])
            drawn = drawn[np.linspace(0, len(drawn) - 1, _DRAWS).astype(int)]
            # It may have grown, as by a group that only unseen players are in.
            if drawn.shape[1:] != tuple(rv.shape.eval(mode="FAST_COMPILE")):
                drawn, known = pm.draw(rv, _DRAWS, random_seed=0, mode="FAST_COMPILE"), drawn
                drawn[tuple(map(slice, known.shape))] = known
            shared.append(rv)
            values.append(drawn)
    draw = pm.pytensorf.compile(
        shared, deviations, random_seed=0, mode="FAST_COMPILE", on_unused_input="ignore"
    )
    return np.array([draw(*(each[number] for each in values)) for number in range(_DRAWS)])


def _set_moments(term: Ratings, rows: pd.DataFrame) -> Ratings:
    """Give each future row the mean and variance of its draws, and anyone else their average."""
    columns, otherwise = dict(term.given), {}
    for stage, alike in rows.groupby("stage"):
        ratio = alike["spread"] / alike["variance"]
        mean = _denoise(alike["mean"], alike["spread"] / _DRAWS)
        factor = _denoise(ratio, (alike["fourth"] / alike["variance"] ** 2 - ratio**2) / _DRAWS)
        otherwise[f"{stage}_mean"] = float(mean.mean())
        between_players = mean.var(ddof=0) / alike["variance"].mean()
        otherwise[f"{stage}_factor"] = float(factor.mean() + between_players)
        ids = alike["label"].astype(str)
        for name, values in {f"{stage}_mean": mean, f"{stage}_factor": factor}.items():
            own = values.set_axis(ids)[alike["future"].to_numpy(bool)]
            if name in columns:  # a prior mean that was given is added to the prior's own
                own = own.reindex(own.index.union(columns[name].index), fill_value=otherwise[name])
                own = own.add(columns[name], fill_value=0)
            columns[name] = own
    return term.copy_with(given=pd.DataFrame(columns), otherwise=otherwise)


def _denoise(estimates: pd.Series, error: pd.Series) -> pd.Series:
    """Estimates shrunk toward their mean by the share of their spread that is Monte Carlo error."""
    real = max(estimates.var(ddof=0) - 1.5 * error.mean(), 0)
    return estimates.mean() + (estimates - estimates.mean()) * real / (real + error + 1e-300)
