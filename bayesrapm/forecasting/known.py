"""Teams and players as a user writes them, turned into those that a fit knows."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bayesrapm.data.games import TEAMS
from bayesrapm.data.selection import listed
from bayesrapm.data.stints import Stints, require_games
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.forecasting.calendar import game_days, in_latest_season, teams_by_side, teams_of
from bayesrapm.forecasting.expected import Outlook
from bayesrapm.forecasting.rosters import applying, require_one_row_each, scopes_of_games
from bayesrapm.io.fixtures import read_fixtures
from bayesrapm.io.rosters import read_rosters
from bayesrapm.io.tables import Source, source_name
from bayesrapm.model.covariates import READY_MADE
from bayesrapm.model.index import locate
from bayesrapm.model.terms.library import Effect
from bayesrapm.results.names import Players, find, fold, resembling
from bayesrapm.results.read import Result


def outlook(
    result: Result,
    games: pd.DataFrame,
    rosters: Source | None = None,
    out: Players = (),
    game_minutes: float | None = None,
) -> Outlook:
    """What is known ahead of some `known_games`."""
    played = result.stints
    rows, absent = known_rosters(rosters, games, played), known_players(out, played)
    return Outlook(result.appearances, games, rows, played, absent, None, game_minutes)


def known_games(schedule: Source, rosters: Source | None, played: Stints) -> pd.DataFrame:
    """A schedule's games, with teams as `played` has them. In a new season, rosters may add one."""
    require_games(played, "Forecasting by game")
    game_days(played.games)  # refuses a fit without dates
    games = read_fixtures(schedule)
    if set(teams_of(games)) <= set(teams_of(played.games)):
        return games
    new = []
    if rosters is not None and not in_latest_season(games, played.games).any():
        new = read_rosters(rosters)["team"].unique()
    try:
        teams = known_teams(teams_by_side(games), played, new).reshape(-1, 2)
        return games.assign(**dict(zip(TEAMS, teams.T, strict=True)))
    except InputError as error:
        raise InputError(f"{source_name(schedule, 'schedule')}: {error}") from None


def known_rosters(source: Source | None, games: pd.DataFrame, played: Stints) -> pd.DataFrame:
    """The rows that apply to these games, with teams and ids as `played` has them."""
    if source is None:
        text = pd.Index([], dtype="str")
        columns = {"team": text, "player_id": played.player_ids[:0], "minutes": [], "scope": text}
        return pd.DataFrame(columns)
    rosters = read_rosters(source)
    try:
        rosters = applying(rosters, scopes_of_games(games, played.games))
        rosters = rosters.assign(
            team=known_teams(rosters["team"], played, new=set(teams_by_side(games))),
            player_id=known_players(rosters["player_id"], played, newcomers=True),
        )
        require_one_row_each(rosters)
    except InputError as error:
        raise InputError(f"{source_name(source, 'rosters')}: {error}") from None
    return rosters


def known_teams(written: Collection[str], played: Stints, new: Collection[str] = ()) -> np.ndarray:
    """Case and accents do not matter. A team among the `new` need not have played."""
    teams = teams_of(played.games)
    codes, distinct = pd.factorize(pd.Series(written))
    spellings = {fold(team): team for team in [*new, *teams]}
    for team in distinct:
        if fold(team) not in spellings:
            near = resembling(team, teams) or [t for t in teams if fold(t) in fold(team)][:3]
            hint = f"Did you mean {' or '.join(near)}?" if near else f"Teams look like {teams[0]}."
            where = played.seasons[0] if len(played.seasons) == 1 else "this fit"
            raise InputError(f"There is no team {team!r} in {where}. {hint}")
    return np.array([spellings[fold(team)] for team in distinct], object)[codes]


def known_team(written: object, played: Stints) -> str:
    return known_teams([str(written)], played)[0]


def require_points(result: Result, question: str) -> None:
    target = result.model.observation.measure.target
    if not target.is_points:
        raise InputError(f"{question} needs a fit of points, and this one is of {target.name}.")


def require_scheduled_columns(result: Result, games: pd.DataFrame) -> None:
    """What the model's covariates and effects read must be known of each game beforehand."""
    played, model = result.stints, result.model
    read = [name for name, outcome in model.covariates.items() if not outcome]
    read += [n for term in model.terms if isinstance(term, Effect) for n in term.reads(played)]
    for name in read:
        if name in games or name in READY_MADE or name not in played.extra:
            continue
        if (played.extra[name].groupby(played.game).nunique() > 1).any():
            raise InputError(
                f"This model reads {name}, which changes during a game, so a schedule cannot give "
                f"it. Use predict, on stints that have the lineups and {name}; or fit without it."
            )
        raise InputError(f"This model reads {name}. Add a column of that name to the schedule.")


def known_players(written: Players, played: Stints, newcomers: bool = False) -> pd.Index:
    """Ids for ids or names, of anyone who has played or is in the players table.

    If that table misses players who have played, it cannot tell a slip from one of the `newcomers`.
    """
    fitted, players = played.player_ids, played.players
    everyone = fitted.append(players.index.difference(fitted)).astype(fitted.dtype)
    codes, labels = pd.factorize(pd.Index(listed(written), dtype="str"))
    ids, unknown = labels.to_numpy(object, copy=True), locate(everyone, labels) < 0
    if newcomers and (locate(players.index, fitted) < 0).any():
        like_an_id = labels.str.fullmatch(r"\d{1,18}" if fitted.dtype == "int64" else r"\S*\d\S*")
        if len(new := labels[unknown & like_an_id]):
            warn(
                f"{len(new):,} of the listed players are in neither the fit nor a players table: "
                f"{', '.join(new[:5])}. They are forecast as newcomers.",
                DataWarning,
            )
        unknown &= ~like_an_id
    for row in np.flatnonzero(unknown):
        where = "this fit or its players table"
        ids[row] = str(everyone[find(players, everyone, labels[row], where)[0]])
    return pd.Index(ids).astype(fitted.dtype)[codes]
