"""Resolving a user's schedule, rosters and absences to the teams, players and seasons of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayesrapm.data.games import (
    game_days,
    game_keys,
    in_regular_season,
    list_teams,
    spans_years,
    start_year,
    teams_by_side,
)
from bayesrapm.data.league import League
from bayesrapm.data.names import Player, Players, player_names
from bayesrapm.data.stints import require_games
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.by_season import label_shift
from bayesrapm.io.rosters import is_out, read_rosters
from bayesrapm.io.schedules import in_order, read_schedule
from bayesrapm.io.tables import Source, named_errors
from bayesrapm.model.terms.context import READY_MADE
from bayesrapm.results.result import Result

type Absences = Players | Mapping[Player, bool | str]

# In years after the fit's last game. A date beyond this is a slip, or else nobody's team is known.
FURTHEST_SCHEDULE = 10
# Fewer rare names than this in a schedule are more likely slips than visitors.
_FEWEST_VISITORS = 3
# A roster's row applies to its scope: one game, one day or one season, or if that is "", always.
_GAME, _DAY, _SEASON = "game ", "day ", "season "


@dataclass(frozen=True)
class Resolver:
    """Resolves a user's tables against a league. The rosters are read once, when first needed."""

    league: League
    roster_source: Source | None = None

    def games(self, schedule: Source, visitors: bool = False) -> pd.DataFrame:
        """A schedule's games in order, with the league's teams and seasons.

        In a new season the rosters may add a team, and with `visitors` so may the schedule.
        All-star teams and preseason visitors are left out.
        """
        league, played = self.league, self.league.played
        require_games(played, "Forecasting by game")
        game_days(played.games)  # refuses a fit without dates
        games = read_schedule(schedule)
        new_teams = _possible_visitors(games[in_regular_season(games)]) if visitors else []
        if self.roster_source is not None and league.begins_season(games):
            new_teams += self._listed["team"].unique().tolist()
        furthest = played.games["date"].max() + pd.DateOffset(years=FURTHEST_SCHEDULE)
        with named_errors(schedule, "schedule"):
            if (far := games["date"] > furthest).any():
                raise InputError(
                    f"game {far.idxmax()} is on {games['date'][far].iloc[0]:%Y-%m-%d}, over "
                    f"{FURTHEST_SCHEDULE} years after the fit's last. Check its year."
                )
            optional = np.asarray(games.get("outside_standings", False))
            games = league.games(games, new_teams, optional)
            if games.empty:
                raise InputError("none of its games is between this league's teams.")
        return in_order(games).assign(year=games["year"])

    def rosters(self, games: pd.DataFrame) -> pd.DataFrame:
        """The rosters' rows that apply to these games, as team, player_id, minutes and scope."""
        league = self.league
        if self.roster_source is None:
            text, ids = pd.Index([], dtype="str"), league.played.player_ids[:0]
            return pd.DataFrame({"team": text, "player_id": ids, "minutes": [], "scope": text})
        listed = self._listed
        with named_errors(self.roster_source, "rosters"):
            rosters = _rows_in_scope(_relabel_seasons(listed, games, league), game_scopes(games))
            rosters = rosters.assign(
                team=league.teams(rosters["team"], new=list_teams(games)),
                player_id=league.players(rosters["player_id"], newcomers=True),
            )
            _require_one_row_each(rosters)
        return rosters

    def absences(self, out: Absences, games: pd.DataFrame, rosters: pd.DataFrame) -> pd.Index:
        """The ids of those who are out. Warns of any who would not have played in these games."""
        absent = _absent_ids(out, self.league)
        if absent.empty:
            return absent
        teams = list_teams(games)
        listed = absent.isin(rosters["player_id"][rosters["team"].isin(teams)])
        recent = self.league.last_teams.reindex(absent).isin(teams)
        placed = listed | (recent & ~absent.isin(rosters["player_id"]))
        if not placed.all():
            idle = ", ".join(player_names(self.league.played.players, absent[~placed]))
            warn(
                f"It changes nothing that {idle} will be out, as they are on no team in these "
                "games. If a player has changed teams, say so in the rosters.",
                DataWarning,
            )
        return absent

    @cached_property
    def _listed(self) -> pd.DataFrame:
        assert self.roster_source is not None
        return read_rosters(self.roster_source)


def games_by_team(games: pd.DataFrame) -> pd.Series:
    return pd.Series(teams_by_side(games), dtype="str").value_counts()


def _possible_visitors(schedule: pd.DataFrame) -> list[str]:
    """The teams with so few games that they may be from another league, and so unknown."""
    counts = games_by_team(schedule)
    rare = counts.index[counts <= min(2, counts.max() / 5)]
    return rare.tolist() if len(rare) >= _FEWEST_VISITORS else []


