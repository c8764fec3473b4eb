"""A result in a few lines of words."""

from datetime import datetime

import numpy as np
import xarray as xr

from bayesrapm.model.terms.standard import HOME
from bayesrapm.results.read import Result

MOMENT = "%Y-%m-%d %H:%M %Z"
_SCALES = ("_sd", "_ratio", "process_variance", "persistence")


def describe(idata: xr.DataTree) -> dict[str, str]:
    """What was fitted to what, and the settings that the fit arrived at."""
    result, attrs = Result(idata), idata.attrs
    stints, season = result.stints, result.latest
    games = f"{len(stints.games):,} games, " * stints.has_games
    counts = f"{len(stints):,} stints, {games}{len(stints.player_ids):,} players"
    lines = {
        "Model": f"{attrs['model']} on the {attrs['engine']} engine",
        "Data": f"{result.span}, {counts}" if result.span else counts,
    }
    if "penalty" in attrs:
        method = ""
        if "validation" in idata:
            decisive = idata["validation"].attrs["decisive"]
            method = " by validation" if decisive else " by evidence"
        lines["Penalty"] = (
            f"{_numbers(attrs['penalty'], '.3g')}{method} "
            f"({_numbers(attrs['raw_penalty'], ',.0f')} on raw possessions; "
            f"prior sd {_numbers(attrs['prior_sd'], '.2f')})"
        )
    if scales := [
        f"{name.replace('_', ' ')} {_numbers(attrs[name], '.2f')}"
        for name in map(str, attrs)
        if name.endswith(_SCALES) and name != "prior_sd"
    ]:
        lines["Scales"] = ", ".join(scales)
    for place in season.index.of(HOME):
        lines["Home advantage"] = f"{season.mean[place]:.2f}"
    if "max_r_hat" in (stats := idata["sample_stats"].attrs if "sample_stats" in idata else {}):
        lines["Sampler"] = (
            f"R-hat up to {stats['max_r_hat']:.3f}, bulk ESS from {stats['min_ess_bulk']:,.0f}, "
            f"{stats['divergences']} divergences"
        )
    lines["Ratings"] = result.model.observation.measure.target.name + (
        f", in {season.label}" if len(result.labels) > 1 else ""
    )
    return lines


def provenance(result: Result) -> dict[str, str]:
    """Where the stints came from, what was left out of them, and when they were fitted."""
    stints, idata = result.stints, result.idata
    causes = [f"{rows:,} for {cause}" for cause, rows in stints.left_out.items() if rows]
    lines = {
        "Files read": ", ".join(stints.sources) or "None: the stints were not read from a file",
        "Rows left out": "; ".join(causes) or "None",
    }
    if "sources" not in idata["stints"].attrs:
        lines = dict.fromkeys(lines, "Not recorded by the release that made this fit")
    if "date" in stints.games:
        dates = stints.games["date"]
        lines["Games used"] = f"{dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}"
    if fitted := idata["constant_data"].attrs.get("created_at"):
        lines["Fitted"] = format(datetime.fromisoformat(fitted), MOMENT)
    return lines


def _numbers(values: float | np.ndarray, spec: str) -> str:
    """One number, or offense's and defense's."""
    return " / ".join(format(value, spec) for value in np.atleast_1d(values))
