"""Form: the part of a rating that follows from what a player has done in earlier games."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import seats
from bayesrapm.data.fading import day_numbers
from bayesrapm.data.stints import Stints
from bayesrapm.model.index import Columns, as_sparse
from bayesrapm.model.recent_play import LONGEST_FADE, RecentPlay
from bayesrapm.model.roster import Records
from bayesrapm.model.terms.standard import Stated

FORM = "form"
# Prior sds of the effects, in points per 100. The marginal likelihood asks for a looser one on box
# rates, which tell a team's lineups apart better than they do teams; forecasts are worse for it.
FORM_SD, BOX_SD = 1.0, 0.15


@dataclass(eq=False, repr=False)
class Form(Stated):
    """rating = x'γ + u, where x is known on the morning of each game. This term is γ."""

    name: str = field()
    side: str | None = field()
    # A result unpacks it only if it is needed.
    get_play: Callable[[], RecentPlay]

    @property
    def play(self) -> RecentPlay:
        return self.get_play()

    @classmethod
    def for_sides(cls, play: RecentPlay, sides: tuple[str, ...], unit: float) -> list["Form"]:
        sd = unit * np.where(np.arange(len(play.names)) < len(play.covariates), FORM_SD, BOX_SD)
        if len(sides) == 1:
            return [cls(FORM, None, lambda: play, variance=sd**2)]
        return [cls(f"{FORM}_{side}", side, lambda: play, variance=sd**2 / 2) for side in sides]

    def evaluate(self, stints: Stints, records: Records) -> Columns:
        seat, *whose = seats(stints)
        values, labels = self.play.in_games(stints, *whose), pd.Index(self.play.names)
        home, away = (
            (as_sparse(each.T, np.ones(each.T.shape), len(values)) @ values).T
            for each in seat.swapaxes(0, 1)
        )
        if self.side is None:
            return Columns.dense(labels, home - away)
        halves = Columns.dense(labels, home).positions
        return Columns(labels, np.vstack([halves, halves]), np.vstack([home, -away]))

    def loadings(self, ids: pd.Index, records: Records) -> pd.DataFrame:
        """On the day of `records`; or else after the season's last game, or a summer after that."""
        day = records.day
        if day is None:
            games = self.play.appearances.games
            years = games["year"].to_numpy() if "year" in games else np.zeros(len(games))
            last = max(int(np.searchsorted(years, records.year, side="right")) - 1, 0)
            day = day_numbers(games["date"].iloc[[last]])[0] + (
                1 if years[last] >= records.year else LONGEST_FADE
            )
        return pd.DataFrame(self.play.above_league(ids, day), ids, self.play.names)
