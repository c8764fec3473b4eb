"""The share of a game that each listed player is expected to be on court for."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.fading import DAYS, FadedSums
from bayesrapm.data.games import game_keys, start_year
from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.forecasting.calendar import Calendar
from bayesrapm.model.roster import roster

# The most that anyone is expected to play, unless the roster is too short for that.
FULL_SHARE = 0.8
# After this many half-lives a game's weight is lost in rounding, so it need not be read.
_FORGOTTEN = 45


class Recency(NamedTuple):
    """How earlier games are weighed, for games that are near or far.

    A record starts with `padding` games at `unseen_share`, and halves every `half_life` days. A
    team that has no roster has the players of its `recent_games`; one who has just missed m games
    may still be out, so his share is times exp(−`absence` √m).
    """

    half_life: float
    padding: float
    unseen_share: float
    recent_games: int
    absence: float


TONIGHT = Recency(half_life=20, padding=0.001, unseen_share=0.2, recent_games=10, absence=1)
SEASON = Recency(half_life=1000, padding=5, unseen_share=0.1, recent_games=30, absence=0.3)


def usual_shares(
    past: Appearances, player: np.ndarray, day: np.ndarray, missed: np.ndarray, recency: Recency
) -> np.ndarray:
    """What each player would get on a `day`, having just `missed` games, whoever else is listed.

    A fringe player who misses a game was probably not picked, and a star was probably hurt. So
    missed games count against a player in proportion to how far he is from a full share.
    """
    rows = np.flatnonzero(past.day > day.min() - _FORGOTTEN * recency.half_life)
    rows = rows[np.isin(past.player[rows], player)]
    who = past.player[rows]
    gaps = past.games_missed(who, past.games, past.game[rows], past.side[rows])
    values = np.column_stack([past.share[rows], np.ones(len(rows)), gaps])
    sums = FadedSums(who, past.day[rows], values, recency.half_life)
    shares, games, gaps = sums.before(player, day).T
    games, gaps = games + recency.padding, gaps + missed
    share = (shares + recency.unseen_share * recency.padding) / games
    return share * (1 - gaps / (games + gaps) * (1 - share / FULL_SHARE).clip(0))


def fill_the_floor(
    usual: np.ndarray, given: np.ndarray, side: np.ndarray, size: int, tilt: np.ndarray | float = 0
) -> np.ndarray:
    """Shares that add up to `size` on each side. `given` is NaN where a share is to be found.

    Those players' log-odds, plus any `tilt`, shift together, so an absent star's time goes mostly
    to the middle of the rotation, who have room for it. Given shares change only if the rest cannot
    make up the difference, and then in proportion.
    """
    free, shares = np.isnan(given), np.nan_to_num(given).clip(max=1)
    count = np.bincount(side, free)
    room = (size - np.bincount(side, shares)).clip(0, count)
    ceiling = np.maximum(FULL_SHARE, room / count.clip(1))[side[free]]
    odds, fixed = (logit((usual / FULL_SHARE).clip(0.001, 0.98)) + tilt)[free], shares[~free]
    shares[free] = _adding_up(lambda shift: ceiling * expit(odds + shift), side[free], room)
    shares[~free] = _adding_up(
        lambda shift: np.minimum(fixed * np.exp(shift), 1), side[~free], size - room
    )
    return shares


def _adding_up(
    shares: Callable[[np.ndarray], np.ndarray], side: np.ndarray, total: np.ndarray
) -> np.ndarray:
    """Bisect for the shift of each side at which its shares add up to its total."""
    shift = np.zeros(len(total))
    for step in 32 * 0.5 ** np.arange(48 * bool(len(side))):
        shift += np.where(np.bincount(side, shares(shift[side]), len(total)) < total, step, -step)
    return shares(shift[side])


def rotations(
    share: np.ndarray, side: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stints in which everyone plays exactly their share. The rows must be sorted by `side`.

    Each side's shares are laid end to end and wrapped onto its places, a game long each, and the
    game is cut wherever a place changes hands. No share is over 1, so nobody is in two places.

    Returns each stint's game, its part of that game, and the rows on court by (stint, side, slot).
    """
    ends = pd.Series(share).groupby(side).cumsum().to_numpy()
    games = side[-1] // 2 + 1
    game, cut = np.append(side // 2, np.arange(games)), np.append(ends % 1, np.ones(games))
    order = np.lexsort([cut, game])
    game, cut = game[order], cut[order]
    length = cut - np.where(np.diff(game, prepend=-1) > 0, 0, np.roll(cut, 1))
    game, cut, length = (each[length > 1e-9] for each in (game, cut, length))
    places = (2 * size * game + cut - length / 2)[:, None] + np.arange(2 * size)
    return game, length, np.searchsorted(side * size + ends, places).reshape(-1, 2, size)


# MERGED: Who is listed to play on each side of each game.
# A roster's row applies to its scope: one game, one day, one season, or always.
_GAME, _DAY, _SEASON, ALWAYS = "game ", "day ", "season ", ""


def latest_roster(played: Stints) -> pd.DataFrame:
    """That of the last season, even in a fit that pools its seasons."""
    return roster(played.select(season=played.seasons[-1]) if played.seasons else played)


def current_teams(played: Stints) -> pd.Series:
    """By player_id, the team of everyone who has played this season or is yet to."""
    return pd.concat([latest_roster(played)["last_team"], League(played).yet_to_play])


def scopes_of_games(games: pd.DataFrame) -> np.ndarray:
    """By (scope, game), narrowest first."""
    absent = pd.Series("", games.index)
    named = [
        _GAME + game_keys(games.index),
        _DAY + games.get("date", absent).astype("str"),
        _season_scopes(games.get("season", absent)),
        absent,
    ]
    return np.array([np.asarray(each, object) for each in named])


def _season_scopes(labels: pd.Series) -> pd.Series:
    return labels.map(
        {each: f"{_SEASON}{start_year(each) or each}" for each in labels.dropna().unique()}
    )


def applying(rosters: pd.DataFrame, scopes: np.ndarray) -> pd.DataFrame:
    """The rows of `read_rosters` in these scopes, as team, player_id, minutes and scope.

    A row's date stands in for a game_id that is of another numbering than the games'.
    """
    codes, ids = pd.factorize(rosters["game_id"])
    game = pd.Series((_GAME + game_keys(ids)).array.take(codes, allow_fill=True), rosters.index)
    scope = game.where(game.isin(scopes[0]).any() | rosters["date"].isna())
    for wider in (_DAY + rosters["date"].astype("str"), _season_scopes(rosters["season"])):
        scope = scope.astype("str").combine_first(wider.astype("str"))
    scope = scope.fillna(ALWAYS)
    keep = scope.isin(scopes.ravel())
    if not keep.any():
        raise InputError(
            f"none of its rows applies to these games. Its last is for {scope.iloc[-1]}, and they "
            f"begin with {scopes[0, 0]}, on {scopes[1, 0]} in {scopes[2, 0]}."
        )
    return rosters.loc[keep, ["team", "player_id", "minutes"]].assign(scope=scope)


def listed_players(rosters: pd.DataFrame, teams: np.ndarray, scopes: np.ndarray) -> pd.DataFrame:
    """A row for each side and player_id. Of several, the one of narrowest scope counts."""
    sides = {"side": np.arange(len(teams)), "team": teams}
    sides = {name: np.tile(values, len(scopes)) for name, values in sides.items()}
    table = pd.DataFrame(sides | {"scope": scopes.repeat(2)}).merge(rosters)
    return table.drop_duplicates(["side", "player_id"])[["side", "player_id", "minutes"]]


def has_a_team(rosters: pd.DataFrame, scopes: np.ndarray, players: pd.DataFrame) -> np.ndarray:
    """Whether the rosters place each player_id with some team, at the time of that side's game."""
    if rosters.empty:
        return np.zeros(len(players), bool)
    asked = [scopes[:, players["side"] // 2].ravel(), np.tile(players["player_id"], len(scopes))]
    found = pd.MultiIndex.from_arrays(asked).isin(rosters.set_index(["scope", "player_id"]).index)
    return found.reshape(len(scopes), -1).any(0)


def require_one_row_each(rosters: pd.DataFrame) -> None:
    if not rosters.duplicated(["player_id", "scope"]).any():
        return
    distinct = rosters.drop_duplicates()
    # Just after a trade, both teams' lists for a game may have the player.
    keys = distinct.assign(
        team=distinct["team"].where(distinct["scope"].str.startswith((_GAME, _DAY)))
    )
    if (twice := keys.duplicated(["player_id", "scope", "team"])).any():
        raise InputError(
            f"row {twice.idxmax()} lists player {distinct['player_id'][twice].iloc[0]} again, with "
            "another team or other minutes or status. Keep one row, or give each its game_id."
        )


def recent_players(
    past: Appearances, calendar: Calendar, sides: pd.DataFrame, games: int
) -> pd.DataFrame:
    """The `sides` again, once for each player_id whose last game was among the team's last `games`.

    They have a `team` of the calendar, and the `day` before which games count.
    """
    team, day = sides[["team", "day"]].drop_duplicates().to_numpy().T
    first, end = calendar.before(team, -DAYS // 2), calendar.before(team, day)
    asked, place = _ranges(first.clip(end - games), end)
    game, side = np.divmod(calendar.side[place], 2)
    which, row = _ranges(*past.game.searchsorted(np.array([game, game + 1])))
    own = past.side[row] == side[which]
    asked, row = asked[which[own]], row[own]
    last = past.day[row] == past.last_day(past.player[row], day[asked])
    asked, ids = asked[last], past.player_ids[past.player[row[last]]]
    return sides.merge(pd.DataFrame({"team": team[asked], "day": day[asked], "player_id": ids}))


def _ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number of every range, after the range's position."""
    lengths = ends - starts
    which = np.arange(len(starts)).repeat(lengths)
    return which, np.arange(len(which)) + (ends - np.cumsum(lengths))[which]
