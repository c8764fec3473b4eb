"""A user's schedule, rosters and absences, in terms of the league that a fit knows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesrapm.data.calendar import in_regular_season, spans_years
from bayesrapm.data.games import game_days, start_year, teams_of
from bayesrapm.data.league import League, TeamNames
from bayesrapm.data.players import Player, Players, names
from bayesrapm.data.stints import Stints, require_games
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.forecasting.expected import Outlook
from bayesrapm.forecasting.members import possible_visitors
from bayesrapm.forecasting.minutes import applying, require_one_row_each, scopes_of_games
from bayesrapm.io.by_season import label_shift
from bayesrapm.io.rosters import is_out, read_rosters
from bayesrapm.io.schedules import in_order, read_schedule
from bayesrapm.io.tables import Source, named_errors
from bayesrapm.model.covariates import READY_MADE
from bayesrapm.model.terms.library import Effect
from bayesrapm.results.result import Result

type Absences = Players | Mapping[Player, bool | str]

# In years after the fit's last game. A date beyond this is a slip, or else nobody's team is known.
FURTHEST_SCHEDULE = 10


def outlook(
    result: Result,
    games: pd.DataFrame,
    rosters: Source | None = None,
    out: Absences = (),
    game_minutes: float | None = None,
    teams: TeamNames = None,
) -> Outlook:
    """What is known ahead of some `known_games`."""
    played, league = result.stints, League(result.stints)
    rows, absent = known_rosters(rosters, games, played, teams), _absent(out, league)
    _warn_of_idle_absences(absent, rows, games, league)
    return Outlook(result.appearances, games, rows, played, absent, None, game_minutes)


def known_games(
    schedule: Source,
    rosters: Source | None,
    played: Stints,
    teams: TeamNames = None,
    visitors: bool = False,
) -> pd.DataFrame:
    """A schedule's games, with teams and seasons as `played` has them.

    In a new season, rosters may add a team, and with `visitors` so may the schedule. All-star teams
    and preseason visitors are left out.
    """
    require_games(played, "Forecasting by game")
    game_days(played.games)  # refuses a fit without dates
    league, games = League(played, teams), read_schedule(schedule)
    last = played.games["date"].max()
    new = possible_visitors(games[in_regular_season(games)]) if visitors else []
    if rosters is not None and league.begins_season(games):
        new += read_rosters(rosters)["team"].unique().tolist()
    with named_errors(schedule, "schedule"):
        if (far := games["date"] > last + pd.DateOffset(years=FURTHEST_SCHEDULE)).any():
            raise InputError(
                f"game {far.idxmax()} is on {games['date'][far].iloc[0]:%Y-%m-%d}, over "
                f"{FURTHEST_SCHEDULE} years after the fit's last. Check its year."
            )
        games = league.games(games, new, optional=np.asarray(games.get("outside_standings", False)))
        if games.empty:
            raise InputError("none of its games is between this league's teams.")
    return in_order(games).assign(year=games["year"])


def known_rosters(
    source: Source | None, games: pd.DataFrame, played: Stints, teams: TeamNames = None
) -> pd.DataFrame:
    """The rows that apply to these games, with teams and ids as `played` has them."""
    if source is None:
        text = pd.Index([], dtype="str")
        columns = {"team": text, "player_id": played.player_ids[:0], "minutes": [], "scope": text}
        return pd.DataFrame(columns)
    league, rosters = League(played, teams), read_rosters(source)
    with named_errors(source, "rosters"):
        rosters = applying(_with_years(rosters, games, league), scopes_of_games(games))
        rosters = rosters.assign(
            team=league.teams(rosters["team"], new=teams_of(games)),
            player_id=league.players(rosters["player_id"], newcomers=True),
        )
        require_one_row_each(rosters)
    return rosters


def _with_years(rosters: pd.DataFrame, games: pd.DataFrame, league: League) -> pd.DataFrame:
    """With seasons labelled as the games' are. 2023 may be either end of a season."""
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


def _absent(out: Absences, league: League) -> pd.Index:
    """From a list of players, or from a dict that says of each whether they are out."""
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


def _warn_of_idle_absences(
    absent: pd.Index, rosters: pd.DataFrame, games: pd.DataFrame, league: League
) -> None:
    if absent.empty:
        return
    team = league.last_teams.reindex(absent)
    listed = rosters["player_id"][rosters["team"].isin(teams_of(games))]
    placed = absent.isin(listed) | (team.isin(teams_of(games)) & ~absent.isin(rosters["player_id"]))
    if not placed.all():
        idle = ", ".join(names(league.played.players, absent[~placed]))
        warn(
            f"It changes nothing that {idle} will be out, as they are on no team in these games. "
            "If a player has changed teams, say so in the rosters.",
            DataWarning,
        )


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
