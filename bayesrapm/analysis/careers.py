"""Questions about time: careers, improvement, aging and next season."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesrapm.analysis.marginals import StudentT, marginals, summarise_draws
from bayesrapm.analysis.projection import project, projected_marginals
from bayesrapm.analysis.ratings import as_series, rating_table, season_table
from bayesrapm.data.games import LONGEST_GAP
from bayesrapm.data.names import Player, Players, find_players
from bayesrapm.errors import InputError
from bayesrapm.exact.kalman import run_filter, variance_of_sum
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.terms.context import HOME
from bayesrapm.model.terms.players import EFFECTS
from bayesrapm.model.transition import Values
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import Result


def career(idata: xr.DataTree, player: Player, *, ci_prob: float = 0.9) -> pd.DataFrame:
    """Follow one player's rating from season to season.

    The random walk's `mean` uses every season, later ones too. Its `filtered_mean`, like NAIL's
    `mean`, uses only the seasons up to that one.

    Parameters
    ----------
    idata
        A result of `NailRAPM` or `RandomWalkRAPM`.
    player
        An id or a name.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    DataFrame
        A row for each season played, with the columns of `ratings`.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> idata = br.RandomWalkRAPM().fit(stints, draws=0)
    >>> first, second = (br.ratings(idata, season=season) for season in stints.seasons)
    >>> veteran = first.index.intersection(second.index)[0]
    >>> br.career(idata, veteran).index.tolist()
    ['2000-01', '2001-02']
    """
    result = require_over_time(read_result(idata), "career")
    player_id = _identify(result, player)
    played = _seasons_played(result, player_id)
    rows = {label: season_table(result, n, ci_prob).loc[[player_id]] for label, n in played.items()}
    return pd.concat(rows, names=["season"]).droplevel("player_id")


def improvement(
    idata: xr.DataTree,
    player: Player,
    start: str | int | None = None,
    end: str | int | None = None,
    *,
    ci_prob: float = 0.9,
) -> pd.Series:
    """Estimate how much a player's rating changed between two seasons.

    Parameters
    ----------
    idata
        A result of `RandomWalkRAPM`. Its draws are used if it has any. With `draws=0` the answer
        is exact, but slower, because the seasons are filtered again.
    player
        An id or a name.
    start, end
        Two seasons that the player played. By default `end` is the player's latest, and `start`
        the one played before `end`.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    Series
        mean, sd, lower, upper, and p_positive, which is the probability of having improved.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> idata = br.RandomWalkRAPM().fit(stints, random_seed=1)
    >>> first, second = (br.ratings(idata, season=season) for season in stints.seasons)
    >>> veteran = first.index.intersection(second.index)[0]
    >>> change = br.improvement(idata, veteran, "2000-01", "2001-02")
    >>> print(change["lower"] < (second["mean"] - first["mean"])[veteran] < change["upper"])
    True
    """
    result = require_over_time(read_result(idata), "improvement")
    if not result.model.joint:
        raise InputError("improvement needs the covariance between seasons. Fit RandomWalkRAPM.")
    player_id = _identify(result, player)
    played = list(_seasons_played(result, player_id))
    for season in (start, end):
        if season is not None and str(season) not in played:
            raise InputError(f"{player} has no rating in {season}, only in {', '.join(played)}.")
    last = len(played) - 1 if end is None else played.index(str(end))
    first = last - 1 if start is None else played.index(str(start))
    if not 0 <= first < last:
        raise InputError(f"improvement needs an earlier and a later season of {', '.join(played)}.")
    ids, numbers = pd.Index([player_id]), [result.number(played[n]) for n in (first, last)]
    if not result.has_draws and result.seasons[numbers[0]].closed_form:
        return as_series(_rating_change(result, ids, *numbers).summary(ci_prob))
    before, after = (result.term_draws(number, "rating", ids) for number in numbers)
    return as_series(summarise_draws(after - before, ci_prob))


def aging_curve(
    idata: xr.DataTree, ages: float | Sequence[float] = range(19, 39), *, ci_prob: float = 0.9
) -> pd.DataFrame:
    """Estimate how an otherwise average player's rating changes over the next year, by age.

    Parameters
    ----------
    idata
        A result of `NailRAPM` or `RandomWalkRAPM`, whose players table had `birth_date`.
    ages
        One age or several, in years.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    DataFrame
        By age: mean, sd, lower and upper. NAIL takes the effects of age as known, so its sd is 0.

    Examples
    --------
    >>> stints = br.simulate(teams=12, games=60, seasons=5, roster=10, random_seed=1).stints
    >>> curve = br.aging_curve(br.RandomWalkRAPM().fit(stints, draws=0), ages=[21, 34])
    >>> print(curve.loc[21, "mean"] > curve.loc[34, "mean"])
    True
    """
    result = require_over_time(read_result(idata), "aging_curve")
    forward, ages = result.model.forward, np.atleast_1d(ages).tolist()
    if not any(trait.name == "age" for trait in forward.traits):
        raise InputError("This fit has no aging. It needs a players table with birth_date.")
    traits = {t.name: t.standardise(t.at_age(np.array(ages, float))) for t in forward.traits}
    features = sum(forward.arrange(facet, "drift", len(ages), traits) for facet in forward.facets)
    effects = project(result, CoefficientIndex({EFFECTS: forward.labels}), result.context(-1))
    change = marginals(effects, sparse.csr_array(features))
    return pd.DataFrame(change.interval(ci_prob), pd.Index(ages, name="age"))


def projection(
    idata: xr.DataTree,
    players: Players | None = None,
    *,
    ahead: int | Sequence[int] = 1,
    ci_prob: float = 0.9,
) -> pd.DataFrame:
    """Project players' ratings into seasons to come, best first.

    Parameters
    ----------
    idata
        A result of `NailRAPM` or `RandomWalkRAPM`.
    players
        Ids or names; by default those whom `ratings` lists. You can name anyone who played
        earlier, and anyone in the players table.
    ahead
        How many seasons after the latest. Give a list for several.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    DataFrame
        By player_id, and with a list also by `ahead`: name, mean, sd, lower, upper and p_positive.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> idata = br.RandomWalkRAPM(persistence=1).fit(stints, draws=0)
    >>> best = br.ratings(idata).index[0]
    >>> path = br.projection(idata, best, ahead=[1, 2, 3]).loc[best]
    >>> path.index.tolist(), path["sd"].is_monotonic_increasing
    ([1, 2, 3], True)
    """
    result = require_over_time(read_result(idata), "projection")
    ids = result.rosters[result.years[-1]].index.append(result.yet_to_play.index)
    if players is not None:
        everyone = result.stints.player_ids.union(result.players.index)
        ids = everyone[find_players(result.players, everyone, players)]

    def season(ahead: int) -> pd.DataFrame:
        facets = projected_marginals(result, ids, result.context_in(result.years[-1] + ahead))
        return rating_table(result, pd.DataFrame(index=ids), facets, ci_prob)

    return by_horizon(season, ahead, least=1)


def by_horizon(
    season: Callable[[int], pd.DataFrame], ahead: int | Sequence[int], least: int
) -> pd.DataFrame:
    """A table of players for each horizon, with the best at the first horizon first."""
    horizons = list(dict.fromkeys(np.atleast_1d(ahead).tolist()))
    for horizon in horizons or [ahead]:
        require_horizon(horizon, least)
    tables = {horizon: season(horizon) for horizon in horizons}
    best = tables[horizons[0]].sort_values("mean", ascending=False, kind="stable")
    if not np.ndim(ahead):
        return best
    return pd.concat(tables, names=["ahead"]).swaplevel().loc[best.index]


def require_horizon(ahead: object, least: int) -> None:
    if ahead not in range(least, LONGEST_GAP + 1):
        raise InputError(
            f"ahead must be at least {least}, in whole seasons up to {LONGEST_GAP}; got {ahead!r}."
        )


def require_over_time(result: Result, question: str) -> Result:
    if not result.model.over_time:
        raise InputError(f"{question} needs a model over time: NailRAPM or RandomWalkRAPM.")
    return result


def _seasons_played(result: Result, player_id: Player) -> dict[str, int]:
    """The number of each season that the player has a rating in, by its label."""
    numbered = enumerate(result.seasons)
    return {each.label: n for n, each in numbered if player_id in result.rosters[each.year].index}


def _identify(result: Result, player: Player) -> Player:
    ids = result.stints.player_ids
    return ids[find_players(result.players, ids, [player])[0]]


def _rating_change(result: Result, player: pd.Index, start: int, end: int) -> StudentT:
    """One player's whole rating in the season numbered `end`, less that in `start`.

    A result lacks the covariance between seasons, so its stints are filtered again.
    """
    latest, mean, weights = result.posterior(), np.zeros(1), {}
    with one_thread_pool():
        space, scales = _as_fitted(result)
        for number, sign in ((start, -1), (end, 1)):
            posterior = result.posterior(number)
            rows = result.model.rating_rows(posterior.index, result.context(number), player)
            row = sign * rows["rating"].toarray()[0]
            mean += row @ posterior.mean
            weights[space.step_number(result.years[number])] = row
        variance = latest.noise_variance * variance_of_sum(run_filter(space, scales), weights)
    # Where nothing drifts a change has no variance, and rounding could make that negative.
    return StudentT(mean, np.array([max(variance, 1e-18)]), latest.df)


def _as_fitted(result: Result) -> tuple[StateSpace, Values]:
    """The state space and the scales from which the result came."""
    seasons = [result.season_data(number) for number in range(len(result.seasons))]
    space = StateSpace.of(result.model, seasons)
    # This is 1, except that format 1 saved its variances already multiplied by the factor.
    undo = result.variance_factor * space.noise**2 / result.posterior().noise_variance
    if np.isclose(undo, 1, rtol=1e-9):
        return space, result.scales
    players = []
    for term in result.model.players:
        assert term.drift_variance
        entry, drift = ((*v[:2], undo * v[2]) for v in (term.entry_variance, term.drift_variance))
        players.append(term.copy_with(entry_variance=entry, drift_variance=drift))
    home = f"{HOME}_drift_sd"
    scales = {**result.scales, home: result.scales[home] * undo**0.5}
    return StateSpace.of(result.model.replace_terms(players), seasons), scales
