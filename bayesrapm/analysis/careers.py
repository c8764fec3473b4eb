"""Questions about time: careers, improvement, aging and next season."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import StudentT, summarise_draws
from bayesrapm.analysis.projection import project, project_ratings, records_for
from bayesrapm.analysis.ratings import as_series, season_table, side_columns
from bayesrapm.data.calendar import LONGEST_GAP
from bayesrapm.data.players import Player, Players, find, names
from bayesrapm.errors import InputError
from bayesrapm.exact.kalman import run_filter, variance_of_sum
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.model.index import CoefficientIndex, locate
from bayesrapm.model.state_space import Period, StateSpace
from bayesrapm.model.terms.standard import EFFECTS, HOME
from bayesrapm.model.transition import Values
from bayesrapm.results.fit import Season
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
    result = over_time(idata, "career")
    player_id = _identify(result, player)
    rows = {
        label: season_table(result, number, ci_prob).loc[[player_id]]
        for number, (label, roster) in enumerate(
            zip(result.labels, result.rosters.values(), strict=True)
        )
        if player_id in roster.index
    }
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
    result = over_time(idata, "improvement")
    if not result.model.joint:
        raise InputError("improvement needs the covariance between seasons. Fit RandomWalkRAPM.")
    player_id = _identify(result, player)
    rosters = zip(result.labels, result.rosters.values(), strict=True)
    played = [label for label, roster in rosters if player_id in roster.index]
    for season in (start, end):
        if season is not None and str(season) not in played:
            raise InputError(f"{player} has no rating in {season}, only in {', '.join(played)}.")
    last = len(played) - 1 if end is None else played.index(str(end))
    first = last - 1 if start is None else played.index(str(start))
    if not 0 <= first < last:
        raise InputError(f"improvement needs an earlier and a later season of {', '.join(played)}.")
    ids, numbers = pd.Index([player_id]), [result.number(played[n]) for n in (first, last)]
    if not result.has_draws and result.closed_form(numbers[0]):
        return as_series(rating_change(result, ids, *numbers).summary(ci_prob))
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
    result = over_time(idata, "aging_curve")
    forward, ages = result.model.forward, np.atleast_1d(ages).tolist()
    if "age" not in forward.traits.names:
        raise InputError("This fit has no aging. It needs a players table with birth_date.")
    raw = np.column_stack([trait.at_age(np.array(ages, float)) for trait in forward.traits.each])
    traits = forward.traits.standardise(raw)
    features = np.sum([forward.arrange(side, "drift", traits) for side in forward.sides], axis=0)
    effects = project(result, CoefficientIndex({EFFECTS: forward.labels}), result.latest.records)
    variance = np.einsum("ai,ij,aj->a", features, effects.covariance, features)
    change = StudentT(features @ effects.mean, variance, result.latest.df)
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
    result = over_time(idata, "projection")
    ids = result.rosters[result.years[-1]].index.append(result.yet_to_play.index)
    if players is not None:
        everyone = result.stints.player_ids.union(result.players.index)
        ids = everyone[find(result.players, everyone, players)]

    def season(ahead: int) -> pd.DataFrame:
        moments = project_ratings(result, ids, records_for(result, result.years[-1] + ahead))
        sides = {
            side: StudentT(*each, result.latest.df).summary(ci_prob)
            for side, each in moments.items()
        }
        return pd.DataFrame({"name": names(result.players, ids)} | side_columns(sides), ids)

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
    return (
        pd.concat(tables, names=["ahead"]).swaplevel().loc[best.index] if np.ndim(ahead) else best
    )


def require_horizon(ahead: object, least: int) -> None:
    if ahead not in range(least, LONGEST_GAP + 1):
        raise InputError(
            f"ahead must be at least {least}, in whole seasons up to {LONGEST_GAP}; got {ahead!r}."
        )


def over_time(idata: xr.DataTree, question: str) -> Result:
    result = Result(idata)
    if not result.model.over_time:
        raise InputError(f"{question} needs a model over time: NailRAPM or RandomWalkRAPM.")
    return result


def _identify(result: Result, player: Player) -> Player:
    ids = result.stints.player_ids
    return ids[find(result.players, ids, [player])[0]]


# MERGED: The closed form of a change between seasons.
# MERGED:
# MERGED: A result holds each season's posterior, but not the covariance between them. That comes fr
# MERGED: filtering its stints again.
# Where nothing drifts a change has no variance, and rounding could make that negative.
_LEAST_VARIANCE = 1e-18


def rating_change(result: Result, player: pd.Index, start: int, end: int) -> StudentT:
    """One player's whole rating in the season numbered `end`, less that in `start`."""
    mean, weights = np.zeros(1), {}
    with one_thread_pool():
        space, scales = _as_fitted(result)
        for number, sign in ((start, -1), (end, 1)):
            period, season = space.periods[number], result.season(number)
            mean += sign * _rating_row(result, player, season) @ season.mean
            weights[space.step_number(period.year)] = sign * _rating_row(result, player, period)
        variance = result.latest.noise_variance * variance_of_sum(
            run_filter(space, scales), weights
        )
    return StudentT(mean, np.array([max(variance, _LEAST_VARIANCE)]), result.latest.df)


def _rating_row(result: Result, player: pd.Index, season: Period | Season) -> np.ndarray:
    rows = result.model.rating_rows(season.index, season.records)["rating"]
    return rows[locate(season.index.labels[result.model.sides[0]], player)].toarray()[0]


def _as_fitted(result: Result) -> tuple[StateSpace, Values]:
    model, structure = result.model, result.structure
    periods = [result.period(number) for number in range(len(structure["seasons"]))]
    space = StateSpace.of(model, periods)
    # This is 1, except that format 1 saved its variances already multiplied by the factor.
    undo = structure["variance_factor"] * space.noise**2 / result.latest.noise_variance
    if np.isclose(undo, 1, rtol=1e-9):
        return space, structure["scales"]
    players = [
        term.changed(
            **{
                name: variance._replace(base=undo * variance.base)
                for name in ("entry_variance", "drift_variance")
                if (variance := getattr(term, name))
            }
        )
        for term in model.players
    ]
    home = f"{HOME}_drift_sd"
    scales = structure["scales"] | {home: structure["scales"][home] * undo**0.5}
    return StateSpace.of(model.replacing(players), periods), scales
