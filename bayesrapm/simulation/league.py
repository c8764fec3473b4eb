"""A simulated league whose true ratings are known."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from bayesrapm.data.games import nba_season
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import InputError, require_positive
from bayesrapm.limits import require_memory
from bayesrapm.simulation import draws
from bayesrapm.simulation.draws import AGES, FIRST_YEAR, Play, Schedule, Talent

MOST_GAMES_IN_A_YEAR = 140


@dataclass(frozen=True, eq=False)
class SimulatedLeague:
    """Simulated stints, and the truth behind them.

    Attributes
    ----------
    stints
        Every game played, with the players' biographies.
    truth
        A row per player-season played: `season`, `player_id`, `rating`, `offense`, `defense`.
        The rating is offense plus defense, and higher is better.
    home_advantage
        In points per 100 possessions.
    aging
        By whole age, the expected change in rating that aging brings from a season at that
        age to the next.
    conferences
        Each team's conference, as a dict that `standings` takes for `groups`.
    """

    stints: Stints
    truth: pd.DataFrame
    home_advantage: float
    aging: pd.Series
    conferences: dict[str, str]

    @property
    def ratings(self) -> pd.Series:
        """The last season's true ratings, by `player_id`."""
        season = self.truth["season"]
        return self.truth[season == season.iloc[-1]].set_index("player_id")["rating"]


def simulate(
    *,
    teams: int = 30,
    games: int = 82,
    seasons: int = 1,
    roster: int = 15,
    lineup: int = 5,
    conferences: int = 1,
    entry_sd: float = 2.3,
    drift_sd: float = 0.8,
    persistence: float = 1.0,
    aging: bool = True,
    draft: bool = True,
    home_advantage: float = 2.5,
    random_seed: int | np.random.Generator | None = None,
) -> SimulatedLeague:
    """Simulate a league with rotations, trades and careers, whose true ratings are known.

    Ratings follow the random-walk model exactly, with a step for every season, played or not::

        first ~ N(entry mean, entry_sd²)
        next = persistence * rating + aging(age) + N(0, drift_sd²)

    Offense and defense each carry half of every mean and variance. Playing time, trades and
    retirement do not depend on ratings. With equal possessions, the expected margin per 100 is
    `home_advantage` plus the home players' ratings minus the away players'.

    Parameters
    ----------
    teams, games, seasons
        The league's size. `games` is per team and season; if it and `teams` are both odd, one
        team plays a game fewer.
    roster, lineup
        Players on a team, and on the floor for it.
    conferences
        How many groups of nearly equal size the teams form. The first 40% of a season pairs teams
        from the whole league, and the rest pairs them within their conferences.
    entry_sd, drift_sd, persistence
        The random walk's τ, √q and φ.
    aging
        Whether aging(age) is 0.9 (27 − age) / 7, or zero. Everyone is born on 1 October, so a
        player has one age all season.
    draft
        Whether those who enter after the first season have mean −0.45 log(pick), the undrafted
        counting as pick 70. This offsets aging, so that the league's level stays near zero.
        Every other entry mean is zero.
    home_advantage
        In points per 100 possessions.
    random_seed
        The same seed gives the same league.

    Returns
    -------
    SimulatedLeague
        The stints, from season "2000-01" on, and the truth.

    Examples
    --------
    >>> league = br.simulate(teams=4, games=10, seasons=2, random_seed=1)
    >>> league.stints.seasons
    ['2000-01', '2001-02']

    A college season would have ``teams=360, games=30, roster=14, conferences=30``.

    >>> league = br.simulate(teams=8, games=10, conferences=2, random_seed=1)
    >>> league.conferences["Team 05"]
    'Conference 02'
    """
    _check_sizes(teams, games, seasons, roster, lineup, conferences)
    needed = _peak_bytes(teams, games, seasons, roster, lineup)
    require_memory(needed, "This league", "Simulate fewer teams, games or seasons.")
    talent = Talent(entry_sd, drift_sd, persistence, aging, draft)
    if not np.isfinite(home_advantage):
        raise InputError(f"home_advantage must be finite; got {home_advantage!r}.")
    if not isinstance(random_seed, np.random.Generator):
        require_positive("random_seed", random_seed or 0, or_zero=True)
    rng = np.random.default_rng(random_seed)

    # Who plays is settled before any rating is drawn, so it cannot depend on one.
    rosters, players = draws.draw_rosters(teams, roster, seasons, rng)
    conference = np.arange(teams) * conferences // teams
    schedule = draws.draw_schedule(conference, games, seasons, rng)
    play = draws.draw_play(schedule.depth_charts(rosters), lineup, rng)
    season = schedule.season[play.game, None, None]
    played = np.zeros((seasons, len(players)), dtype=bool)
    played[season, play.lineups] = True

    skill = talent.draw(players, played, rng)
    lineup_skill = np.stack([skill[season, play.lineups, end].sum(-1) for end in (0, 1)], axis=-1)
    points = draws.draw_points(play.possessions, lineup_skill, home_advantage, rng)

    ids = players["player_id"].to_numpy()
    return SimulatedLeague(
        stints=Stints.from_frame(_stint_table(schedule, play, points, ids), players=players),
        truth=_truth_table(skill, played, ids),
        home_advantage=home_advantage,
        aging=pd.Series(talent.expected_change(AGES), pd.Index(AGES, name="age"), name="aging"),
        conferences={
            _team_name(team): f"Conference {each + 1:02d}" for team, each in enumerate(conference)
        },
    )


