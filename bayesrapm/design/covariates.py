"""Stint covariates: what moves the home margin, other than the players on the floor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import exprel

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError


def possession_imbalance(stints: Stints) -> np.ndarray:
    """The home side's spare possessions, per 100."""
    return 100 * (stints.possessions[:, 0] - stints.possessions[:, 1]) / stints.weight


def running_lead(stints: Stints) -> np.ndarray:
    """The home side's lead as the stint begins."""
    before = np.cumsum(stints.margin) - stints.margin
    first_stint = np.searchsorted(stints.game, stints.game)
    return before - before[first_stint]


def surviving_share(stints: Stints, lead_effect: float) -> np.ndarray:
    """How much of an edge in ratings reaches the final margin, given that leads shrink.

    The expected lead follows dL = (edge + lead_effect L) dw / 100. Over a game it grows to
    (eᵏ − 1)/k of what the edge alone would give, with k = lead_effect Σw / 100.
    """
    return exprel(lead_effect * stints.game_weight / 100)[stints.game]


def back_to_back(stints: Stints) -> np.ndarray:
    """+1 if only the home team played the day before, and -1 if only the away team did."""
    games = stints.games
    if "home_back_to_back" not in games:
        raise InputError("The back_to_back covariate needs columns date, home_team and away_team.")
    tired = games[["home_back_to_back", "away_back_to_back"]].to_numpy(float)
    return (tired[:, 0] - tired[:, 1])[stints.game]


READY_MADE: dict[str, Callable[[Stints], np.ndarray]] = {
    term.__name__: term for term in (possession_imbalance, running_lead, back_to_back)
}
_NEED_THE_OUTCOME = ("possession_imbalance", "running_lead")


def available(stints: Stints) -> list[str]:
    """The ready-made covariates that these stints allow, and in which they vary."""
    names = [
        name for name in READY_MADE if name != "back_to_back" or "home_back_to_back" in stints.games
    ]
    return [name for name in names if np.ptp(READY_MADE[name](stints)) > 0]


@dataclass(frozen=True)
class Covariate:
    """A linear term in the home margin: a ready-made one, or a numeric column of the stints.

    Parameters
    ----------
    name
        "possession_imbalance", "running_lead", "back_to_back" or the name of a column.
    outcome
        True if the column is known only once the game is played. It then adjusts the ratings,
        and forecasts never read it.
    """

    name: str
    outcome: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "outcome", self.outcome or self.name in _NEED_THE_OUTCOME)

    def values(self, stints: Stints) -> np.ndarray:
        """One value per stint. An outcome is centred by season, so that 0 is its forecast."""
        ready_made = READY_MADE.get(self.name)
        values = ready_made(stints) if ready_made else self._column(stints)
        if not self.outcome:
            return values
        season, weight = season_index(stints), stints.weight
        return values - (np.bincount(season, weight * values) / np.bincount(season, weight))[season]

    def _column(self, stints: Stints) -> np.ndarray:
        if self.name not in stints.extra:
            known = ", ".join([*READY_MADE, *map(str, stints.extra)])
            raise InputError(f"No covariate named {self.name!r}. These stints offer: {known}.")
        column = stints.extra[self.name]
        values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            raise InputError(
                f"Covariate {self.name!r} must be a number in every stint; got "
                f"{column.iloc[row]!r} in game {stints.games.index[stints.game[row]]}."
            )
        return values


def season_index(stints: Stints) -> np.ndarray:
    """Each stint's position in `stints.seasons`, or 0 throughout if the table names none."""
    if "season" not in stints.games:
        return np.zeros(len(stints), np.intp)
    return pd.factorize(stints.games["season"])[0][stints.game]
