"""Who the players are: the players table, names beside lineups, and college ids.

A detail of a biography that cannot be true counts as missing, since one would bend the age curve
for everyone. Ages and sizes are judged against the league's own, so that youth, veterans' and
historic leagues pass, in any unit of length or weight.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import TEAMS
from bayesrapm.data.names import cast_player_ids, merge_players
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.columns import Vocabulary, find_columns, rename_columns, require_columns
from bayesrapm.io.tables import Source, open_table, source_name

VOCABULARY: Vocabulary = {
    "player_id": "person_id id",
    "name": "player_name full_name player",
    "birth_date": "date_of_birth dob",
    "draft_year": "",
    "draft_pick": "",
}
PLAYING_AGES = (3, 90)
DRAFT_AGES = (14, 50)
FIRST_DRAFT = 1947
LAST_PICK = 300  # the longest drafts had about 240
# What an empty date becomes in a spreadsheet (this day or one just before), and in Unix time.
SPREADSHEET_ZERO, UNIX_ZERO = pd.Timestamp("1900-01-01"), pd.Timestamp("1970-01-01")
# How many times larger or smaller than the median a player can be.
SIZE_FACTORS = {"height": 1.6, "weight": 4.0}
# Lineups from stats.ncaa.org are names such as JANE.DOE.
NCAA_NAME = r"[A-Z][^a-z\s.]*(\.[^a-z\s.]*)+"


def add_players(stints: Stints, source: Source) -> Stints:
    """Give the stints the biographies in a players table."""
    ids = stints.player_ids
    is_college = re.match(rf"{NCAA_NAME} \(", str(ids[0]))
    with open_table(source, "players") as table:
        players = cast_player_ids(
            parse_players(add_college_ids(table) if is_college else table), ids
        )
        if len(table) and not players.index.isin(ids).any():
            raise InputError(
                f"none of its player ids is in the stints, whose ids look like {ids[0]}."
            )
    players = blank_impossible(players, stints, source_name(source, "players"))
    if is_college:  # whose names came with the stints, opponents' included
        players = merge_players([stints.players, players], ids)
    return replace(stints, players=players)


def parse_players(table: pd.DataFrame) -> pd.DataFrame:
    """Index biographies by player id, as text. A row may be repeated, but not contradicted."""
    table = rename_columns(table, VOCABULARY)
    require_columns(table, ["player_id"], advice="")
    parsers = {"birth_date": cells.dates, "draft_year": _draft_number, "draft_pick": _draft_number}
    known = {n: parsers.get(n, cells.texts)(table[n]) for n in VOCABULARY if n in table}
    others = cells.infer_types(table.drop(columns=list(known)))
    trimmed = {name: column.str.strip() for name, column in others.select_dtypes("str").items()}
    table = table.assign(**known, **others.assign(**trimmed)).dropna(subset="player_id")
    ids = table["player_id"]
    if ids.str.fullmatch(cells.INTEGER).all():  # 007 is player 7
        ids = ids.str.replace(r"^0+(\d)", r"\1", regex=True)
    if not ids.duplicated().any():
        return table.set_index("player_id")
    details = table.drop(columns="player_id").groupby(ids, sort=False)
    differs = details.nunique() > 1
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
    return details.first().mask(differs)


def _draft_number(column: pd.Series) -> np.ndarray:
    """The NBA's own tables say "Undrafted" where there is no number."""
    return cells.numbers(column.mask(column.astype("str").str.strip().str.lower() == "undrafted"))


def read_slot_names(table: pd.DataFrame, prefixes: tuple[str, str], ids: pd.Index) -> pd.DataFrame:
    """Make a players table from columns such as HomePlayer1Name, beside each slot's ids."""
    spellings = {f"{each}_#": f"{each}_player_#_name {each}_#_name" for each in prefixes}
    found = find_columns([name for name in table if name.lower().endswith("name")], spellings)
    pairs = [
        table[[slot, name]].drop_duplicates().apply(cells.texts).set_axis(["id", "name"], axis=1)
        for slot, name in found.items()
        if slot in table
    ]
    if not pairs:
        return pd.DataFrame(index=ids[:0])
    return cast_player_ids(pd.concat(pairs).dropna().set_index("id").rename_axis("player_id"), ids)


# College ids


def add_college_ids(roster: pd.DataFrame) -> pd.DataFrame:
    """Give a roster the stints' ids. Nothing tells apart two teammates of one name."""
    if not {"player", "team"} <= set(roster.columns):
        return roster
    ids = _college_ids(roster["player"], roster["team"])
    if "player_id" in roster:
        ids = ids.fillna(roster["player_id"].astype("str"))
    return roster.assign(player_id=ids).drop_duplicates("player_id")


