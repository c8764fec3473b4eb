"""Player covariates, standardised so that the average possession is played by a zero."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.design.roster import locate, pick
from bayesrapm.design.seasons import decimal_years, last_season
from bayesrapm.errors import InputError

UNDRAFTED_PICK = 70.0
AGES = ("age", "age squared")
_READS = {"age": "birth_date", "draft": "draft_pick"}


def available(stints: Stints) -> tuple[str, ...]:
    """The ready-made player covariates that these stints and their biographies allow."""
    names = [name for name, column in _READS.items() if column in stints.players]
    dated = "date" in stints.games or 1900 < last_season(stints)[1] < 2200
    return (*(name for name in names if dated or name != "age"), "playing_time")


def is_seasonal(name: str) -> bool:
    """Whether a trait is known only once a season has been played."""
    return name == "playing_time" or name.startswith("box ")


@dataclass(frozen=True)
class Traits:
    """Names and scaling of the player covariates. Mid-season falls at year + `phase`."""

    names: Sequence[str] = ()
    phase: float = 1.0
    centre: Sequence[float] = ()
    scale: Sequence[float] = ()

    @classmethod
    def learn(cls, covariates: Sequence[str], stints: Stints, roster: pd.DataFrame) -> Self:
        """Take the scaling from one season, so that later seasons cannot change it."""
        for covariate in covariates:
            _require_source(covariate, stints)
        names = [name for c in covariates for name in (AGES if c == "age" else [c])]
        names += [name for name in roster if name.startswith("box ")]
        year, phase = last_season(stints)[1], cls.phase
        if "date" in stints.games:
            dates = stints.games["date"].to_numpy()
            latest = dates[stints.games["year"].to_numpy() == year] if stints.seasons else dates
            phase = float(np.median(decimal_years(latest))) - year
        traits = cls(names, phase, [0.0] * len(names), [1.0] * len(names))
        if not names:
            return traits
        raw = np.ma.masked_invalid(traits.raw(stints.players, roster.index, year, roster))
        centre = np.ma.average(raw, axis=0, weights=roster["possessions"].to_numpy())
        spread = np.ma.filled(raw.std(axis=0), 0)
        return replace(
            traits,
            centre=np.ma.filled(centre, 0).tolist(),
            scale=np.where(spread > 1e-9, spread, 1).tolist(),
        )

    def values(
        self, players: pd.DataFrame, ids: pd.Index, year: int, roster: pd.DataFrame | None
    ) -> np.ndarray:
        """Shape (player, trait). What is not known of a player counts as average."""
        return self.standardise(self.raw(players, ids, year, roster))

    def standardise(self, raw: np.ndarray) -> np.ndarray:
        return np.nan_to_num((raw - self.centre) / self.scale)

    def raw(
        self, players: pd.DataFrame, ids: pd.Index, year: int, roster: pd.DataFrame | None
    ) -> np.ndarray:
        """The traits in their own units. `roster` is that year's, or None before a debut."""
        person = locate(players.index, ids)
        member = np.full(len(ids), -1) if roster is None else locate(roster.index, ids)

        def lookup(table: pd.DataFrame | None, rows: np.ndarray, column: str) -> np.ndarray:
            if table is None or column not in table:
                return np.full(len(ids), np.nan)
            values = table[column].to_numpy()
            numbers = decimal_years(values) if column == "birth_date" else values.astype(float)
            return pick(numbers, rows, np.nan)

        def trait(name: str) -> np.ndarray:
            if name in AGES:
                return age_terms(year + self.phase - lookup(players, person, "birth_date"))[name]
            if name == "draft":
                picks = lookup(players, person, "draft_pick")
                undrafted = np.where(person < 0, np.nan, UNDRAFTED_PICK)
                return np.log(np.where(picks > 0, picks, undrafted))
            if name == "playing_time":
                return np.nan_to_num(lookup(roster, member, "share"))
            return (
                lookup(roster, member, name) if is_seasonal(name) else lookup(players, person, name)
            )

        return np.reshape([trait(name) for name in self.names], (len(self.names), len(ids))).T


def age_terms(age: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(AGES, (age, (age - 27) ** 2), strict=True))


def _require_source(covariate: str, stints: Stints) -> None:
    valid = [*available(stints), *stints.players.select_dtypes(["number", "bool"])]
    if covariate in valid:
        return
    if covariate in _READS:
        also = ", and stints with dates or years" * (covariate == "age")
        raise InputError(
            f"The covariate {covariate!r} needs a players table with {_READS[covariate]}{also}."
        )
    raise InputError(f"No player covariate named {covariate!r}. Available: {', '.join(valid)}.")
