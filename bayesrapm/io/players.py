"""Reading the players table: names and biographies."""

import re

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.cells import dates
from bayesrapm.data.players import with_id_type
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.columns import Vocabulary, rename, require
from bayesrapm.io.tables import Source, opened, source_name

VOCABULARY: Vocabulary = {
    "player_id": "person_id id",
    "name": "player_name full_name player",
    "birth_date": "date_of_birth dob",
    "draft_year": "",
    "draft_pick": "",
}


def _draft_numbers(column: pd.Series) -> np.ndarray:
    """The NBA's own tables say "Undrafted" where there is no number."""
    return cells.numbers(column.mask(column.astype("str").str.strip().str.lower() == "undrafted"))


PARSERS = {
    "player_id": cells.texts,
    "name": cells.texts,
    "birth_date": dates,
    "draft_year": _draft_numbers,
    "draft_pick": _draft_numbers,
}


def read_players(source: Source, stints: Stints) -> pd.DataFrame:
    """Biographies, indexed by ids of the stints' type. Impossible details count as missing."""
    player_ids = stints.player_ids
    with opened(source, "players") as table:
        players = with_id_type(parse_players(table), player_ids)
        if len(table) and not players.index.isin(player_ids).any():
            raise InputError(
                f"none of its player ids is in the stints, whose ids look like {player_ids[0]}."
            )
        return without_impossible(players, stints, source_name(source, "players"))


def parse_players(table: pd.DataFrame) -> pd.DataFrame:
    """Biographies by player id, as text. A player's row may be repeated, but not contradicted."""
    table = rename(table, VOCABULARY)
    require(table, ["player_id"], advice="")
    known = {name: parse(table[name]) for name, parse in PARSERS.items() if name in table}
    others = cells.typed(table.drop(columns=list(known)))
    trimmed = {name: column.str.strip() for name, column in others.select_dtypes("str").items()}
    table = table.assign(**known, **others.assign(**trimmed))
    table = table.dropna(subset="player_id")
    ids = table["player_id"]
    if ids.str.fullmatch(cells.INTEGER).all():  # 007 is player 7
        ids = ids.str.replace(r"^0+(\d)", r"\1", regex=True)
    if not ids.duplicated().any():
        return table.set_index("player_id")
    details = table.drop(columns="player_id").groupby(ids, sort=False)
    merged, differs = details.first(), details.nunique() > 1
    clashing = differs.index[differs.filter(known).any(axis=1)]
    again = (ids.duplicated() & ids.isin(clashing)).to_numpy()
    cells.refuse(table["player_id"], again, "is given twice, with other details")
    if differs.any(axis=None):
        player, column = differs.stack().idxmax()
        warn(
            f"{differs.any(axis=1).sum():,} players are listed twice with other details, such as "
            f"the {column} of {player}. Those details count as missing; keep one row for each.",
            DataWarning,
        )
    return merged.mask(differs)


# MERGED: Details of a biography that cannot be true. One would bend the age curve for everyone.
# MERGED:
# MERGED: Ages and sizes are judged against the league's own, so that youth, veterans' and historic
# MERGED: pass, in any unit of length or weight.
PLAYING_AGES = (3, 90)
DRAFT_AGES = (14, 50)
FIRST_DRAFT = 1947
LAST_PICK = 300  # the longest drafts had about 240
# What an empty date becomes in a spreadsheet (this day or one just before), and in Unix time.
SPREADSHEET_ZERO, UNIX_ZERO = pd.Timestamp("1900-01-01"), pd.Timestamp("1970-01-01")
# How many times larger or smaller than the median a player can be.
SIZE_FACTORS = {"height": 1.6, "weight": 4.0}


