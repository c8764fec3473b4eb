"""Stint covariates: what moves the home margin, other than the players on the floor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.model.seasons import season_index
from bayesrapm.model.targets import column_numbers


def possession_imbalance(stints: Stints) -> np.ndarray:
    """The home side's spare possessions, per 100."""
    return 100 * (stints.possessions[:, 0] - stints.possessions[:, 1]) / stints.weight


def running_lead(stints: Stints) -> np.ndarray:
    """The home side's lead as the stint begins."""
    if stints.lead is None:
        raise InputError(
            "The running_lead covariate needs whole games whose rows are in play order, or a "
            "column named lead. These stints have neither."
        )
    return stints.lead


def share_of_edge(possessions: np.ndarray, lead_effect: float) -> np.ndarray:
    """How much of an edge in ratings reaches the final margin, given that leads shrink.

    The expected lead follows dL = (edge + lead_effect L) dw / 100. Over a game it grows to
    (eᵏ − 1)/k of what the edge alone would give, with k = lead_effect Σw / 100.
    """
    return exprel(lead_effect * possessions / 100)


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


def available_covariates(stints: Stints) -> list[str]:
    """The ready-made covariates that these stints allow, and in which they vary."""
    allowed = {
        "possession_imbalance": True,
        "running_lead": stints.lead is not None,
        "back_to_back": "home_back_to_back" in stints.games or "back_to_back" in stints.extra,
    }
    return [n for n in READY_MADE if allowed[n] and np.ptp(Covariate(n).raw(stints)) > 0]


@dataclass(frozen=True)
class Covariate:
    """Something other than the players that moves a stint's margin, for a model's `covariates`.

    The model learns how many points per 100 possessions each unit of it is worth. A plain name
    does as well in `covariates`, unless you need `outcome=True`.

    Parameters
    ----------
    name
        "possession_imbalance", "running_lead", "back_to_back", or a numeric column of the stints.
    outcome
        True if the column is known only once the game is played. It then adjusts the ratings,
        and forecasts never read it. "possession_imbalance" and "running_lead" are always outcomes.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> stints = stints.assign(blowout=abs(stints.lead) >= 15)
    >>> model = br.RidgeRAPM(covariates=["back_to_back", br.Covariate("blowout", outcome=True)])
    >>> sorted(br.effects(model.fit(stints), "covariate_effect").index)
    ['back_to_back', 'blowout']
    """

    name: str
    outcome: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "outcome", self.outcome or self.name in _NEED_THE_OUTCOME)

    def values(self, stints: Stints, sequential: bool = False) -> np.ndarray:
        """One value per stint. An outcome is centred by season, so that 0 is its forecast.

        A `sequential` model leaves the ready-made ones as they are, since 0 is their value at tip-off.
        """
        if not self.outcome:
            return self.raw(stints)
        if stints.points is None:
            return np.zeros(len(stints))
        if sequential and self.name in READY_MADE:
            return self.raw(stints)
        values, season = self.raw(stints), season_index(stints)
        # What is taken out goes to the home advantage, so a neutral site keeps its own values.
        centred = stints.at_home[stints.game] | (not stints.at_home.any())
        weight = stints.weight * centred * (1 if stints.importance is None else stints.importance)
        mean = np.bincount(season, weight * values) / np.bincount(season, weight).clip(1e-300)
        return values - mean[season] * centred

    def raw(self, stints: Stints) -> np.ndarray:
        """The table's own column of this name, or else the ready-made covariate."""
        if self.name in READY_MADE and self.name not in stints.extra:
            return READY_MADE[self.name](stints)
        if self.name in stints.games.select_dtypes(bool):  # such as neutral or playoffs
            return stints.games[self.name].to_numpy(float)[stints.game]
        if self.name not in stints.extra:
            known = ", ".join([*READY_MADE, *map(str, stints.extra)])
            raise InputError(f"No covariate named {self.name!r}. These stints offer: {known}.")
        return column_numbers(stints, self.name, f"Covariate {self.name!r}")
