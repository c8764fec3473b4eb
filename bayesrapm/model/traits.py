"""Traits: what is known of each player, as numbers centred on the league's average.

Season totals of box scores become traits too. They all but give that season's margins, so they
inform only the season after.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayesrapm.data.cells import locate
from bayesrapm.data.games import start_year
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.model.index import pick
from bayesrapm.model.recent_play import FORM_COVARIATES
from bayesrapm.model.seasons import PlayerContext, last_season

UNDRAFTED_PICK = 70.0
PEAK_AGE = 27
MOST_CATEGORIES = 40
_READS = {"age": "birth_date", "draft": "draft_pick"}
# Box-score rates start from this many possessions of average play, so a cameo is not an outlier.
PADDING = 300.0
# Columns that say how much a player played, with the possessions in each unit.
_PLAYED = {"possessions": 1, "minutes": 2}


@dataclass(frozen=True)
class Trait:
    """One player covariate: (raw value − centre) / scale.

    Its `kind` says how the raw value comes from `column`. These read the players table: "age",
    "age squared", "draft", "number", and "category", which is 1 for those in `category`. A "roster"
    trait is known only once a season has been played, and "totals" is one that may inform only the
    next. Ages are taken `midseason` years after the start of the season's year.
    """

    name: str
    kind: str
    column: str
    category: str = ""
    centre: float = 0.0
    scale: float = 1.0
    midseason: float = field(default=1.0, compare=False)

    @property
    def is_seasonal(self) -> bool:
        return self.kind in ("roster", "totals")

    @property
    def is_ready_made(self) -> bool:
        """Whether it is built in, with known units, and not a user's column of the same name."""
        is_playing_time = self.kind == "roster" and self.column == "share"
        return is_playing_time or self.kind in ("age", "age squared", "draft")

    def raw(self, table: pd.DataFrame | None, rows: np.ndarray, year: int) -> np.ndarray:
        """The values of these rows of the table, with NaN for what is not known."""
        if table is None or self.column not in table:
            values = np.full(len(rows), np.nan)
        elif self.kind in ("age", "age squared"):
            born = pick(_decimal_years(table[self.column].to_numpy()), rows, np.nan)
            values = self.at_age(year + self.midseason - born)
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

    def standardise(self, raw: np.ndarray) -> np.ndarray:
        """Centre and scale raw values. A missing one counts as average."""
        return np.nan_to_num((raw - self.centre) / self.scale)


def trait_values(
    traits: Sequence[Trait], ids: pd.Index, context: PlayerContext, roster: pd.DataFrame | None
) -> dict[str, np.ndarray]:
    """Each standardised trait of these players. `roster` is that year's, or None before a debut."""
    raw = _raw_values(traits, ids, context, roster)
    return {trait.name: trait.standardise(each) for trait, each in zip(traits, raw, strict=True)}


def _raw_values(
    traits: Sequence[Trait], ids: pd.Index, context: PlayerContext, roster: pd.DataFrame | None
) -> list[np.ndarray]:
    if not traits:
        return []
    person = locate(context.players.index, ids)
    member = np.full(len(ids), -1) if roster is None else locate(roster.index, ids)
    sources = {True: (roster, member), False: (context.players, person)}
    return [trait.raw(*sources[trait.is_seasonal], context.year) for trait in traits]


def learn_traits(names: Sequence[str], first: Stints, context: PlayerContext) -> list[Trait]:
    """The named traits, scaled by the `first` season alone so that no later one changes them."""
    traits = [trait for name in names for trait in _find_traits(name, first)]
    if not traits:
        return []
    if "date" in first.games:
        dates = first.games["date"].to_numpy()
        latest = dates[first.games["year"].to_numpy() == context.year] if first.seasons else dates
        midseason = float(np.median(_decimal_years(latest))) - context.year
        traits = [replace(trait, midseason=midseason) for trait in traits]
    roster = context.latest_roster
    raw = np.ma.masked_invalid(np.transpose(_raw_values(traits, roster.index, context, roster)))
    centres = np.ma.filled(np.ma.average(raw, 0, roster["possessions"].to_numpy()), 0)
    return [
        replace(t, centre=float(centre), scale=float(sd) if sd > 1e-9 and not t.category else 1)
        for t, centre, sd in zip(traits, centres, np.ma.filled(raw.std(axis=0), 0), strict=True)
    ]