def without_impossible(players: pd.DataFrame, stints: Stints, name: str) -> pd.DataFrame:
    """The table with impossible cells blanked, and one warning that gives an example of each."""
    faults = {}
    born = pd.Series(np.nan, players.index)
    if "birth_date" in players:
        faults["birth_date"] = _impossible_births(players["birth_date"], stints)
        born = _years(players["birth_date"]).mask(faults["birth_date"])
    # A draft year or pick of zero or less is a common way to say undrafted.
    if "draft_year" in players:
        year = players["draft_year"]
        faults["draft_year"] = (year > 0) & (
            _outside(year, FIRST_DRAFT, _present(stints) + 1) | _outside(year - born, *DRAFT_AGES)
        )
    if "draft_pick" in players:
        pick = players["draft_pick"]
        faults["draft_pick"] = (pick > 0) & ((pick > LAST_PICK) | (pick != pick.round()))
    for column, sizes in players.select_dtypes("number").items():
        if factor := SIZE_FACTORS.get(_measure(str(column))):
            usual = sizes[sizes > 0].median()
            faults[str(column)] = _outside(sizes, usual / factor, usual * factor)

    faults = {column: bad for column, bad in faults.items() if bad.any()}
    if faults:
        found = "; ".join(_example(players, column, bad) for column, bad in faults.items())
        advice = "Correct them in the players table."
        warn(f"{name}: impossible values count as missing: {found}. {advice}", DataWarning)
    return players.assign(**{column: players[column].mask(bad) for column, bad in faults.items()})


def _impossible_births(dates: pd.Series, stints: Stints) -> pd.Series:
    born = _years(dates)
    ages = _careers(stints).reindex(dates.index).sub(born, axis=0)
    youngest, oldest = ages["first"], ages["last"]
    # Of someone who is not seen to play, only the calendar can be asked.
    could_play = _game_years(stints).min() - born <= PLAYING_AGES[1]
    too_early = (dates <= SPREADSHEET_ZERO) & ~could_play
    bad = oldest.isna() & (too_early | (born > _present(stints)))
    bad |= (youngest < PLAYING_AGES[0]) | (oldest > PLAYING_AGES[1])
    bad |= (youngest < youngest[~bad].quantile(0.25) / 2) | (
        oldest > 2 * oldest[~bad].quantile(0.75)
    )
    # These two days can be real birthdays, but hardly that of the oldest player by years.
    zero = dates.isin([SPREADSHEET_ZERO, UNIX_ZERO])
    return bad | (zero & (oldest > oldest[~bad & ~zero].max() + 2))


def _careers(stints: Stints) -> pd.DataFrame:
    """When each player first and last plays, in years. Empty if the stints do not say."""
    when = _game_years(stints)[stints.game].repeat(stints.lineups[0].size)
    first, last = np.full((2, len(stints.player_ids)), [[np.inf], [-np.inf]])
    np.fmin.at(first, stints.lineups.ravel(), when)
    np.fmax.at(last, stints.lineups.ravel(), when)
    return pd.DataFrame({"first": first, "last": last}, stints.player_ids)[np.isfinite(first)]


def _game_years(stints: Stints) -> np.ndarray:
    games = stints.games
    if "date" in games:
        return _years(games["date"]).to_numpy()
    if "year" in games and games["year"].between(1890, 2200).all():
        return games["year"].to_numpy() + 0.5
    return np.full(len(games), np.nan)


def _present(stints: Stints) -> float:
    """A simulated league may run past today."""
    return np.fmax(pd.Timestamp.now().year + 1, _game_years(stints).max())


def _years(dates: pd.Series) -> pd.Series:
    return dates.dt.year + (dates.dt.day_of_year - 1) / 365.25


def _outside(values: pd.Series, low: float, high: float) -> pd.Series:
    return ((values < low) | (values > high)).fillna(False)


def _measure(column: str) -> str:
    """A column's name without its unit: height for height_in or Height (cm)."""
    return re.sub(r"[\W_]*(in|inches|cm|m|kg|lbs?)?\W*$", "", column.lower())


def _example(players: pd.DataFrame, column: str, bad: pd.Series) -> str:
    player = bad.idxmax()
    value = players.at[player, column]
    shown = f"{value:g}" if column != "birth_date" else str(value.to_datetime64())[:10]
    return f"{column} {shown} of player {player}" + f" and {bad.sum() - 1:,} more" * int(
        bad.sum() > 1
    )
