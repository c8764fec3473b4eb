"""NBA and WNBA biographies, from rosters, box scores and drafts."""

import pandas as pd

from bayesrapm.data.players import merge_players
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.columns import require
from bayesrapm.io.download.leagues import FIRST_SEASON, LeagueSeason
from bayesrapm.io.download.professional import file_address
from bayesrapm.io.download.transfer import Cache
from bayesrapm.io.players import parse_players

LONGEST_CAREER = 24  # years from the draft


def fetch_players(
    cache: Cache, season: LeagueSeason, player_ids: pd.Index, box_scores: pd.DataFrame | None
) -> pd.DataFrame:
    """Everyone who played or is on a roster. What cannot be had is left out with a warning."""
    # Rosters lack those who were let go during the season. Box scores have their names.
    tables = [pd.DataFrame(index=player_ids[:0]), *_names_in(box_scores)]
    try:
        tables.append(_roster(cache, season))
    except InputError as error:
        cost = "have no birth dates" if tables[1:] else "go by their ids"
        warn(f"{error} That season's players will {cost}.", DataWarning)
    players = merge_players(tables, player_ids)
    picks = _draft_picks(cache, season)
    if picks is not None:
        players = players.reindex(players.index.union(player_ids)).join(picks)
        _warn_of_earlier_drafts(players, season)
    return players.drop(columns="seasons_played", errors="ignore").rename_axis("player_id")


def _names_in(box_scores: pd.DataFrame | None) -> list[pd.DataFrame]:
    if box_scores is None or not {"first_name", "family_name"} <= set(box_scores.columns):
        return []
    people = box_scores.drop_duplicates("person_id", keep="last")
    names = people["first_name"].str.cat(people["family_name"], sep=" ", na_rep="")
    return [parse_players(people[["person_id"]].assign(name=names))]


def _roster(cache: Cache, season: LeagueSeason) -> pd.DataFrame:
    with cache.table(file_address(season, "rosters", "rosters"), f"{season} rosters") as table:
        require(table, ["player_id"], advice="")
        table = table.drop_duplicates("player_id", keep="last")
        people = table.filter(["player_id", "player", "birth_date", "position"])
        if "height" in table:
            height = table["height"].astype("str").str.extract(r"^(\d)-(\d+)$").astype(float)
            people["height_in"] = 12 * height[0] + height[1]
        if "exp" in table:  # R for a rookie
            people["seasons_played"] = pd.to_numeric(table["exp"], errors="coerce")
        return parse_players(people)


def _draft_picks(cache: Cache, season: LeagueSeason) -> pd.DataFrame | None:
    """By player_id, from every draft that the season's players may have been in."""
    first = max(FIRST_SEASON[season.league], season.start_year - LONGEST_CAREER)
    drafts, failures = [], {}
    for year in range(first, season.start_year + 1):
        # A draft is filed under the season that follows it.
        file = file_address(LeagueSeason(season.league, year), "draft", "draft")
        try:
            with cache.table(file, f"{season.league.upper()} draft of {year}") as table:
                require(table, ["person_id", "overall_pick"], advice="")
                picks = table[["person_id", "overall_pick"]].apply(pd.to_numeric, errors="coerce")
        except InputError as error:
            failures[year] = error
        else:
            drafts.append(picks[(picks > 0).all(axis=1)].assign(draft_year=float(year)))
    if failures:
        years = ", ".join(map(str, failures))
        cost = f"Those drafted in {years} will look undrafted" if drafts else "No picks are given"
        warn(f"{failures[max(failures)]} {cost}.", DataWarning)
    if not drafts:
        return None
    picks = pd.concat(drafts).drop_duplicates("person_id").astype({"person_id": "int64"})
    picks["draft_pick"] = picks.pop("overall_pick").astype(float)
    return picks.set_index("person_id")


def _warn_of_earlier_drafts(players: pd.DataFrame, season: LeagueSeason) -> None:
    """Models take a player with no pick for undrafted."""
    first = FIRST_SEASON[season.league]
    debut = season.start_year - players.get("seasons_played", 0)
    if count := ((debut < first) & players["draft_pick"].isna()).sum():
        warn(
            f"{season}: the source's drafts start in {first}, so players who came earlier look "
            f"undrafted ({count:,} here). Add their draft_pick to the players table.",
            DataWarning,
        )
