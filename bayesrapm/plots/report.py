"""A result as one HTML page that needs no other file and no network."""

import base64
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import jinja2
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from bayesrapm.analysis.effects import MOMENT, describe, provenance
from bayesrapm.analysis.predict import UNITS
from bayesrapm.analysis.ratings import MIN_POSSESSIONS, ranks
from bayesrapm.evaluation.coverage import coverage_table
from bayesrapm.files import PathLike, replacing
from bayesrapm.forecasting.belief import scoreboard_share
from bayesrapm.plots import checks, over_time, players, report_data
from bayesrapm.plots.report_data import CI_PROB
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import Result

# In inches. Drawn about as wide as a phone, a plot's text keeps its size there.
PHONE_WIDTH = 4.0
LEADERS = 15


def report(idata: xr.DataTree, path: PathLike) -> None:
    """Write a web page on which to look up players, compare them, and see each team.

    The page is one file, and works without a network.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`. The page has the parts that this result can answer.
    path
        The HTML file to write. If writing fails, a file that was already there stays as it was.

    Examples
    --------
    >>> from pathlib import Path
    >>> idata = br.RidgeRAPM(0.3).fit(br.simulate(teams=4, games=6, random_seed=1).stints, draws=0)
    >>> br.report(idata, "report.html")
    >>> br.ratings(idata)["name"].iloc[0] in Path("report.html").read_text(encoding="utf-8")
    True
    """
    result = read_result(idata)
    anyone_ranked = result.rosters[result.years[-1]]["possessions"].max() >= MIN_POSSESSIONS
    ranked = ranks(idata, top=players.BANDS, ci_prob=CI_PROB) if anyone_ranked else None
    teams = report_data.summarize_teams(result)
    page = _template().render(
        data=report_data.page_data(idata, result, ranked, teams),
        teams=teams,
        scoreboard=scoreboard_share(result),
        lineup_possessions=report_data.LINEUP_POSSESSIONS,
        model=result.model,
        period=players.season_label(result),
        level=f"{CI_PROB:.0%}",
        min_possessions=MIN_POSSESSIONS if anyone_ranked else None,
        recent_seasons=report_data.RECENT_SEASONS,
        pictures=list(_draw_pictures(idata, result, ranked)),
        sources=provenance(result) | {"Page written": format(datetime.now(UTC), MOMENT)},
        summary=describe(idata),
        settings=_settings(idata),
        coverage=None if result.own_mean else _coverage(result),
        attrs=idata.attrs,
        versions=json.loads(idata.attrs["versions"]),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _coverage(result: Result) -> pd.DataFrame:
    fitted = result.season_data(-1).stints
    units = [by for by in UNITS if fitted.has_games or by != "game"]
    return pd.DataFrame({by: coverage_table(result, fitted, by)["coverage"] for by in units})


def _settings(idata: xr.DataTree) -> dict[str, str]:
    """The model's arguments, leaving out those that were not set."""
    given = json.loads(idata.attrs.get("settings", "{}"))
    return {name: str(value) for name, value in given.items() if value not in (None, {}, [])}


def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("bayesrapm.plots")
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    # Scripts and styles are not templates: a brace in them must stay a brace.
    environment.globals["verbatim"] = lambda name: loader.get_source(environment, name)[0]
    return environment.get_template("report.html")


@dataclass(frozen=True)
class Picture:
    figure: Figure
    caption: str

    @property
    def source(self) -> str:
        image = io.BytesIO()
        self.figure.savefig(image, format="svg", metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def _draw_pictures(
    idata: xr.DataTree, result: Result, ranked: pd.DataFrame | None
) -> Iterator[Picture]:
    """Draw the plots that apply. `ranked` is None if nobody has played enough to be ranked."""
    yield Picture(
        players.ratings(idata, top=LEADERS, width=PHONE_WIDTH),
        "Each dot is a rating, and its line is the interval.",
    )
    if ranked is not None:
        shown = players.choose_rows(ranked, LEADERS, None)
        title = players.title_with_season("Ranks", result, None)
        yield Picture(
            players.draw_rank_bands(shown, len(ranked), title, PHONE_WIDTH),
            "Where the leaders may truly rank. The darker the colour, the higher the rank.",
        )
    if result.model.has_offense_defense:
        yield Picture(
            players.offense_defense(idata, top=5, width=PHONE_WIDTH),
            "Each dot is a player, and top right is best. The orange ones are the five highest "
            "rated, and the best and worst on each side.",
        )
    if result.model.over_time and any(trait.name == "age" for trait in result.model.forward.traits):
        yield Picture(
            over_time.aging(idata, width=PHONE_WIDTH),
            "Players tend to improve at the ages where the line is above zero.",
        )
    if "validation" in idata:
        yield Picture(
            checks.penalty_path(idata, width=PHONE_WIDTH),
            "How badly each penalty predicted later games from earlier ones. The orange point is "
            "the penalty that this fit uses.",
        )
