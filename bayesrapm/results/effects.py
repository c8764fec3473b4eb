"""The coefficients of terms other than the players."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.players import names
from bayesrapm.errors import InputError
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.library import PAIR_JOIN, Group, Pairs
from bayesrapm.results.marginals import StudentT, summarise_draws
from bayesrapm.results.read import Result


def effects(
    idata: xr.DataTree, term: str, *, season: str | int | None = None, ci_prob: float = 0.9
) -> pd.DataFrame:
    """Summarise the coefficients of a term other than the players, highest first.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    term
        The name of one of the model's `terms`. It can also be "home_advantage",
        "covariate_effect", "scoring_level", "player_effect" or "form", if the model has those.
    season
        For a model over time, the season to show; by default the latest.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    DataFrame
        By label: mean, sd, lower, upper and p_positive. Pairs also have their players' `name`. A
        group's mean is measured from the league's average player, and by side if there are two.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM(terms=[br.Effect("team")]).fit(stints)
    >>> sorted(br.effects(idata, "team").index)
    ['Team 01', 'Team 02', 'Team 03', 'Team 04', 'Team 05', 'Team 06']
    """
    result = Result(idata)
    number, model = result.number(season), result.model
    offered = {
        name: model[name] for name in result.indexes[number].labels if name not in model.sides
    }
    if term in offered:
        return _table(result, number, offered[term], ci_prob)
    sides = {side: offered[name] for side in model.sides if (name := f"{term}_{side}") in offered}
    if not sides and term in model and isinstance(model[term], Pairs):
        raise InputError(f"No pair reached the min_possessions of {term}, so it has no effects.")
    if not sides:
        raise InputError(
            f"This fit has no effects named {term!r}. It has {', '.join(offered) or 'none'}."
        )
    return pd.concat(
        {s: _table(result, number, t, ci_prob) for s, t in sides.items()}, names=["side"]
    )


def term_names(result: Result) -> list[str]:
    """The terms that the user added, and that have coefficients in the latest season."""
    added = [
        term
        for term in result.structure["terms"]
        if term["kind"] in ("effect", "pairs", "group", "own")
    ]
    return [term["name"] for term in added if term["name"] in result.indexes[-1]]


def _table(result: Result, number: int, term: Term, ci_prob: float) -> pd.DataFrame:
    season = result.season(number)
    labels, own = season.index.labels[term.name], season.index.span(term.name)
    mix = np.zeros(len(labels))
    if isinstance(term, Group):
        mix = term.mix(season.records).reindex(labels, fill_value=0).to_numpy()
    if season.posterior:
        mean, covariance = (
            season.mean[own],
            season.covariance(season.picking(season.index.of(term.name))),
        )
        variance = np.diag(covariance) - 2 * covariance @ mix + mix @ covariance @ mix
        columns = StudentT(mean - mix @ mean, variance.clip(1e-300), season.df).summary(ci_prob)
    else:
        draws = season.draws[:, own]
        columns = summarise_draws(draws - (draws @ mix)[:, None], ci_prob)
    table = pd.DataFrame(columns, labels.rename("label"))
    if isinstance(term, Pairs):
        ids = season.records.latest_roster.index
        named = dict(zip(ids.astype(str), names(result.players, ids), strict=True))
        pairs = [[named.get(p, p) for p in label.split(PAIR_JOIN)] for label in labels]
        table.insert(0, "name", list(map(PAIR_JOIN.join, pairs)))
    return table.sort_values("mean", ascending=False, kind="stable")
