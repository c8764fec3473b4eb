"""Reading a schedule of games to forecast."""

import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import REST, TEAMS, chronological
from bayesrapm.errors import InputError
from bayesrapm.io.columns import RENAMING_ADVICE, rename, require
from bayesrapm.io.games import complete, find_games, with_nba_season_labels
from bayesrapm.io.layouts import GAME
from bayesrapm.io.rosters import EMPTY
from bayesrapm.io.tables import Source, opened

VOCABULARY = {
    **GAME,
    "home_team": f"{GAME['home_team']} home",
    "away_team": f"{GAME['away_team']} away visitor road",
}


def read_fixtures(source: Source) -> pd.DataFrame:
    """The games as in `Stints.games`, and then the table's other columns.

    Without ids, a game goes by its date and teams.
    """
    with opened(source, "schedule") as table:
        table = rename(table, VOCABULARY).dropna(how="all")
        table = table.assign(
            **{t: table[f"{t}_id"] for t in TEAMS if t not in table and f"{t}_id" in table}
        )
        require(table, ["date", *TEAMS], RENAMING_ADVICE)
        if table.empty:
            raise InputError("it has no games.")
        game, facts, _ = find_games(table)
        blanks = {"game_id": game < 0} | {
            name: facts[name].isna().to_numpy()[game] if name in facts else game >= 0
            for name in ("date", *TEAMS)
        }
        for name, blank in blanks.items():
            cells.refuse(pd.Series("", table.index, name=name), blank, EMPTY)
        if (alone := facts[TEAMS[0]] == facts[TEAMS[1]]).any():
            raise InputError(f"game {alone.idxmax()} has one team on both sides.")
        games = chronological(with_nba_season_labels(complete(facts)))
        given = {name: facts[name].fillna(games[name]) == 1 for name in REST if name in facts}
        others = table.drop(columns=[*GAME, "year"], errors="ignore")
        others = others[~pd.Index(game).duplicated()].set_axis(facts.index)
        return games.assign(**given).join(cells.typed(others))
