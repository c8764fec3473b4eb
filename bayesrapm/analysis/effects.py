"""What a fit found besides its ratings: other terms' coefficients, and its settings in words."""

from datetime import datetime

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import StudentT, summarise_draws
from bayesrapm.errors import InputError
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.context import HOME
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import Result

MOMENT = "%Y-%m-%d %H:%M %Z"
_SCALES = ("_sd", "_ratio", "process_variance", "persistence")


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
    result = read_result(idata)
    number, model = result.number(season), result.model
    terms = result.seasons[number].index.labels
    offered = {name: model[name] for name in terms if name not in model.facets}
    if term in offered:
        return _table(result, number, offered[term], ci_prob)
    facets = [facet for facet in model.facets if f"{term}_{facet}" in offered]
    if not facets and term in model and model[term].why_empty:
        raise InputError(model[term].why_empty.format(term))
    if not facets:
        raise InputError(
            f"This fit has no effects named {term!r}. It has {', '.join(offered) or 'none'}."
        )
    tables = {f: _table(result, number, offered[f"{term}_{f}"], ci_prob) for f in facets}
    return pd.concat(tables, names=["side"])


def term_names(result: Result) -> list[str]:
    """The terms that the user added, and that have coefficients in the latest season."""
    added = result.model.terms[len(result.model.facets) :]
    return [t.name for t in added if not t.has_fixed_prior and t.name in result.seasons[-1].index]


def _table(result: Result, number: int, term: Term, ci_prob: float) -> pd.DataFrame:
    season, context = result.seasons[number], result.context(number)
    labels, own = season.index.labels[term.name], season.index.of(term.name)
    mix = term.effect_baseline(labels, context)
    if posterior := season.closed_form:
        mean, covariance = posterior.mean[own], posterior.covariance(season.index.select(own))
        variance = np.diag(covariance) - 2 * covariance @ mix + mix @ covariance @ mix
        columns = StudentT(mean - mix @ mean, variance.clip(1e-300), posterior.df).summary(ci_prob)
    else:
        draws = result.draws(number).values[:, own]
        columns = summarise_draws(draws - (draws @ mix)[:, None], ci_prob)
    table = pd.DataFrame(columns, labels.rename("label"))
    if (shown := term.label_names(labels, context)) is not None:
        table.insert(0, "name", shown)
    return table.sort_values("mean", ascending=False, kind="stable")


def describe(idata: xr.DataTree) -> dict[str, str]:
    """What was fitted to what, and the settings that the fit arrived at."""
    result, attrs = read_result(idata), idata.attrs
    stints, season = result.stints, result.seasons[-1]
    games = f"{len(stints.games):,} games, " if stints.has_games else ""
    counts = f"{len(stints):,} stints, {games}{len(stints.player_ids):,} players"
    lines = {
        "Model": f"{attrs['model']} on the {attrs['engine']} engine",
        "Data": f"{result.span}, {counts}" if result.span else counts,
    }
    if "penalty" in attrs:
        method = ""
        if "validation" in idata:
            decisive = idata["validation"].attrs["decisive"]
            method = " by validation" if decisive else " by evidence"
        lines["Penalty"] = (
            f"{_format_numbers(attrs['penalty'], '.3g')}{method} "
            f"({_format_numbers(attrs['raw_penalty'], ',.0f')} on raw possessions; "
            f"prior sd {_format_numbers(attrs['prior_sd'], '.2f')})"
        )
    if scales := [
        f"{name.replace('_', ' ')} {_format_numbers(attrs[name], '.2f')}"
        for name in map(str, attrs)
        if name.endswith(_SCALES) and name != "prior_sd"
    ]:
        lines["Scales"] = ", ".join(scales)
    for place in season.index.of(HOME):
        lines["Home advantage"] = f"{result.posterior().mean[place]:.2f}"
    if "max_r_hat" in (stats := idata["sample_stats"].attrs if "sample_stats" in idata else {}):
        lines["Sampler"] = (
            f"R-hat up to {stats['max_r_hat']:.3f}, bulk ESS from {stats['min_ess_bulk']:,.0f}, "
            f"{stats['divergences']} divergences"
        )
    when = f", in {season.label}" if len(result.labels) > 1 else ""
    lines["Ratings"] = result.model.target.name + when
    return lines


def provenance(result: Result) -> dict[str, str]:
    """Where the stints came from, what was left out of them, and when they were fitted."""
    stints, groups = result.stints, result.groups
    causes = [f"{rows:,} for {cause}" for cause, rows in stints.left_out.items() if rows]
    lines = {
        "Files read": ", ".join(stints.sources) or "None: the stints were not read from a file",
        "Rows left out": "; ".join(causes) or "None",
    }
    if "sources" not in groups["stints"].attrs:
        lines = dict.fromkeys(lines, "Not recorded by the release that made this fit")
    if "date" in stints.games:
        dates = stints.games["date"]
        lines["Games used"] = f"{dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}"
    if fitted := groups["constant_data"].attrs.get("created_at"):
        lines["Fitted"] = format(datetime.fromisoformat(fitted), MOMENT)
    return lines


def _format_numbers(values: float | np.ndarray, spec: str) -> str:
    """One number, or offense's and defense's."""
    return " / ".join(format(value, spec) for value in np.atleast_1d(values))
