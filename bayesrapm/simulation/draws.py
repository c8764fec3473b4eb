"""The random parts of a simulated league: rosters, talent, schedule, rotations and points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesrapm.errors import InputError

FIRST_YEAR = 2000
AGES = np.arange(19, 41)
PEAK_AGE = 27
AGING_SLOPE = 0.9 / 7  # a gain of 0.9 at 20, falling to none at the peak
DRAFT_SIZE = 60
UNDRAFTED_PICK = 70
PROSPECTS = 80  # those ranked after the last pick go undrafted
DRAFT_SLOPE = 0.45  # rookies start as far below zero as aging later lifts the average player
SIT_OUT_RATE = 0.03
RETURN_RATE = 0.7
SUMMER_MOVE_RATE = 0.25
TRADE_RATE = 0.08

PERIODS = 4
SHIFTS = 32  # chances to substitute in a game; those with no possession are not stints
PACE, PACE_SD = 100, 4
LONGEST_STINT = 15
MISSED_GAME_RATE = 0.12
CONFERENCE_SHARE = 0.6  # of a season's rounds, which are its last
POINTS_PER_POSSESSION = 1.12
POINT_VALUES = np.array([1, 2, 3])
POINT_SHARES = np.array([0.07, 0.63, 0.30])  # gives a possession an sd of 1.18 points


def draw_rosters(
    teams: int, roster: int, seasons: int, rng: np.random.Generator
) -> tuple[np.ndarray, pd.DataFrame]:
    """Rosters by (season, half of the season, team, depth), and the biographies they point into."""
    places = teams * roster
    # More than enough: the league would need this many if everyone retired every summer.
    rookie_age = rng.integers(19, 24, size=places * seasons)
    standing = rng.normal(size=places * seasons)
    rookie_year = np.zeros(places * seasons, dtype=int)
    rookie_year[:places] = FIRST_YEAR - rng.triangular(0, 0, 15, size=places).astype(int)

    rosters = np.empty((seasons, 2, teams, roster), dtype=np.int32)
    active, sitting_out = np.arange(places), np.arange(0)
    entered = places
    for season, year in enumerate(range(FIRST_YEAR, FIRST_YEAR + seasons)):
        if season > 0:
            age = rookie_age + year - rookie_year
            active, sitting_out = _draw_summer(active, sitting_out, age, entered, rng)
            rookies = active[active >= entered]
            rookie_year[rookies] = year
            entered += len(rookies)
        favor = standing + rng.normal(scale=0.5, size=len(standing))
        rosters[season, 0] = _depth_charts(active.reshape(teams, roster), favor)
        active = _exchange(active, TRADE_RATE, rng)
        rosters[season, 1] = _depth_charts(active.reshape(teams, roster), favor)
    return rosters, _draw_biographies(rookie_year[:entered], rookie_age[:entered], rng)


def _draw_summer(
    active: np.ndarray,
    sitting_out: np.ndarray,
    age: np.ndarray,
    first_rookie: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Who is active next season and who sits it out. Returners, then rookies, fill the places."""
    retirement_rate = np.interp(age[active], [28, 34, AGES[-1] + 1], [0.1, 0.25, 1])
    retires = rng.random(len(active)) < retirement_rate
    pauses = ~retires & (rng.random(len(active)) < SIT_OUT_RATE)
    vacant = rng.permutation(np.flatnonzero(retires | pauses))
    ready = (rng.random(len(sitting_out)) < RETURN_RATE) & (age[sitting_out] <= AGES[-1])
    returners = sitting_out[ready][: len(vacant)]
    rookies = first_rookie + np.arange(len(vacant) - len(returners))

    refilled = active.copy()
    refilled[vacant] = np.concatenate([returners, rookies])
    still_out = np.union1d(np.setdiff1d(sitting_out, returners), active[pauses])
    return _exchange(refilled, SUMMER_MOVE_RATE, rng), still_out


def _exchange(active: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    """A random share of the players swap places, so that every roster keeps its size."""
    moves = rng.random(len(active)) < rate
    exchanged = active.copy()
    exchanged[moves] = rng.permutation(active[moves])
    return exchanged


def _depth_charts(rosters: np.ndarray, favor: np.ndarray) -> np.ndarray:
    return np.take_along_axis(rosters, np.argsort(-favor[rosters]), axis=1)


def _draw_biographies(
    rookie_year: np.ndarray, rookie_age: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    ids = np.arange(1, len(rookie_year) + 1)
    pick = rng.integers(1, PROSPECTS + 1, size=len(ids))
    # With one birthday for all, just before opening night, every way of counting age agrees.
    birth_date = pd.to_datetime({"year": rookie_year - rookie_age, "month": 10, "day": 1})
    names = [f"Player {player_id:04d}" for player_id in ids]
    draft = pd.DataFrame({"draft_year": rookie_year, "draft_pick": pick}, dtype="Int64")
    people = pd.DataFrame({"player_id": ids, "name": names, "birth_date": birth_date})
    return people.join(draft[pick <= DRAFT_SIZE])


@dataclass(frozen=True)
class Talent:
    """The true model: first ~ N(entry mean, τ²), next = φ rating + aging(age) + N(0, q)."""

    entry_sd: float
    drift_sd: float
    persistence: float
    aging: bool
    draft: bool

    def __post_init__(self) -> None:
        for name, sd in [("entry_sd", self.entry_sd), ("drift_sd", self.drift_sd)]:
            if not 0 <= sd < np.inf:
                raise InputError(f"{name} must be finite and not negative; got {sd!r}.")
        if not 0 <= self.persistence <= 1:
            raise InputError(f"persistence must be from 0 to 1; got {self.persistence!r}.")

    def expected_change(self, age: np.ndarray) -> np.ndarray:
        return AGING_SLOPE * (PEAK_AGE - age) if self.aging else np.zeros(len(age))

    def draw(
        self, players: pd.DataFrame, played: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Offense and defense by (season, player, end), given who played by (season, player).

        A walk starts in the first season played, and keeps stepping through any gap.
        """
        debut = played.argmax(axis=0)
        first_age = FIRST_YEAR - players["birth_date"].dt.year.to_numpy()
        pick = players["draft_pick"].fillna(UNDRAFTED_PICK).to_numpy(dtype=float)
        entry_mean = np.where((debut > 0) & bool(self.draft), -DRAFT_SLOPE * np.log(pick), 0)
        entry = _draw_halves(entry_mean, self.entry_sd, rng)

        skill = [entry]
        for season in range(1, len(played)):
            step = _draw_halves(self.expected_change(first_age + season - 1), self.drift_sd, rng)
            walked = self.persistence * skill[-1] + step
            skill.append(np.where((debut < season)[:, None], walked, entry))
        return np.stack(skill)


def _draw_halves(mean: np.ndarray, sd: float, rng: np.random.Generator) -> np.ndarray:
    """Independent offense and defense whose sum is N(mean, sd²)."""
    return rng.normal(mean[:, None] / 2, sd / np.sqrt(2), size=(len(mean), 2))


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
    teams = len(conference)
    rounds = np.arange(games)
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
    chance = (POINTS_PER_POSSESSION + edge / 100) / (POINT_VALUES @ POINT_SHARES)
    if chance.min() < 0 or chance.max() > 1:
        raise InputError(
            "A lineup's edge must stay within about 110 points per 100 possessions; got "
            f"{np.abs(edge).max():.0f}. Lower entry_sd, drift_sd or home_advantage."
        )
    return rng.multinomial(rng.binomial(possessions, chance), POINT_SHARES) @ POINT_VALUES
