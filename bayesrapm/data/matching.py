"""Matching two lists of games one to one. Both must spell teams, and count years, alike.

Each rule proposes pairs of a `row` of one list and a `place` in the other, best first.
"""

import numpy as np
import pandas as pd
from pandas.util import hash_array
from scipy import sparse

from bayesrapm.data.games import TEAMS, day_numbers, game_keys, game_years, has_teams, number_teams
from bayesrapm.data.stints import Stints

# Two records of one game have a likeness near 1, and two games of the same teams one near 0.1.
_SAME_GAME, _SAME_PLAYERS = 0.6, 0.25
# Fewer stints than this can agree by chance.
_FEWEST_STINTS = 3


def match_games(games: pd.DataFrame, known: pd.DataFrame, postponed: bool = True) -> np.ndarray:
    """Each game's position among the `known` ones, or -1.

    Games match by id if the lists use the same ids, then by teams and date, allowing a day for time
    zones, and then as a meeting that was `postponed`.
    """
    ours, theirs = _keys(games, known)
    places = np.full(len(games), -1)
    _accept(places, _pairs_by_id(ours, theirs))
    if ours["day"].isna().all() or theirs["day"].isna().all():
        return places
    meetings = _pairs(ours[ours["pair"] >= 0], theirs, "pair")
    near = meetings[meetings["gap"] <= 1]
    # Dates may differ only if the list covers the known games. A list of only the games that are
    # left may open with a rematch of last night's.
    overlap = theirs["day"].between(ours["day"].min(), ours["day"].max())
    covers = ours["day"].min() < theirs["day"].max() and (
        theirs["place"][overlap].isin([*near["place"], *places]).sum() > overlap.sum() / 2
    )
    if covers:
        _accept(places, _pairs_in_order(near))
    _accept(places, near[near["gap"] == 0])
    if covers:
        _accept(places, near)
    if covers and postponed:
        _accept(places, _postponed_pairs(meetings, theirs, places))
    return places


def match_stints(stints: Stints, known: Stints, years: np.ndarray) -> np.ndarray:
    """As `match_games`, but also by comparing stints. `years` are the seasons of `stints`."""
    ours, theirs = _keys(stints.games.assign(year=years), known.games)
    alike = _likeness(stints, known, theirs["year"].isin(years).to_numpy())
    places = np.full(len(ours), -1)
    by_id = _pairs(ours, theirs, "id").merge(alike, "left")
    same_day = ~(by_id["gap"] > 0)
    same_teams = (by_id["pair"] >= 0) & (by_id["pair"] == by_id["pair_known"]) & (by_id["gap"] == 0)
    needed = np.where(same_day, _SAME_PLAYERS, _SAME_GAME)
    _accept(places, by_id[same_teams | (by_id["likeness"] > needed)])
    same = alike[(alike["likeness"] > _SAME_GAME) & (alike["stints"] >= _FEWEST_STINTS)]
    same = _pairs(same.merge(ours), theirs, "place")
    _accept(places, same.sort_values(["likeness", "gap"], ascending=[False, True]))
    if not any(len(twice_in_a_day(each.games)) for each in (stints, known)):
        _accept(places, _pairs(ours[ours["pair"] >= 0], theirs, "pair").query("gap == 0"))
    return places


def twice_in_a_day(games: pd.DataFrame) -> pd.DataFrame:
    """The `date` and `team` of each game that is a team's second of the day."""
    if "date" not in games or not has_teams(games):
        return games[:0]
    sides = games.melt("date", list(TEAMS), value_name="team")[["date", "team"]].dropna()
    return sides[sides.duplicated()]


