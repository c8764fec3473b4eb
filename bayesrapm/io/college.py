"""College files from stats.ncaa.org, whose lineups are names such as JANE.DOE.

Many opponents have no player ids, and those that exist change every season. A name with its team
identifies everyone, and keeps namesakes at different schools apart.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data.games import TEAMS
from bayesrapm.data.stints import Stints

NCAA_NAME = r"[A-Z][^a-z\s.]*(\.[^a-z\s.]*)+"
# Columns about one slot mean nothing once the lineups are sorted.
SLOT_DETAILS = r"(home|away)_\d_(player_id|clean_name)"


def college_ids(names: pd.Series, teams: pd.Series) -> pd.Series:
    """Player ids such as "JANE.DOE (Iowa)"."""
    return names.astype("str") + " (" + teams.astype("str") + ")"


def has_college_names(rows: Stints) -> bool:
    if (
        rows.player_ids.dtype == "int64"
        or not rows.player_ids.str.fullmatch(NCAA_NAME).mean() > 0.8
    ):
        return False
    teams = rows.games.filter(TEAMS)
    return teams.shape[1] == 2 and bool(teams.notna().all(axis=None))


def with_college_ids(rows: Stints, table: pd.DataFrame) -> Stints:
    """The rows, whose side 0 is home, with a player for each name and team, and their names."""
    team, teams = pd.factorize(rows.games[list(TEAMS)].to_numpy().ravel())
    pairs = rows.lineups.astype(np.int64) * len(teams) + team.reshape(-1, 2)[rows.game][..., None]
    known = rows.lineups >= 0
    codes, pairs = pd.factorize(pairs[known])
    names = pd.Series(rows.player_ids[pairs // len(teams)])
    schools = pd.Series(teams[pairs % len(teams)], dtype="str")
    rank, ids = pd.factorize(college_ids(names, schools), sort=True)
    lineups = np.full_like(rows.lineups, -1)
    lineups[known] = rank[codes]
    lineups.sort()

    spelled = names.str.replace(".", " ").str.title()
    players = pd.DataFrame(
        {"name": names.map(_clean_names(table)).astype("str").fillna(spelled), "team": schools}
    )
    ids = ids.rename("player_id")
    return replace(
        rows,
        player_ids=ids,
        lineups=lineups,
        players=players.astype("str").set_axis(ids[rank]).sort_index(),
        extra=rows.extra.drop(columns=rows.extra.filter(regex=SLOT_DETAILS).columns),
    )


def has_college_ids(stints: Stints) -> bool:
    return re.match(rf"{NCAA_NAME} \(", str(stints.player_ids[0])) is not None


def with_roster_ids(roster: pd.DataFrame) -> pd.DataFrame:
    """A roster under the stints' ids. Nothing tells apart two teammates of one name."""
    if not {"player", "team"} <= set(roster.columns):
        return roster
    ids = college_ids(roster["player"], roster["team"])
    if "player_id" in roster:
        ids = ids.fillna(roster["player_id"].astype("str"))
    return roster.assign(player_id=ids).drop_duplicates("player_id")


def _clean_names(table: pd.DataFrame) -> dict[str, str]:
    """Names as people write them, where the table has them."""
    names: dict[str, str] = {}
    for clean in table.filter(regex=r"_\d_clean_name$"):
        if (slot := clean.removesuffix("_clean_name")) in table:
            known = table[[slot, clean]].dropna().drop_duplicates(slot)
            names |= dict(known.to_numpy())
    return names
