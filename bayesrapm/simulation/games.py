"""The games of a simulated league: schedule, rotations, possessions and points."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesrapm.data.stints import SIDES
from bayesrapm.errors import InputError
from bayesrapm.io.games import nba_season
from bayesrapm.simulation.players import FIRST_YEAR

PERIODS = 4
SHIFTS = 32  # chances to substitute in a game; those with no possession are not stints
PACE, PACE_SD = 100, 4
LONGEST_STINT = 15
MISSED_GAME_RATE = 0.12
CONFERENCE_SHARE = 0.6  # of a season's rounds, which are its last
POINTS_PER_POSSESSION = 1.12
SCORES = np.array([1, 2, 3])
SCORE_SHARES = np.array([0.07, 0.63, 0.30])  # gives a possession an sd of 1.18 points


class Schedule(NamedTuple):
    """Who meets whom, and when. Each array has a row per game, in time order."""

    season: np.ndarray
    day: np.ndarray  # since opening night
    teams: np.ndarray  # (game, side)

    def depth_charts(self, rosters: np.ndarray) -> np.ndarray:
        """Players by (game, side, depth), from rosters by (season, half, team, depth)."""
        half = (self.day > self.day.max() / 2).astype(int)
        return rosters[self.season[:, None], half[:, None], self.teams]


class Play(NamedTuple):
    """What happens on the floor, apart from the points. Each array has a row per stint."""

    game: np.ndarray
    period: np.ndarray
    lineups: np.ndarray  # (stint, side, slot)
    possessions: np.ndarray  # (stint, side)


def draw_schedule(
    conference: np.ndarray, games: int, seasons: int, rng: np.random.Generator
) -> Schedule:
    """The games of teams whose conferences are numbered by `conference`."""
    days, pairs = zip(*(_draw_season(conference, games, rng) for _ in range(seasons)), strict=True)
    season = np.repeat(np.arange(seasons), len(days[0]))
    return Schedule(season, np.concatenate(days), np.concatenate(pairs))


def _draw_season(
    conference: np.ndarray, games: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each game's day of the season, in order, and its teams by (game, side).

    A round pairs the teams at random over two days, and every fifth day is free. In an odd
    league one team rests each round, and the last two to have rested meet on the free day.
    """
    teams, rounds = len(conference), np.arange(games)
    order = rng.permuted(np.tile(np.arange(teams), (games, 1)), axis=1)
    for shuffled in order[games - round(CONFERENCE_SHARE * games) :]:
        # Neighbours meet. Conferences take their turns at random, so that the team left over from
        # an odd one has no regular opponent or venue.
        turn = rng.permutation(conference.max() + 1)[conference]
        shuffled[:] = shuffled[np.argsort(turn[shuffled], kind="stable")]
    resting = rounds % teams if teams % 2 else np.full(games, -1)
    pairs = order[order != resting[:, None]].reshape(-1, 2)
    day = np.repeat(5 * rounds // 2, teams // 2) + rng.integers(2, size=len(pairs))
    if teams % 2:
        rested_pairs = resting[: games - games % 2].reshape(-1, 2)
        pairs = np.concatenate([pairs, rested_pairs])
        day = np.concatenate([day, 5 * np.arange(len(rested_pairs)) + 4])
    by_day = np.argsort(day, kind="stable")
    return day[by_day], pairs[by_day]


def draw_play(depth_charts: np.ndarray, lineup: int, rng: np.random.Generator) -> Play:
    """The stints of games whose players are given by (game, side, depth)."""
    possessions = _draw_possessions(len(depth_charts), rng)
    # Some thousand games at a time keep the working arrays small in a league of any size.
    batches = np.array_split(depth_charts, 1 + len(depth_charts) // 1000)
    lineups = np.concatenate([_draw_rotations(batch, lineup, rng) for batch in batches])
    game, shift = np.nonzero(possessions.any(axis=-1))
    return Play(game, 1 + shift * PERIODS // SHIFTS, lineups[game, shift], possessions[game, shift])


def _draw_possessions(games: int, rng: np.random.Generator) -> np.ndarray:
    """Possessions by (game, shift, side). The ball alternates, so a spare one is repaid."""
    total = rng.normal(2 * PACE, 2 * PACE_SD, size=games).round().astype(int)
    shares = rng.dirichlet(np.full(SHIFTS, 1.5), size=games)
    elapsed = rng.multinomial(total, shares).clip(max=2 * LONGEST_STINT).cumsum(axis=1)
    home_so_far = (elapsed + rng.integers(2, size=(games, 1))) // 2
    so_far = np.stack([home_so_far, elapsed - home_so_far], axis=-1)
    return np.diff(so_far, axis=1, prepend=0)


def _draw_rotations(depth_charts: np.ndarray, lineup: int, rng: np.random.Generator) -> np.ndarray:
    """Lineups by (game, shift, side, slot): the players with the best claim at each moment.

    A claim falls with depth, varies with the night and the coach's whim, and swings twice a game.
    Starters swing together and the bench opposite them, which makes teammates hard to tell apart.
    """
    games, sides, roster = depth_charts.shape
    by_night = (games, 1, sides, roster)
    depth = np.arange(roster) / lineup
    claim = rng.normal(-1.25 * depth, 0.45, size=by_night)
    claim -= 100 * (rng.random(by_night) < MISSED_GAME_RATE)  # plays only if nobody else can
    phase = rng.normal(np.pi * (depth >= 1), 0.7, size=by_night)
    clock = np.linspace(0, 4 * np.pi, SHIFTS)[:, None, None]
    swing = np.cos(clock.astype(np.float32) + phase.astype(np.float32))  # far faster than float64
    whim = rng.random(swing.shape, dtype=np.float32)
    on_floor = np.argsort(-(claim + 1.1 * swing + whim))[..., :lineup]
    return np.take_along_axis(depth_charts[:, None], on_floor, axis=-1)


def draw_points(
    possessions: np.ndarray, skill: np.ndarray, home_advantage: float, rng: np.random.Generator
) -> np.ndarray:
    """Points by (stint, side), given each lineup's offense and defense by (stint, side, end)."""
    offense, opposing_defense = skill[:, :, 0], skill[:, ::-1, 1]
    edge = offense - opposing_defense + np.array([home_advantage, -home_advantage]) / 2
    chance = (POINTS_PER_POSSESSION + edge / 100) / (SCORES @ SCORE_SHARES)
    if chance.min() < 0 or chance.max() > 1:
        raise InputError(
            "A lineup's edge must stay within about 110 points per 100 possessions; got "
            f"{np.abs(edge).max():.0f}. Lower entry_sd, drift_sd or home_advantage."
        )
    return rng.multinomial(rng.binomial(possessions, chance), SCORE_SHARES) @ SCORES


def stint_table(
    schedule: Schedule, play: Play, points: np.ndarray, ids: np.ndarray
) -> pd.DataFrame:
    """The games in the stint layout. `ids` gives each player's id by position."""
    columns = {"period": play.period}
    for side, name in enumerate(SIDES):
        for slot, player in enumerate(play.lineups[:, side].T, start=1):
            columns[f"{name}_{slot}"] = ids[player]
        columns[f"{name}_possessions"] = play.possessions[:, side]
        columns[f"{name}_points"] = points[:, side]
    return _game_table(schedule).take(play.game).reset_index(drop=True).assign(**columns)


def _game_table(schedule: Schedule) -> pd.DataFrame:
    opening_night = pd.to_datetime({"year": FIRST_YEAR + schedule.season, "month": 10, "day": 5})
    table = {
        "game_id": [f"G{number:07d}" for number in range(1, len(schedule.day) + 1)],
        "season": season_names(schedule.season),
        "date": opening_night + pd.to_timedelta(schedule.day, unit="D"),
    }
    for side, name in enumerate(SIDES):
        table[f"{name}_team"] = team_labels(schedule.teams[:, side])
    return pd.DataFrame(table)


def team_labels(teams: np.ndarray) -> list[str]:
    return [f"Team {team + 1:02d}" for team in teams.tolist()]


def season_names(seasons: np.ndarray) -> list[str]:
    return [nba_season(year) for year in (FIRST_YEAR + seasons).tolist()]
