"""What an author's prior on ratings says of players and seasons that the fit has not seen.

The prior is built again with those rows added. Its shared variables take their posterior draws, and
the variables that have an entry for each row are drawn afresh.
"""

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from bayesrapm.errors import SamplingWarning, warn
from bayesrapm.model.index import locate
from bayesrapm.model.roster import Records
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.terms.standard import Ratings
from bayesrapm.model.transition import Values
from bayesrapm.sampling.graphs import data
from bayesrapm.sampling.states import of_terms, rated_rows, states
from bayesrapm.sampling.variables import Choices, player_table

_DRAWS = 2000


def with_own_prior(
    space: StateSpace, scales: Values, choices: Choices, posterior: xr.Dataset
) -> list[Ratings]:
    """The players' terms, given the mean and variance that the prior has for each future row."""
    fitted, records = rated_rows(space), space.periods[-1].records
    table = states(space).assign(
        variance=np.concatenate([s.motion.variance(scales) for s in space.steps])
    )
    table = of_terms(table, space.model.sides)
    known = table.assign(stage=np.where(table["elapsed"] > 0, "drift", "entry"), future=False)
    future = _future_rows(space, scales, records)
    rows = pd.concat([known, future], ignore_index=True)
    sd = np.sqrt(rows["variance"].to_numpy())
    ids = pd.Index(future["label"].tolist(), dtype=fitted["player_id"].dtype)
    added = player_table(records.players, ids, future["term"].to_numpy(), space.periods[-1].label)

    draws = np.full((_DRAWS, len(rows)), np.nan)
    draws[:, : len(known)] = _draw(choices, sd[: len(known)], fitted, posterior, len(known))
    try:
        again = _draw(
            choices, sd, pd.concat([fitted, added], ignore_index=True), posterior, len(known)
        )
        # A prior that centres a column has centred it on other rows this time.
        again += np.mean(draws[:, : len(known)] - again[:, : len(known)])
        draws[:, len(known) :] = again[:, len(known) :]
    except Exception as error:  # the author's code, on rows that it was not written for
        warn(
            f"deviation failed on the players that the fit has not seen ({error!r}). They get the "
            "average prior of those that it has.",
            SamplingWarning,
        )
    rows = rows.assign(
        mean=draws.mean(0), spread=draws.var(0), fourth=((draws - draws.mean(0)) ** 4).mean(0)
    )
    rows = rows[np.isfinite(rows["mean"]) & (rows["variance"] > 0)]
    return [_given(term, rows[rows["term"] == term.name]) for term in space.model.players]


def _future_rows(space: StateSpace, scales: Values, records: Records) -> pd.DataFrame:
    """Next season's entry for everyone else in the players table, and its drift for those seen."""
    first, *later = (roster.index for roster in records.rosters.values())
    seen = first.append(later).unique()
    unseen = records.players.index[locate(seen, records.players.index) < 0]
    ahead, tables = records.at(records.year + space.model.over_time), []
    for term in space.model.players:
        stages = [("entry", unseen, term.entry), ("drift", seen, term.drift)]
        for stage, ids, motion in stages[: 1 + space.model.over_time]:
            columns = {"term": term.name, "label": ids.tolist(), "stage": stage, "future": True}
            tables.append(pd.DataFrame(columns | {"variance": motion(ids, ahead).variance(scales)}))
    return pd.concat(tables)


def _draw(
    choices: Choices, sd: np.ndarray, players: pd.DataFrame, posterior: xr.Dataset, fitted: int
) -> np.ndarray:
    with pm.Model(model=None) as model:
        deviations = choices.deviations(data(sd), players)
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


def _given(term: Ratings, rows: pd.DataFrame) -> Ratings:
    columns, otherwise = {name: term.given[name] for name in term.given}, {}
    for stage, alike in rows.groupby("stage"):
        ratio = alike["spread"] / alike["variance"]
        mean = _denoised(alike["mean"], alike["spread"] / _DRAWS)
        factor = _denoised(ratio, (alike["fourth"] / alike["variance"] ** 2 - ratio**2) / _DRAWS)
        otherwise[f"{stage}_mean"] = float(mean.mean())
        otherwise[f"{stage}_factor"] = float(
            factor.mean() + mean.var(ddof=0) / alike["variance"].mean()
        )
        ids = alike["label"].astype(str)
        for name, values in {f"{stage}_mean": mean, f"{stage}_factor": factor}.items():
            own = values.set_axis(ids)[alike["future"].to_numpy(bool)]
            if name in columns:  # a prior mean that was given is added to the prior's own
                own = own.reindex(own.index.union(columns[name].index), fill_value=otherwise[name])
                own = own.add(columns[name], fill_value=0)
            columns[name] = own
    return term.changed(given=pd.DataFrame(columns), otherwise=otherwise)


def _denoised(estimates: pd.Series, error: pd.Series) -> pd.Series:
    """Estimates shrunk toward their mean by the share of their spread that is Monte Carlo error."""
    real = max(estimates.var(ddof=0) - 1.5 * error.mean(), 0)
    return estimates.mean() + (estimates - estimates.mean()) * real / (real + error + 1e-300)
