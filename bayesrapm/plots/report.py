"""A result as one HTML page that needs no other file and no network."""

import base64
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass

import jinja2
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from bayesrapm.evaluation.coverage import coverage_table
from bayesrapm.files import PathLike, replacing
from bayesrapm.plots import checks, leaders, seasons, sides
from bayesrapm.plots.choosing import choose, period, titled
from bayesrapm.plots.report_table import player_columns
from bayesrapm.results.description import describe
from bayesrapm.results.predict import UNITS
from bayesrapm.results.ranks import MIN_POSSESSIONS, ranks
from bayesrapm.results.read import Result
from bayesrapm.results.summaries import ratings

CAREERS = 6


@dataclass(frozen=True)
class Picture:
    figure: Figure
    caption: str

    @property
    def source(self) -> str:
        image = io.BytesIO()
        self.figure.savefig(image, format="svg", metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def report(idata: xr.DataTree, path: PathLike) -> None:
    """Write a page with a table of the players, the plots, the settings and the diagnostics."""
    result, rated = Result(idata), ratings(idata)
    anyone_ranked = rated["possessions"].max() >= MIN_POSSESSIONS
    ranked = ranks(idata, top=leaders.BANDS) if anyone_ranked else None
    table = rated if ranked is None else rated.join(ranked.drop(columns="name"))
    fitted, _ = result.training(result.number(None))
    summary = describe(idata)
    page = _template().render(
        period=period(result),
        over_seasons=len(result.labels) > 1,
        summary=summary,
        players=len(table),
        columns=player_columns(table),
        min_possessions=MIN_POSSESSIONS if anyone_ranked else None,
        pictures=list(_pictures(result, rated, ranked)),
        coverage={
            by: coverage_table(result, fitted, by)["coverage"]
            for by in UNITS
            if fitted.has_games or by != "game"
        },
        settings=_settings(idata),
        attrs=idata.attrs,
        versions=json.loads(idata.attrs["versions"]),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _pictures(
    result: Result, rated: pd.DataFrame, ranked: pd.DataFrame | None
) -> Iterator[Picture]:
    idata = result.idata
    yield Picture(leaders.ratings(idata), "The highest ratings, each with its interval.")
    if ranked is not None:
        shown, title = choose(ranked, leaders.TOP, None), titled("Ranks", result, None)
        yield Picture(
            leaders.rank_bands(shown, len(ranked), title),
            "Where the leaders may truly rank. The darker the bar, the higher the rank.",
        )
    if result.model.observation.offense_defense:
        yield Picture(
            sides.offense_defense(idata), "A rating is offense plus defense. Top right is best."
        )
    if len(result.labels) > 1:
        yield Picture(
            seasons.careers(idata, rated.index[:CAREERS]), "The leaders, season by season."
        )
    if result.model.over_time and "age" in result.model.forward.traits.names:
        yield Picture(seasons.aging(idata), "Players improve at the ages where this is above zero.")
    if "validation" in idata:
        yield Picture(
            checks.penalty_path(idata),
            "How well each penalty predicted later games from earlier ones.",
        )


def _settings(idata: xr.DataTree) -> dict[str, str]:
    """The model's arguments, leaving out those that were not set."""
    given = json.loads(idata.attrs.get("settings", "{}"))
    return {name: str(value) for name, value in given.items() if value not in (None, {}, [])}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayesrapm.plots"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html")
