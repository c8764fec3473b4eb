"""One season, from the source's files to stints and the tables that go with them."""

from dataclasses import dataclass, replace

import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.download import college, people, professional
from bayesrapm.io.download.game_logs import fetch_box_scores, game_logs
from bayesrapm.io.download.leagues import LeagueSeason
from bayesrapm.io.download.published import FINAL_SCORES, Published
from bayesrapm.io.download.transfer import Cache
from bayesrapm.io.download.whole_games import describe_missing, games_to_play, whole_games
from bayesrapm.io.players import without_impossible
from bayesrapm.io.read import build_stints
from bayesrapm.io.schedules import parse_schedule, with_listed_scores

INCOMPLETE_GAME = "an incomplete game"


@dataclass(frozen=True)
class Downloaded:
    """`game_ids` are all that the schedule has. There are no stints until one is recorded whole."""

    season: LeagueSeason
    playoffs: bool
    game_ids: pd.Index
    games_to_play: pd.DataFrame
    stints: Stints | None = None
    game_logs: pd.DataFrame | None = None


def download_season(
    cache: Cache, season: LeagueSeason, playoffs: bool, wants_logs: bool
) -> Downloaded:
    if season.is_college:
        published = college.fetch_season(cache, season)
    else:
        published = professional.fetch_season(cache, season, playoffs)
    whole = whole_games(published)
    found = Downloaded(season, playoffs, published.games.index, games_to_play(published, whole))
    if missing := describe_missing(published, whole):
        warn(f"{season}{' playoffs' * playoffs}: {missing}.", DataWarning)
    if whole.empty:
        return found

    stints = _stints(published, whole, str(season))
    if season.is_college:
        players = college.fetch_players(cache, season, stints)
    else:
        box_scores = _box_scores(cache, season, wants_logs)
        players = people.fetch_players(cache, season, stints.player_ids, box_scores)
        if wants_logs and box_scores is not None:
            found = replace(found, game_logs=game_logs(box_scores, published.games))
    players = without_impossible(players, stints, f"{season} rosters")
    return replace(found, stints=replace(stints, players=players))


def _stints(published: Published, whole: pd.Index, name: str) -> Stints:
    kept = published.possessions["game_id"].isin(whole)
    games = published.games
    played = games[games.index.isin(whole) | games[FINAL_SCORES].notna().all(axis=1)]
    try:
        schedule = parse_schedule(played.reset_index(), {})
        stints = build_stints(published.possessions[kept], name, {}, schedule, False)
        stints = with_listed_scores(stints, schedule, later=True)
    except InputError as error:
        raise InputError(f"The {name} possessions: {error}") from None
    left_out = {} if kept.all() else {INCOMPLETE_GAME: int((~kept).sum())}
    return replace(stints, left_out={**left_out, **stints.left_out})


def _box_scores(cache: Cache, season: LeagueSeason, wanted: bool) -> pd.DataFrame | None:
    try:
        return fetch_box_scores(cache, season)
    except InputError as error:
        if wanted:
            warn(f"{error} The game logs will lack that season.", DataWarning)
        return None
