"""Which games the source has in full, which it lacks, and which are still to be played."""

import numpy as np
import pandas as pd

from bayesrapm.data.games import TEAMS
from bayesrapm.data.scores import SHORTEST_GAME
from bayesrapm.io.download.published import FINAL_SCORES, Published
from bayesrapm.io.screening import broken_lineups

MAX_WITHOUT_LINEUPS = 0.03  # of a game's possessions
MAX_POINTS_OFF = 6  # technical free throws may belong to no possession


def whole_games(published: Published) -> pd.Index:
    """The games that have lineups throughout, every period, and the points of the final score."""
    rows = published.possessions
    if rows.empty:
        return published.games.index[:0]
    at_home = rows["offense_is_home"]
    by_game = pd.DataFrame(
        {
            "period": rows["period"],
            "broken": _lacks_ten_players(rows[published.slots]) | at_home.isna(),
            "home_points": rows["points"] * (at_home == 1),
            "away_points": rows["points"] * (at_home == 0),
        }
    ).groupby(rows["game_id"])
    periods, size = by_game["period"].nunique(), by_game.size()
    points_off = (
        by_game[FINAL_SCORES].sum() - published.games[FINAL_SCORES].reindex(size.index)
    ).abs()
    whole = (
        (by_game["broken"].mean() <= MAX_WITHOUT_LINEUPS)
        & ~(points_off > MAX_POINTS_OFF).any(axis=1)
        # A final score may be unknown, or come from the same record that was cut short.
        & (periods >= periods.mode().min())
        & (size >= SHORTEST_GAME * size.median())
    )
    return published.games.index.intersection(whole.index[whole])


def describe_missing(published: Published, whole: pd.Index) -> str | None:
    """A clause that counts the played games that are not among the whole ones."""
    recorded = pd.Index(published.possessions["game_id"].dropna().unique())
    played = recorded.union(published.games.dropna(subset=FINAL_SCORES).index)
    partial, absent = recorded.difference(whole), played.difference(recorded)
    if len(whole) == len(played):
        return None
    causes = {"not in the source's possessions": absent, "incomplete there": partial}
    counts = [
        f"{len(ids):,} {cause} (such as {ids[0]})" for cause, ids in causes.items() if len(ids)
    ]
    return (
        f"{len(played) - len(whole):,} of the {len(played):,} games played are missing: "
        f"{' and '.join(counts)}"
    )


def games_to_play(published: Published, whole: pd.Index) -> pd.DataFrame:
    """Games with no result. One from before the latest result was called off."""
    games = published.games
    played = games[FINAL_SCORES].notna().all(axis=1) | games.index.isin(whole)
    ahead = ~played & ~(games["date"] < games["date"][played].max())
    # The teams of later playoff rounds are not yet known.
    games = games[ahead].dropna(subset=["date", *TEAMS])
    return games.filter(["season", "date", *TEAMS, "neutral", "playoffs"]).reset_index()


def _lacks_ten_players(lineups: pd.DataFrame) -> np.ndarray:
    ids = pd.concat([lineups[slot] for slot in lineups], ignore_index=True)
    codes = pd.factorize(ids.mask(ids.isin([0, ""])))[0]
    # Each five is taken alone: where lineups are names, opponents may share one.
    fives = codes.reshape(2, -1, len(lineups)).transpose(0, 2, 1)
    return np.any([fault for five in fives for fault in broken_lineups(five)], axis=0)
