"""Who is listed to play on each side of each game."""

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.fading import DAYS
from bayesrapm.data.games import game_keys, start_year
from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.forecasting.calendar import Calendar
from bayesrapm.model.roster import roster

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
