"""The source's files, under our names for their columns.

Those of the NBA and WNBA come from the leagues' own sites, and those of colleges from
stats.ncaa.org. A season can do without all but its possessions and a professional schedule.
"""

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import PLAYOFF_DIGIT, REGULAR_DIGIT, TEAMS
from bayesrapm.data.names import merge_players
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.download.seasons import FINAL_SCORES, FIRST_SEASON, LeagueSeason, Published
from bayesrapm.io.download.transfer import Cache, NotPublishedError
from bayesrapm.io.games import TEAM_IDS
from bayesrapm.io.players import add_college_ids, parse_players

SLOTS = [f"{role}_player_{slot}" for role in ("off", "def") for slot in range(1, 6)]
POINTS_FOR = {"fg2m": 2, "fg3m": 3, "ftm": 1}
# From July 2020 both leagues finished their seasons at a single site in Florida.
BUBBLE = (pd.Timestamp("2020-07-01"), pd.Timestamp("2020-10-31"))
LONGEST_CAREER = 24  # years from the draft
COUNTS = {
    "fg3a": "three_pointers_attempted",
    "fg3m": "three_pointers_made",
    "fta": "free_throws_attempted",
    "ftm": "free_throws_made",
    "oreb": "rebounds_offensive",
    "dreb": "rebounds_defensive",
    "tov": "turnovers",
    "ast": "assists",
    "stl": "steals",
    "blk": "blocks",
    "pf": "fouls_personal",
}
FIELD_GOALS = ["field_goals_attempted", "field_goals_made"]
# 34:12, or PT34M12.00S
CLOCK = r"^(?:PT)?(\d+(?:\.\d+)?)(?:[:M](\d+(?:\.\d+)?)?S?)?$"
STARTERS = 5

COLLEGE_SLOTS = [f"{side}_{slot}" for side in SIDES for slot in range(1, 6)]
COLLEGE_GAME = ["contest_id", "game_date", *SIDES]
COLLEGE_ROW = {"period": "period", "poss_num": "play_order", "pts": "points"}
COLLEGE_ROSTER = {"clean_name": "name", "position": "position", "ht_inches": "height_in"}


def fetch_season(cache: Cache, season: LeagueSeason, playoffs: bool) -> Published:
    if season.is_college:
        return _fetch_college_season(cache, season)
    games = _fetch_schedule(cache, season, playoffs)
    file = _address(season, "possessions", f"{season.league}_possessions")
    needed = ["game_id", "period", "offense_team_id", "points", *SLOTS]
    try:
        with cache.open(file, f"{season} possessions", needed) as table:
            rows = _select_stage(table, playoffs).drop(columns="season", errors="ignore")
    except NotPublishedError:
        if games[FINAL_SCORES].notna().any(axis=None):
            raise
        rows = pd.DataFrame(columns=needed)  # before opening night
    # The source's points are differences of a score that has glitches. Its tallies do not.
    if set(POINTS_FOR) <= set(rows.columns):
        rows["points"] = sum(worth * rows[shot] for shot, worth in POINTS_FOR.items())
    has_ball = [rows["offense_team_id"] == rows["game_id"].map(games[side]) for side in TEAM_IDS]
    rows["offense_is_home"] = np.select(has_ball, [1, 0], np.nan)
    return Published(season, playoffs, games, rows, SLOTS)