def available_traits(stints: Stints) -> tuple[str, ...]:
    """The ready-made player covariates that these stints and their biographies allow."""
    names = [name for name, column in _READS.items() if column in stints.players]
    dated = "date" in stints.games or 1900 < last_season(stints)[1] < 2200
    return (*(name for name in names if dated or name != "age"), "playing_time")


def categories(column: pd.Series) -> np.ndarray:
    """A column as text, with "" where it is empty. The number 3.0 is "3"."""
    text = column.astype("str").fillna("")
    if pd.api.types.is_float_dtype(column):
        text = text.str.removesuffix(".0")
    return text.to_numpy(object)


def _find_traits(name: str, stints: Stints) -> list[Trait]:
    if name in available_traits(stints):
        return {
            "age": [Trait(kind, kind, "birth_date") for kind in ("age", "age squared")],
            "draft": [Trait("draft", "draft", "draft_pick")],
            "playing_time": [Trait("playing_time", "roster", "share")],
        }[name]
    if name in stints.players.select_dtypes(["number", "bool"]):
        return [Trait(name, "number", name)]
    if name in _READS:
        also = ", and stints with dates or years" if name == "age" else ""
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


def _decimal_years(dates: np.ndarray) -> np.ndarray:
    return 1970 + (dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / 365.2425


def rate_names(totals: pd.DataFrame) -> list[str]:
    return [f"box {count}" for count in totals if count not in _PLAYED]


def with_own_rates(roster: pd.DataFrame, totals: pd.DataFrame, stints: Stints) -> pd.DataFrame:
    """The roster with its season's rates, for the step to the next season."""
    own = totals[totals.index.get_level_values("season").isin(stints.seasons)].droplevel("season")
    assert stints.points is not None
    counted = own["pts"][locate(roster.index, own.index) >= 0].sum() if "pts" in own else np.nan
    if counted > 1.05 * stints.points.sum():
        raise InputError(
            f"The box scores of {stints.seasons[0]} count {counted:,.0f} points and the stints "
            f"{stints.points.sum():,.0f}, so they would leak other games into the fit. Give totals "
            "of the same games as the stints, or game logs."
        )
    return _with_rates(roster, own, roster["possessions"].to_numpy())


def with_earlier_rates(roster: pd.DataFrame, totals: pd.DataFrame, stints: Stints) -> pd.DataFrame:
    """The roster with the rates of the last season before these stints.

    Unless the table says how much each player played, the totals themselves stand for rates.
    """
    first = start_year(stints.seasons[0])
    years = {start_year(label): label for label in totals.index.unique("season")}
    earlier = [year for year in years if year is not None and first is not None and year < first]
    if not earlier:
        raise InputError(
            f"The box scores have no season before {stints.seasons[0]}. A season's own totals "
            "would leak its margins into the prior. Give the totals of an earlier season, or game "
            "logs."
        )
    return _with_rates(roster, totals.loc[years[max(earlier)]], np.full(len(roster), PADDING))


def _with_rates(roster: pd.DataFrame, totals: pd.DataFrame, played: np.ndarray) -> pd.DataFrame:
    """Add box-score rates, standardised within the season. A player with no totals has NaN."""
    rows = locate(totals.index, roster.index)
    counts = totals.drop(columns=list(_PLAYED), errors="ignore")
    known, rates = rows >= 0, np.full((len(roster), counts.shape[1]), np.nan)
    if known.any():
        own, played = counts.to_numpy()[rows[known]], played[known]
        for column in totals.columns.intersection(list(_PLAYED))[:1]:
            played = _PLAYED[column] * totals[column].to_numpy()[rows[known]]
        above = (own - np.outer(played, own.sum(0) / played.sum())) / (played[:, None] + PADDING)
        rates[known] = above / np.where(above.std(0) > 1e-12, above.std(0), 1)
    return roster.join(pd.DataFrame(rates, roster.index, rate_names(totals)))
