"""Player covariates, centred on the league average, weighted by possessions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.model.index import locate, pick
from bayesrapm.model.recent_play import FORM_COVARIATES
from bayesrapm.model.seasons import decimal_years, last_season

UNDRAFTED_PICK = 70.0
PEAK_AGE = 27
MOST_CATEGORIES = 40
_READS = {"age": "birth_date", "draft": "draft_pick"}


def available_traits(stints: Stints) -> tuple[str, ...]:
    """The ready-made player covariates that these stints and their biographies allow."""
    names = [name for name, column in _READS.items() if column in stints.players]
    dated = "date" in stints.games or 1900 < last_season(stints)[1] < 2200
    return (*(name for name in names if dated or name != "age"), "playing_time")


@dataclass(frozen=True)
class Trait:
    """One covariate: (raw value − centre) / scale.

    Its `kind` says how the raw value comes from `column`. These read the players table: "age",
    "age squared", "draft", "number", and "category", which is 1 for those in `category`. A "roster"
    trait is known only once a season has been played, and "totals" is one that may inform only the
    next.
    """

    name: str
    kind: str
    column: str
    category: str = ""
    centre: float = 0.0
    scale: float = 1.0

    @property
    def is_seasonal(self) -> bool:
        return self.kind in ("roster", "totals")

    @property
    def is_ready_made(self) -> bool:
        """Whether its units are known. A user's column may have the name of one that is."""
        return self.kind in ("age", "age squared", "draft") or (self.kind, self.column) == (
            "roster",
            "share",
        )

    def raw(self, table: pd.DataFrame | None, rows: np.ndarray, when: float) -> np.ndarray:
        """From these rows of the table, with NaN for what is not known."""
        if table is None or self.column not in table:
            values = np.full(len(rows), np.nan)
        elif self.kind in ("age", "age squared"):
            values = self.at_age(
                when - pick(decimal_years(table[self.column].to_numpy()), rows, np.nan)
            )
        elif self.kind == "category":
            text = categories(table[self.column])
            values = pick(np.where(text == "", np.nan, text == self.category), rows, np.nan)
        else:
            values = pick(table[self.column].to_numpy(float, na_value=np.nan), rows, np.nan)
        if self.kind == "draft":
            return np.log(np.where(values > 0, values, np.where(rows < 0, np.nan, UNDRAFTED_PICK)))
        return np.nan_to_num(values) if self.name == "playing_time" else values

    def at_age(self, age: np.ndarray) -> np.ndarray:
        """The raw value of someone of whom only the age is known."""
        return {"age": age, "age squared": (age - PEAK_AGE) ** 2}.get(self.kind, age * np.nan)


@dataclass(frozen=True)
class Traits:
    """Some player covariates. Ages are taken at mid-season, which falls at year + `phase`."""

    each: Sequence[Trait] = ()
    phase: float = 1.0

    @classmethod
    def learn(
        cls, names: Sequence[str], stints: Stints, roster: pd.DataFrame, rates: Sequence[Trait] = ()
    ) -> Self:
        """Take the scaling from one season, so that later seasons cannot change it.

        `rates` are further traits, which are already standardised.
        """
        each = [trait for name in names for trait in _named(name, stints)]
        if not each:
            return cls(tuple(rates))
        year, phase = last_season(stints)[1], cls.phase
        if "date" in stints.games:
            dates = stints.games["date"].to_numpy()
            latest = dates[stints.games["year"].to_numpy() == year] if stints.seasons else dates
            phase = float(np.median(decimal_years(latest))) - year
        raw = np.ma.masked_invalid(cls(each, phase).raw(stints.players, roster.index, year, roster))
        centres = np.ma.filled(np.ma.average(raw, 0, roster["possessions"].to_numpy()), 0)
        scaled = [
            replace(t, centre=float(centre), scale=float(sd) if sd > 1e-9 and not t.category else 1)
            for t, centre, sd in zip(each, centres, np.ma.filled(raw.std(axis=0), 0), strict=True)
        ]
        return cls((*scaled, *rates), phase)

    @property
    def names(self) -> list[str]:
        return [trait.name for trait in self.each]

    def values(
        self, players: pd.DataFrame, ids: pd.Index, year: int, roster: pd.DataFrame | None
    ) -> np.ndarray:
        """Shape (player, trait). What is not known of a player counts as average."""
        return self.standardise(self.raw(players, ids, year, roster))

    def standardise(self, raw: np.ndarray) -> np.ndarray:
        return np.nan_to_num((raw - [t.centre for t in self.each]) / [t.scale for t in self.each])

    def raw(
        self, players: pd.DataFrame, ids: pd.Index, year: int, roster: pd.DataFrame | None
    ) -> np.ndarray:
        """The traits in their own units. `roster` is that year's, or None before a debut."""
        if not self.each:
            return np.empty((len(ids), 0))
        person = locate(players.index, ids)
        member = np.full(len(ids), -1) if roster is None else locate(roster.index, ids)
        sources = {True: (roster, member), False: (players, person)}
        return np.transpose([t.raw(*sources[t.is_seasonal], year + self.phase) for t in self.each])


NO_TRAITS = Traits()


def categories(column: pd.Series) -> np.ndarray:
    """A column as text, with "" where it is empty. The number 3.0 is "3"."""
    text = column.astype("str").fillna("")
    if pd.api.types.is_float_dtype(column):
        text = text.str.removesuffix(".0")
    return text.to_numpy(object)


def _named(name: str, stints: Stints) -> list[Trait]:
    if name in available_traits(stints):
        return {
            "age": [Trait(kind, kind, "birth_date") for kind in ("age", "age squared")],
            "draft": [Trait("draft", "draft", "draft_pick")],
            "playing_time": [Trait("playing_time", "roster", "share")],
        }[name]
    if name in stints.players.select_dtypes(["number", "bool"]):
        return [Trait(name, "number", name)]
    if name in _READS:
        also = ", and stints with dates or years" * (name == "age")
        raise InputError(f"The covariate {name!r} needs a players table with {_READS[name]}{also}.")
    columns = stints.players.select_dtypes(exclude=["datetime"]).columns.drop("name", "ignore")
    if name not in columns:
        valid = ", ".join([*available_traits(stints), *FORM_COVARIATES, *columns])
        raise InputError(f"No player covariate named {name!r}. Available: {valid}.")
    found = sorted(set(categories(stints.players[name])) - {""})
    if len(found) > MOST_CATEGORIES:
        raise InputError(
            f"{name} has {len(found)} values, and a covariate may have {MOST_CATEGORIES}. "
            f"Pool players by it instead, with terms=[Group({name!r})]."
        )
    return [Trait(f"{name} {category}", "category", name, category) for category in found]