def game_scopes(games: pd.DataFrame) -> np.ndarray:
    """The four scopes that include each game, by (scope, game), narrowest first."""
    blank = pd.Series("", games.index)
    scopes = [
        _GAME + game_keys(games.index),
        _DAY + games.get("date", blank).astype("str"),
        _season_scopes(games.get("season", blank)),
        blank,
    ]
    return np.array([np.asarray(each, object) for each in scopes])


def _season_scopes(labels: pd.Series) -> pd.Series:
    return labels.map(
        {each: f"{_SEASON}{start_year(each) or each}" for each in labels.dropna().unique()}
    )


def _rows_in_scope(rosters: pd.DataFrame, scopes: np.ndarray) -> pd.DataFrame:
    """Give each row of `read_rosters` its scope, and keep those whose scope is among `scopes`.

    If the rosters number games in another way than the schedule does, their dates are used.
    """
    codes, ids = pd.factorize(rosters["game_id"])
    game = pd.Series((_GAME + game_keys(ids)).array.take(codes, allow_fill=True), rosters.index)
    scope = game.where(game.isin(scopes[0]).any() | rosters["date"].isna())
    for wider in (_DAY + rosters["date"].astype("str"), _season_scopes(rosters["season"])):
        scope = scope.astype("str").combine_first(wider.astype("str"))
    scope = scope.fillna("")
    keep = scope.isin(scopes.ravel())
    if not keep.any():
        raise InputError(
            f"none of its rows applies to these games. Its last is for {scope.iloc[-1]}, and they "
            f"begin with {scopes[0, 0]}, on {scopes[1, 0]} in {scopes[2, 0]}."
        )
    return rosters.loc[keep, ["team", "player_id", "minutes"]].assign(scope=scope)


def _relabel_seasons(rosters: pd.DataFrame, games: pd.DataFrame, league: League) -> pd.DataFrame:
    """Label the rosters' seasons by the year in which the games' seasons start.

    2023 may mean either end of a season. The reading that matches the games is taken, and if both
    do, the one that matches who played when.
    """
    dated = rosters.dropna(subset="season")
    years = {label: start_year(label) for label in dated["season"].unique()}
    if dated.empty or None in years.values() or not league.played.seasons:
        return rosters
    ahead = spans_years(games["season"].iloc[0]) - spans_years(dated["season"].iloc[0])
    wanted = set(map(start_year, games["season"].unique()))
    fitting = [n for n in {0, ahead} if wanted & {year - n for year in years.values() if year}]
    shift = fitting[0] if len(fitting) == 1 else 0
    if len(fitting) > 1:
        codes, labels = pd.factorize(dated["player_id"])
        ids = league.player_labels(labels)[codes]
        shift = label_shift(pd.Index(dated["season"]), ids, league.played) or 0
    return rosters.assign(
        season=rosters["season"].map({k: str(y - shift) for k, y in years.items() if y})
    )


def _require_one_row_each(rosters: pd.DataFrame) -> None:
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


def _absent_ids(out: Absences, league: League) -> pd.Index:
    """Resolve a list of players, or a dict that says of each whether they are out."""
    if not isinstance(out, Mapping):
        return league.players(() if out is None else out)
    for player, value in out.items():
        if not isinstance(value, bool | np.bool_ | str):
            raise InputError(
                f"In a dict, out gives each player True, False or a status such as 'Out'; got "
                f"{value!r} for {player}. To limit minutes or to name games, use rosters."
            )
    words = [
        value if isinstance(value, str) else "out" if value else "in" for value in out.values()
    ]
    return league.players(list(out))[is_out(pd.Series(words, list(out), "str", "out"))]


def require_points(result: Result, question: str) -> None:
    target = result.model.target
    if not target.is_points:
        raise InputError(f"{question} needs a fit of points, and this one is of {target.name}.")


def require_scheduled_columns(result: Result, games: pd.DataFrame) -> None:
    """Refuse a schedule that lacks a column which the model's terms read."""
    played = result.stints
    for name in (name for term in result.model.terms for name in term.schedule_columns(played)):
        if name in games or name in READY_MADE or name not in played.extra:
            continue
        if (played.extra[name].groupby(played.game).nunique() > 1).any():
            raise InputError(
                f"This model reads {name}, which changes during a game, so a schedule cannot give "
                f"it. Use predict, on stints that have the lineups and {name}; or fit without it."
            )
        raise InputError(f"This model reads {name}. Add a column of that name to the schedule.")