def fetch_players(
    cache: Cache, published: Published, stints: Stints, wants_logs: bool
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Fetch everyone who played or is on a roster, and their game logs if those are wanted."""
    season = published.season
    if season.is_college:
        return _fetch_college_players(cache, season, stints), None
    tables = [pd.DataFrame(index=stints.player_ids[:0])]
    box_scores = _fetch_box_scores(cache, season, wants_logs)
    # Rosters lack those who were let go during the season. Box scores have their names.
    if box_scores is not None and {"first_name", "family_name"} <= set(box_scores.columns):
        people = box_scores.drop_duplicates("person_id", keep="last")
        names = people["first_name"].str.cat(people["family_name"], sep=" ", na_rep="")
        tables.append(parse_players(people[["person_id"]].assign(name=names)))
    try:
        tables.append(_fetch_roster(cache, season))
    except InputError as error:
        cost = "have no birth dates" if tables[1:] else "go by their ids"
        warn(f"{error} That season's players will {cost}.", DataWarning)
    players = merge_players(tables, stints.player_ids)
    if (picks := _fetch_draft_picks(cache, season)) is not None:
        players = players.reindex(players.index.union(stints.player_ids)).join(picks)
        _warn_of_earlier_drafts(players, season)
    players = players.drop(columns="seasons_played", errors="ignore").rename_axis("player_id")
    if box_scores is None or not wants_logs:
        return players, None
    return players, _make_game_logs(box_scores, published.games)


def _address(season: LeagueSeason, kind: str, stem: str = "") -> str:
    """Give a file's place at the source. Its `stem` is needed only if it is not the usual one."""
    if season.is_college:
        tag = stem = f"{season.league.replace('-', '_')}_{kind}"
    else:
        tag = f"{season.league}_stats_{kind}"
    return f"{tag}/{stem or kind}_{season.end_year}.parquet"


def _read_final_scores(table: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """A game that was called off may be final at 0-0, which counts as blank."""
    scores = table.reindex(columns=columns).astype(float)
    return scores.where(scores > 0).to_numpy()


# The NBA and the WNBA


def _fetch_schedule(cache: Cache, season: LeagueSeason, playoffs: bool) -> pd.DataFrame:
    file = _address(season, "schedules", f"{season.league}_schedule")
    names = [f"{team}_name" for team in TEAMS]
    with cache.open(
        file, f"{season} schedule", ["game_id", "game_date", *TEAM_IDS, *names]
    ) as table:
        table = _select_stage(table, playoffs).drop_duplicates("game_id", keep="last")
        games = table[["game_id", *TEAM_IDS]].assign(
            season=season.label, date=cells.dates(table["game_date"]), playoffs=playoffs
        )
        games[FINAL_SCORES] = _read_final_scores(table, ["home_pts", "away_pts"])
        # At a neutral site, such as Paris, even the home team's matchup reads "SAS @ IND".
        text = table.reindex(columns=["matchup", "home_team_abbreviation"]).astype("str")
        visitor = text["matchup"].str.extract("^(.+) @ ", expand=False)
        no_host = visitor == text["home_team_abbreviation"]
        games["neutral"] = games["date"].between(*BUBBLE) | no_host
        # Games to come are from another feed with its own spellings, so played games' come first.
        table = table.iloc[games["home_points"].isna().argsort(kind="stable")]
        spellings = cells.texts(pd.Series(table[names].to_numpy().ravel()))
        by_id = spellings.groupby(table[list(TEAM_IDS)].to_numpy().ravel()).first()
        teams = {team: games[f"{team}_id"].map(by_id) for team in TEAMS}
        return games.assign(**teams).set_index("game_id")


def _select_stage(table: pd.DataFrame, playoffs: bool) -> pd.DataFrame:
    ids = table["game_id"].astype("str").str.zfill(10)
    wanted = ids.str.slice(2, 3) == (PLAYOFF_DIGIT if playoffs else REGULAR_DIGIT)
    return table.assign(game_id=ids)[wanted]


def _fetch_box_scores(cache: Cache, season: LeagueSeason, wanted: bool) -> pd.DataFrame | None:
    about = ["game_id", "team_id", "person_id", "position", "minutes"]
    needed = [*about, *FIELD_GOALS, *COUNTS.values()]
    try:
        with cache.open(
            _address(season, "player_boxscores"), f"{season} box scores", needed
        ) as table:
            return table.assign(game_id=table["game_id"].astype("str").str.zfill(10))
    except InputError as error:
        if wanted:
            warn(f"{error} The game logs will lack that season.", DataWarning)
        return None


def _make_game_logs(box_scores: pd.DataFrame, games: pd.DataFrame) -> pd.DataFrame:
    """List who played in these games, with teams and seasons as in the stints."""
    clock = box_scores["minutes"].astype("str").str.extract(CLOCK).astype(float).fillna(0)
    lines = box_scores.assign(minutes=clock[0] + clock[1] / 60).dropna(subset="person_id")
    lines = lines[(lines["minutes"] > 0) & lines["game_id"].isin(games.index)]
    lines = lines.drop_duplicates(["game_id", "person_id"])
    game = games.loc[lines["game_id"]].set_axis(lines.index)
    home, away = (game[team] for team in TEAMS)
    # Only starters have a position, but where everyone has one they are listed first.
    placed = lines["position"].fillna("").astype("str").str.strip() != ""
    order = placed.groupby([lines["game_id"], lines["team_id"]]).cumsum()
    counts = {ours: lines[theirs] for ours, theirs in COUNTS.items()}
    attempted, made = (lines[name] for name in FIELD_GOALS)
    twos = {"fg2a": attempted - counts["fg3a"], "fg2m": made - counts["fg3m"]}
    logs = pd.DataFrame(
        {
            "season": game["season"],
            "date": game["date"].dt.date,
            "game_id": lines["game_id"],
            "team": home.where(lines["team_id"] == game["home_team_id"], away),
            "player_id": lines["person_id"].astype("int64"),
            "minutes": lines["minutes"].round(2),
            "starter": placed & (order <= STARTERS),
        }
    )
    return logs.join(pd.DataFrame(twos | counts).fillna(0).astype("int16"))


def _fetch_roster(cache: Cache, season: LeagueSeason) -> pd.DataFrame:
    with cache.open(_address(season, "rosters"), f"{season} rosters", ["player_id"]) as table:
        table = table.drop_duplicates("player_id", keep="last")
        people = table.filter(["player_id", "player", "birth_date", "position"])
        if "height" in table:
            height = table["height"].astype("str").str.extract(r"^(\d)-(\d+)$").astype(float)
            people["height_in"] = 12 * height[0] + height[1]
        if "exp" in table:  # R for a rookie
            people["seasons_played"] = pd.to_numeric(table["exp"], errors="coerce")
        return parse_players(people)


def _fetch_draft_picks(cache: Cache, season: LeagueSeason) -> pd.DataFrame | None:
    """Fetch picks by player_id, from every draft that the season's players may have been in."""
    first = max(FIRST_SEASON[season.league], season.start_year - LONGEST_CAREER)
    columns = ["person_id", "overall_pick"]
    drafts = []
    failures = {}
    for year in range(first, season.start_year + 1):
        # A draft is filed under the season that follows it.
        file = _address(LeagueSeason(season.league, year), "draft")
        try:
            with cache.open(file, f"{season.league.upper()} draft of {year}", columns) as table:
                picks = table[columns].apply(pd.to_numeric, errors="coerce")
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


# Colleges


def _fetch_college_season(cache: Cache, season: LeagueSeason) -> Published:
    needed = [*COLLEGE_GAME, *COLLEGE_ROW, "poss_team", *COLLEGE_SLOTS]
    names = [f"{slot}_clean_name" for slot in COLLEGE_SLOTS]
    with cache.open(_address(season, "possessions"), f"{season} possessions", needed) as table:
        games = _read_college_games(table[COLLEGE_GAME], season)
        rows = table.filter([*COLLEGE_ROW, *COLLEGE_SLOTS, *names]).rename(columns=COLLEGE_ROW)
        rows["game_id"] = table["contest_id"].astype("str")
        has_ball = [table["poss_team"] == table[side] for side in SIDES]
        rows["offense_is_home"] = np.select(has_ball, [1, 0], np.nan)
    try:
        with cache.open(_address(season, "schedule"), f"{season} schedule", COLLEGE_GAME) as table:
            # Players' ids hold their teams, so the possessions' spellings come first.
            games = games.combine_first(_read_college_games(table, season))
    except InputError as error:
        warn(f"{error} Games that have no possessions cannot be counted.", DataWarning)
    return Published(season, False, games, rows, COLLEGE_SLOTS)


def _read_college_games(table: pd.DataFrame, season: LeagueSeason) -> pd.DataFrame:
    table = table.drop_duplicates("contest_id")
    games = pd.DataFrame({"season": season.label, "date": cells.dates(table["game_date"])})
    games[list(TEAMS)] = table[list(SIDES)]
    games[FINAL_SCORES] = _read_final_scores(table, ["home_score", "away_score"])
    return games.set_axis(pd.Index(table["contest_id"].astype("str"), name="game_id"))


def _fetch_college_players(cache: Cache, season: LeagueSeason, stints: Stints) -> pd.DataFrame:
    """Add details to the names that the lineups give, for those on a Division I roster."""
    file = _address(season, "team_rosters")
    try:
        with cache.open(file, f"{season} rosters", ["player", "team"]) as table:
            people = add_college_ids(table.drop(columns="player_id", errors="ignore"))
            people = people.filter([*COLLEGE_ROSTER, "player_id"]).rename(columns=COLLEGE_ROSTER)
            roster = parse_players(people)
    except InputError as error:
        warn(f"{error} That season's players will have no position or height.", DataWarning)
        return stints.players
    return merge_players([stints.players, roster], stints.player_ids).reindex(stints.player_ids)