def identify_college_players(rows: Stints, table: pd.DataFrame) -> Stints:
    """If the lineups are college names, make a player of each name at each team.

    Many opponents have no player ids, and those that exist change every season. A name with its
    team identifies everyone, and keeps namesakes at different schools apart.
    """
    ids = rows.player_ids
    if ids.dtype == "int64" or not ids.str.fullmatch(NCAA_NAME).mean() > 0.8:
        return rows
    meetings = rows.games.reindex(columns=list(TEAMS))
    if meetings.isna().any(axis=None):
        return rows
    team, teams = pd.factorize(meetings.to_numpy().ravel())
    pairs = rows.lineups.astype(np.int64) * len(teams) + team.reshape(-1, 2)[rows.game][..., None]
    known = rows.lineups >= 0
    codes, pairs = pd.factorize(pairs[known])
    names = pd.Series(ids[pairs // len(teams)])
    schools = pd.Series(teams[pairs % len(teams)], dtype="str")
    rank, ids = pd.factorize(_college_ids(names, schools), sort=True)
    ids = ids.rename("player_id")
    lineups = np.full_like(rows.lineups, -1)
    lineups[known] = rank[codes]
    lineups.sort()

    written: dict[str, str] = {}  # names as people write them, where the table has them
    for clean in table.filter(regex=r"_\d_clean_name$"):
        if (slot := clean.removesuffix("_clean_name")) in table:
            written |= dict(table[[slot, clean]].dropna().drop_duplicates(slot).to_numpy())
    spelled = names.map(written).astype("str").fillna(names.str.replace(".", " ").str.title())
    players = pd.DataFrame({"name": spelled, "team": schools}, dtype="str").set_axis(ids[rank])
    # Columns about one slot mean nothing once the lineups are sorted.
    details = rows.extra.filter(regex=r"(home|away)_\d_(player_id|clean_name)").columns
    extra = rows.extra.drop(columns=details)
    return replace(rows, player_ids=ids, lineups=lineups, players=players.sort_index(), extra=extra)


def _college_ids(names: pd.Series, teams: pd.Series) -> pd.Series:
    """Make player ids such as "JANE.DOE (Iowa)"."""
    return names.astype("str") + " (" + teams.astype("str") + ")"


# Impossible biographies


def blank_impossible(players: pd.DataFrame, stints: Stints, name: str) -> pd.DataFrame:
    """Blank the impossible cells, with one warning that gives an example from each column."""
    # A simulated league may run past today.
    present = np.fmax(pd.Timestamp.now().year + 1, _game_years(stints).max())
    faults = {}
    born = pd.Series(np.nan, players.index)
    if "birth_date" in players:
        faults["birth_date"] = _impossible_births(players["birth_date"], stints, present)
        born = _years(players["birth_date"]).mask(faults["birth_date"])
    # A draft year or pick of zero or less is a common way to say undrafted.
    if "draft_year" in players:
        year = players["draft_year"]
        wrong = _outside(year, FIRST_DRAFT, present + 1) | _outside(year - born, *DRAFT_AGES)
        faults["draft_year"] = (year > 0) & wrong
    if "draft_pick" in players:
        pick = players["draft_pick"]
        faults["draft_pick"] = (pick > 0) & ((pick > LAST_PICK) | (pick != pick.round()))
    for column, sizes in players.select_dtypes("number").items():
        # The unit is dropped from a name such as height_in or Height (cm).
        measure = re.sub(r"[\W_]*(in|inches|cm|m|kg|lbs?)?\W*$", "", str(column).lower())
        if factor := SIZE_FACTORS.get(measure):
            usual = sizes[sizes > 0].median()
            faults[str(column)] = _outside(sizes, usual / factor, usual * factor)

    faults = {column: bad for column, bad in faults.items() if bad.any()}
    if faults:
        found = "; ".join(_example(players, column, bad) for column, bad in faults.items())
        advice = "Correct them in the players table."
        warn(f"{name}: impossible values count as missing: {found}. {advice}", DataWarning)
    return players.assign(**{column: players[column].mask(bad) for column, bad in faults.items()})


def _impossible_births(dates: pd.Series, stints: Stints, present: float) -> pd.Series:
    born = _years(dates)
    ages = _careers(stints).reindex(dates.index).sub(born, axis=0)
    youngest, oldest = ages["first"], ages["last"]
    # Of someone who is not seen to play, only the calendar can be asked.
    could_play = _game_years(stints).min() - born <= PLAYING_AGES[1]
    too_early = (dates <= SPREADSHEET_ZERO) & ~could_play
    bad = oldest.isna() & (too_early | (born > present))
    bad |= (youngest < PLAYING_AGES[0]) | (oldest > PLAYING_AGES[1])
    young, old = youngest[~bad].quantile(0.25), oldest[~bad].quantile(0.75)
    bad |= (youngest < young / 2) | (oldest > 2 * old)
    # These two days can be real birthdays, but hardly that of the oldest player by years.
    zero = dates.isin([SPREADSHEET_ZERO, UNIX_ZERO])
    return bad | (zero & (oldest > oldest[~bad & ~zero].max() + 2))


def _careers(stints: Stints) -> pd.DataFrame:
    """Find when each player first and last plays, in years, if the stints say."""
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


def _years(dates: pd.Series) -> pd.Series:
    return dates.dt.year + (dates.dt.day_of_year - 1) / 365.25


def _outside(values: pd.Series, low: float, high: float) -> pd.Series:
    return ((values < low) | (values > high)).fillna(False)


def _example(players: pd.DataFrame, column: str, bad: pd.Series) -> str:
    player = bad.idxmax()
    value = players.at[player, column]
    shown = f"{value:g}" if column != "birth_date" else str(value.to_datetime64())[:10]
    more = f" and {bad.sum() - 1:,} more" if bad.sum() > 1 else ""
    return f"{column} {shown} of player {player}{more}"
