"""The players of a simulated league: who is on which roster, and how good they truly are."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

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
    active, sitting_out, entered = np.arange(places), np.arange(0), places
    for season, year in enumerate(range(FIRST_YEAR, FIRST_YEAR + seasons)):
        if season > 0:
            age = rookie_age + year - rookie_year
            active, sitting_out = _summer(active, sitting_out, age, entered, rng)
            rookies = active[active >= entered]
            rookie_year[rookies] = year
            entered += len(rookies)
        favor = standing + rng.normal(scale=0.5, size=len(standing))
        rosters[season, 0] = _depth_charts(active.reshape(teams, roster), favor)
        active = _exchange(active, TRADE_RATE, rng)
        rosters[season, 1] = _depth_charts(active.reshape(teams, roster), favor)
    return rosters, _biographies(rookie_year[:entered], rookie_age[:entered], rng)


def _summer(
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


def _biographies(
    rookie_year: np.ndarray, rookie_age: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    ids = np.arange(1, len(rookie_year) + 1)
    pick = rng.integers(1, PROSPECTS + 1, size=len(ids))
    # With one birthday for all, just before opening night, every way of counting age agrees.
    birth_date = pd.to_datetime({"year": rookie_year - rookie_age, "month": 10, "day": 1})
    return pd.DataFrame(
        {
            "player_id": ids,
            "name": [f"Player {player_id:04d}" for player_id in ids],
            "birth_date": birth_date,
            "draft_year": pd.Series(rookie_year, dtype="Int64").where(pick <= DRAFT_SIZE),
            "draft_pick": pd.Series(pick, dtype="Int64").where(pick <= DRAFT_SIZE),
        }
    )


@dataclass(frozen=True)
class Talent:
    """The true model: first ~ N(entry mean, τ²), next = φ rating + aging(age) + N(0, q)."""

    entry_sd: float
    drift_sd: float
    persistence: float
    aging: bool
    draft: bool

    def expected_change(self, age: np.ndarray) -> np.ndarray:
        return AGING_SLOPE * (PEAK_AGE - age) if self.aging else np.zeros(len(age))

    def rookie_mean(self, pick: np.ndarray) -> np.ndarray:
        return -DRAFT_SLOPE * np.log(pick) if self.draft else np.zeros(len(pick))

    def draw(
        self, players: pd.DataFrame, played: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Offense and defense by (season, player, end), given who played by (season, player).

        A walk starts in the first season played, and keeps stepping through any gap.
        """
        debut = played.argmax(axis=0)
        first_age = FIRST_YEAR - players["birth_date"].dt.year.to_numpy()
        pick = players["draft_pick"].fillna(UNDRAFTED_PICK).to_numpy(dtype=float)
        entry = _halves(np.where(debut > 0, self.rookie_mean(pick), 0), self.entry_sd, rng)

        skill = [entry]
        for season in range(1, len(played)):
            step = _halves(self.expected_change(first_age + season - 1), self.drift_sd, rng)
            walked = self.persistence * skill[-1] + step
            skill.append(np.where((debut < season)[:, None], walked, entry))
        return np.stack(skill)


def _halves(mean: np.ndarray, sd: float, rng: np.random.Generator) -> np.ndarray:
    """Independent offense and defense whose sum is N(mean, sd²)."""
    return rng.normal(mean[:, None] / 2, sd / np.sqrt(2), size=(len(mean), 2))
