"""A result as one HTML page that needs no other file and no network."""

import json
import math
from datetime import UTC, datetime
from typing import Any

import jinja2
import pandas as pd
import xarray as xr

from bayesrapm.analysis.effects import MOMENT, describe, effects, provenance, term_names
from bayesrapm.analysis.predict import UNITS
from bayesrapm.analysis.ranks import MIN_POSSESSIONS, ranks
from bayesrapm.data.cells import FORMULA_START
from bayesrapm.evaluation.coverage import coverage_table
from bayesrapm.files import PathLike, replacing
from bayesrapm.forecasting.belief import scoreboard_share
from bayesrapm.plots.choosing import period
from bayesrapm.plots.leaders import BANDS
from bayesrapm.plots.page import players
from bayesrapm.plots.page.differences import differences
from bayesrapm.plots.page.paths import paths
from bayesrapm.plots.page.pictures import pictures
from bayesrapm.plots.page.teams import LINEUP_POSSESSIONS, Teams
from bayesrapm.results.result import Result

CI_PROB = 0.9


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
    result = Result(idata)
    anyone_ranked = result.rosters[result.years[-1]]["possessions"].max() >= MIN_POSSESSIONS
    ranked = ranks(idata, top=BANDS, ci_prob=CI_PROB) if anyone_ranked else None
    teams = Teams.of(result, CI_PROB)
    page = _template().render(
        data=_data(result, ranked, teams),
        teams=teams,
        scoreboard=scoreboard_share(result),
        lineup_possessions=LINEUP_POSSESSIONS,
        model=result.model,
        period=period(result),
        level=f"{CI_PROB:.0%}",
        min_possessions=MIN_POSSESSIONS if anyone_ranked else None,
        recent_seasons=players.RECENT_SEASONS,
        pictures=list(pictures(result, ranked)),
        sources=provenance(result) | {"Page written": format(datetime.now(UTC), MOMENT)},
        summary=describe(idata),
        settings=_settings(idata),
        coverage=_coverage(result) if result.can_forecast else None,
        attrs=idata.attrs,
        versions=json.loads(idata.attrs["versions"]),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _data(result: Result, ranked: pd.DataFrame | None, teams: Teams) -> dict[str, Any]:
    """What the page's scripts read."""
    latest = players.latest_season(result, ranked, CI_PROB).join(teams.members)
    # Two decimals suit points. A rarer count needs more, to tell its players apart.
    digits = max(2, 2 - math.floor(math.log10((latest["upper"] - latest["lower"]).median())))
    tables = {
        "people": players.people(result),
        "latest": latest,
        "earlier": players.past_seasons(result, CI_PROB),
        "strengths": teams.strengths,
        "lineups": teams.lineups,
        "projected": players.projected(result, CI_PROB),
    }
    terms = {name: effects(result.idata, name, ci_prob=CI_PROB) for name in term_names(result)}
    return {name: _columns(table, digits) for name, table in tables.items()} | {
        "effects": [[name, _columns(each.reset_index(), digits)] for name, each in terms.items()],
        "seasons": dict(zip(result.years, result.labels, strict=True)),
        "differences": differences(result, CI_PROB),
        "paths": paths(result, CI_PROB, digits),
        "digits": digits,
        "formula": FORMULA_START,
    }


def _columns(table: pd.DataFrame, digits: int) -> dict[str, list[Any]]:
    """A table as JSON holds it most briefly: by column, and rounded as it is shown."""
    rounded = table.round(dict.fromkeys(table, digits) | {"p_positive": 3, "playing_time": 3})
    return rounded.astype(object).where(table.notna(), None).to_dict("list")


def _coverage(result: Result) -> pd.DataFrame:
    fitted, _ = result.training(result.number(None))
    units = [by for by in UNITS if fitted.has_games or by != "game"]
    return pd.DataFrame({by: coverage_table(result, fitted, by)["coverage"] for by in units})


def _settings(idata: xr.DataTree) -> dict[str, str]:
    """The model's arguments, leaving out those that were not set."""
    given = json.loads(idata.attrs.get("settings", "{}"))
    return {name: str(value) for name, value in given.items() if value not in (None, {}, [])}


def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("bayesrapm.plots.page")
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