def _check_sizes(
    teams: int, games: int, seasons: int, roster: int, lineup: int, conferences: int
) -> None:
    for name, size, least in [
        ("teams", teams, 2),
        ("games", games, 1),
        ("seasons", seasons, 1),
        ("lineup", lineup, 1),
        ("roster", roster, lineup),
        ("conferences", conferences, 1),
    ]:
        if not isinstance(size, Integral) or size < least:
            raise InputError(f"{name} must be a whole number of at least {least}; got {size!r}.")
    if conferences > teams // 2:
        raise InputError(
            f"conferences must be at most {teams // 2}, for each to have two of the {teams} teams; "
            f"got {conferences}."
        )
    if seasons > 1 and games > MOST_GAMES_IN_A_YEAR:
        raise InputError(
            f"games must be at most {MOST_GAMES_IN_A_YEAR} for a season to end before the next "
            f"begins; got {games}."
        )


def _peak_bytes(teams: int, games: int, seasons: int, roster: int, lineup: int) -> float:
    """The larger of the stints and the careers. Each factor is a little under what was measured."""
    stints = float(teams) * games / 2 * seasons * (2500 + 2800 * lineup)
    players = float(teams) * roster * (1 + 0.13 * (seasons - 1))
    return max(stints, 32 * players * seasons)


def _stint_table(
    schedule: Schedule, play: Play, points: np.ndarray, ids: np.ndarray
) -> pd.DataFrame:
    """The games in the stint layout. `ids` gives each player's id by position."""
    opening_night = pd.to_datetime({"year": FIRST_YEAR + schedule.season, "month": 10, "day": 5})
    games = {
        "game_id": [f"G{number:07d}" for number in range(1, len(schedule.day) + 1)],
        "season": _season_names(schedule.season),
        "date": opening_night + pd.to_timedelta(schedule.day, unit="D"),
    }
    columns = {"period": play.period}
    for side, name in enumerate(SIDES):
        games[f"{name}_team"] = [_team_name(team) for team in schedule.teams[:, side].tolist()]
        for slot, player in enumerate(play.lineups[:, side].T, start=1):
            columns[f"{name}_{slot}"] = ids[player]
        columns[f"{name}_possessions"] = play.possessions[:, side]
        columns[f"{name}_points"] = points[:, side]
    return pd.DataFrame(games).take(play.game).reset_index(drop=True).assign(**columns)


def _truth_table(skill: np.ndarray, played: np.ndarray, ids: np.ndarray) -> pd.DataFrame:
    season, player = np.nonzero(played)
    offense, defense = skill[played].T
    table = pd.DataFrame({"season": _season_names(season), "player_id": ids[player]})
    return table.assign(rating=offense + defense, offense=offense, defense=defense)


def _team_name(team: int) -> str:
    return f"Team {team + 1:02d}"


def _season_names(seasons: np.ndarray) -> list[str]:
    return [nba_season(year) for year in (FIRST_YEAR + seasons).tolist()]
