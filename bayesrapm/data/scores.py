"""Games' final scores, which stints may miss by a free throw, or lack altogether.

A table of scores is by game_id, with the facts of `Stints.games`, the `SCORES` and the home
`margin`. A row with only a margin keeps what a game's stints added up to before they were filtered.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesrapm.data.games import FACTS, fill_flags

SCORES = ["home_score", "away_score"]
SHORTEST_GAME = 0.65  # of the usual number of possessions


def no_scores() -> pd.DataFrame:
    index = pd.Index([], dtype="str", name="game_id")
    return pd.DataFrame(index=index, columns=[*SCORES, "margin"], dtype=float)


def final_scores(games: pd.DataFrame) -> pd.DataFrame:
    """The scores of the games that have a winner. One that was called off may be listed at 0-0."""
    scores = games.reindex(columns=SCORES).astype(float)
    margin = scores["home_score"] - scores["away_score"]
    table = games.filter(FACTS).assign(**scores, margin=margin)
    return table[margin.abs() > 0] if (margin.abs() > 0).any() else no_scores()


def best_scores(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """For each game, the last real score among the tables, or else the last margin."""
    tables = [table for table in tables if len(table)]
    if len(tables) < 2:
        return tables[0] if tables else no_scores()
    scores = pd.concat(tables)
    scores = scores.iloc[scores["home_score"].notna().argsort(kind="stable")]
    return fill_flags(scores[~scores.index.duplicated("last")])


def scores_of_games(scores: pd.DataFrame, games: pd.DataFrame, keep: np.ndarray) -> pd.DataFrame:
    """The scores of the games to `keep`. A game without stints goes with its season's next one.

    So the earlier part of a split has no score from after its last day, and no score is lost.
    """
    if scores.empty:
        return scores
    place = games.index.get_indexer(scores.index)
    if (lacking := place < 0).any() and "date" in games:
        following = np.searchsorted(games["date"], scores["date"][lacking]).clip(0, len(games) - 1)
        if "season" in games:
            next_season = games["season"].to_numpy()[following] != scores["season"][lacking]
            following = (following - next_season.to_numpy()).clip(0)
        place[lacking] = following
    return scores[keep[place]]