def _keys(games: pd.DataFrame, known: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What the rules compare, for each list. Years count only if the `games` have them."""
    both = pd.concat([each.reindex(columns=list(TEAMS)) for each in (games, known)])
    team, _ = number_teams(both)
    ours = _describe(games, team[: len(games)]).reset_index(names="row")
    theirs = _describe(known, team[len(games) :]).reset_index(names="place")
    return ours, theirs if "year" in games else theirs.assign(year=0)


def _describe(games: pd.DataFrame, team: np.ndarray) -> pd.DataFrame:
    """Each game's id, year, day, teams and pair of teams, with NaN or -1 for what is not known."""
    first, second = np.sort(team).T
    keys = {
        "id": game_keys(games.index),
        "year": game_years(games),
        "day": day_numbers(games["date"]) if "date" in games else np.nan,
        "home": team[:, 0],
        "away": team[:, 1],
        "pair": np.where(first < 0, -1, second * (second + 1) // 2 + first),
    }
    return pd.DataFrame(keys)


def _pairs(ours: pd.DataFrame, theirs: pd.DataFrame, key: str) -> pd.DataFrame:
    """The pairs of games in one season that agree on `key`, with the `gap` between their days."""
    pairs = ours.merge(theirs, on=[key, "year"], suffixes=("", "_known"))
    return pairs.assign(gap=(pairs["day"] - pairs["day_known"]).abs())


def _accept(places: np.ndarray, pairs: pd.DataFrame) -> None:
    """Take each pair in turn, unless one of its games is already matched."""
    pairs = pairs[(places[pairs["row"]] < 0) & ~pairs["place"].isin(places)]
    taken = set()
    for row, place in zip(pairs["row"].tolist(), pairs["place"].tolist(), strict=True):
        if places[row] < 0 and place not in taken:
            places[row] = place
            taken.add(place)


def _pairs_by_id(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """The pairs that share an id, if most of those are the same meeting."""
    pairs = _pairs(ours, theirs, "id")
    unnamed = (pairs["pair"] < 0) | (pairs["pair_known"] < 0)
    agree = unnamed | (pairs["pair"] == pairs["pair_known"])
    # Any list may number its own games 1, 2, 3, so those ids must agree on the day as well.
    counted = set(ours["id"]) == {str(number + 1) for number in range(len(ours))}
    plain = agree & ~(pairs["gap"] > 0) if counted else agree
    return pairs[agree & (plain.mean() > 0.5)]


def _pairs_in_order(near: pd.DataFrame) -> pd.DataFrame:
    """Meetings on consecutive days, in order, where both lists have as many of them."""
    near = near.sort_values(["pair", "day", "day_known"])
    series = ((near["pair"].diff() != 0) | (near["day"].diff() > 2)).cumsum()
    ours, theirs = (near[day].groupby(series) for day in ("day", "day_known"))
    as_many = ours.transform("nunique") == theirs.transform("nunique")
    return near[as_many & (ours.rank("dense") == theirs.rank("dense"))]


def _postponed_pairs(
    meetings: pd.DataFrame, theirs: pd.DataFrame, places: np.ndarray
) -> pd.DataFrame:
    """Pair the known games that the list lacks with listed meetings that have not taken place.

    Such a meeting is one whose day has passed. It may also be one to come, if the two teams would
    otherwise have more games than the rest.
    """
    since = theirs["year"].isin(meetings["year"]) & (theirs["day"] >= meetings["day"].min())
    lacking = theirs[since & ~theirs["place"].isin(places)]
    teams = np.unique(theirs.loc[since, ["home", "away"]])
    extra = lacking[["home", "away"]].stack().value_counts().reindex(teams, fill_value=0)
    over = extra.index[extra > extra.quantile(0.25)]
    meetings = meetings[meetings["place"].isin(lacking["place"])]
    ahead = meetings["day"] > theirs["day"].max()
    elsewhere = meetings["home"] != meetings["home_known"]
    early = ~elsewhere & meetings["home"].isin(over) & meetings["away"].isin(over)
    meetings = meetings.assign(ahead=ahead, elsewhere=elsewhere)[~ahead | early]
    return meetings.sort_values(["ahead", "elsewhere", "gap"])


def _likeness(stints: Stints, known: Stints, candidates: np.ndarray) -> pd.DataFrame:
    """How alike each pair of games with a matchup in common is, and the shorter one's `stints`.

    The likeness is the share of the shorter game's matchups that the other has, averaged with the
    same share for matchups together with their points.
    """
    rows = np.flatnonzero(candidates[known.game])
    ours, theirs = stint_keys(stints), stint_keys(known)[:, rows]
    likeness = sparse.csr_array((len(stints.games), len(known.games)))
    for own, other in zip(ours, theirs, strict=True):
        codes, distinct = pd.factorize(np.append(own, other))
        left = _incidence(stints.game, codes[: len(own)], len(stints.games), len(distinct))
        right = _incidence(known.game[rows], codes[len(own) :], len(known.games), len(distinct))
        shared = (left @ right.T).tocoo()
        shared.data /= 2 * np.minimum(left.sum(1)[shared.row], right.sum(1)[shared.col])
        likeness = likeness + shared
    pairs = likeness.tocoo()
    fewer = np.minimum(np.bincount(stints.game)[pairs.row], np.bincount(known.game)[pairs.col])
    return pd.DataFrame(
        {"row": pairs.row, "place": pairs.col, "likeness": pairs.data, "stints": fewer}
    )


def _incidence(game: np.ndarray, key: np.ndarray, *shape: int) -> sparse.csr_array:
    """One where a game has a stint with that key."""
    return sparse.csr_array((np.ones(len(game)), (game, key)), shape).sign()


def lineup_keys(stints: Stints) -> np.ndarray:
    """A hash of each side's players, by (stint, side)."""
    return hash_array(stints.player_ids.astype(str).to_numpy(object))[stints.lineups].sum(2)


def stint_keys(stints: Stints) -> np.ndarray:
    """Two rows of hashes, of each stint's players and of those with their points.

    Neither depends on which side is called home.
    """
    assert stints.points is not None
    sides = lineup_keys(stints)
    scored = sides + hash_array(stints.points.ravel()).reshape(-1, 2)
    return hash_array(np.ravel([sides, scored])).reshape(2, -1, 2).sum(2)
