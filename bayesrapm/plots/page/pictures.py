"""The report's plots that do not change."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from bayesrapm.plots import checks, leaders, seasons, sides
from bayesrapm.plots.choosing import choose, titled
from bayesrapm.results.result import Result

# In inches. Drawn about as wide as a phone, a plot's text keeps its size there.
PHONE_WIDTH = 4.0
LEADERS = 15


@dataclass(frozen=True)
class Picture:
    figure: Figure
    caption: str

    @property
    def source(self) -> str:
        image = io.BytesIO()
        self.figure.savefig(image, format="svg", metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def pictures(result: Result, ranked: pd.DataFrame | None) -> Iterator[Picture]:
    """Those that apply. `ranked` is the table of ranks, if anyone has played enough for one."""
    idata = result.idata
    yield Picture(
        leaders.ratings(idata, top=LEADERS, width=PHONE_WIDTH),
        "Each dot is a rating, and its line is the interval.",
    )
    if ranked is not None:
        shown, title = choose(ranked, LEADERS, None), titled("Ranks", result, None)
        yield Picture(
            leaders.rank_bands(shown, len(ranked), title, PHONE_WIDTH),
            "Where the leaders may truly rank. The darker the colour, the higher the rank.",
        )
    if result.model.observation.offense_defense:
        yield Picture(
            sides.offense_defense(idata, top=5, width=PHONE_WIDTH),
            "Each dot is a player, and top right is best. The orange ones are the five highest "
            "rated, and the best and worst on each side.",
        )
    if result.model.over_time and "age" in result.model.forward.traits.names:
        yield Picture(
            seasons.aging(idata, width=PHONE_WIDTH),
            "Players tend to improve at the ages where the line is above zero.",
        )
    if "validation" in idata:
        yield Picture(
            checks.penalty_path(idata, width=PHONE_WIDTH),
            "How badly each penalty predicted later games from earlier ones. The orange point is "
            "the penalty that this fit uses.",
        )
