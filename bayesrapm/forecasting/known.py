"""The command line's way to resolve a schedule."""

import pandas as pd

from bayesrapm.data.league import League, TeamNames
from bayesrapm.data.stints import Stints
from bayesrapm.forecasting.resolve import Resolver
from bayesrapm.io.tables import Source


def known_games(
    schedule: Source, rosters: Source | None, played: Stints, teams: TeamNames
) -> pd.DataFrame:
    return Resolver(League(played, teams), rosters).games(schedule)
