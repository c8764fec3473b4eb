"""A result in a few lines of words."""

import numpy as np
import xarray as xr

from bayesrapm.results.read import Result

_SCALES = ("entry_sd", "drift_sd", "process_variance", "persistence")


def describe(idata: xr.DataTree) -> dict[str, str]:
    """What was fitted to what, and the settings that the fit arrived at."""
    result, attrs = Result(idata), idata.attrs
    stints, season = result.stints, result.season(result.number(None))
    counts = (
        f"{len(stints):,} stints, {len(stints.games):,} games, {len(stints.player_ids):,} players"
    )
    lines = {
        "Model": f"{attrs['model']} on the {attrs['engine']} engine",
        "Data": f"{result.span}, {counts}" if result.span else counts,
    }
    if "penalty" in attrs:
        method = ""
        if "validation" in idata:
            decisive = idata["validation"].attrs["decisive"]
            method = (
                " by validation" if decisive else " by evidence, as validation found no minimum"
            )
        lines["Penalty"] = (
            f"{_numbers(attrs['penalty'], '.3g')}{method} "
            f"({_numbers(attrs['raw_penalty'], ',.0f')} on raw possessions; "
            f"prior sd {_numbers(attrs['prior_sd'], '.2f')})"
        )
    if scales := [
        f"{name.replace('_', ' ')} {_numbers(attrs[name], '.2f')}"
        for name in _SCALES
        if name in attrs
    ]:
        lines["Scales"] = ", ".join(scales)
    if result.layout.home:
        lines["Home advantage"] = (
            f"{season.mean[len(result.layout.sides) * len(season.roster)]:.2f}"
        )
    if "max_r_hat" in (stats := idata["sample_stats"].attrs if "sample_stats" in idata else {}):
        lines["Sampler"] = (
            f"R-hat up to {stats['max_r_hat']:.3f}, bulk ESS from {stats['min_ess_bulk']:,.0f}, "
            f"{stats['divergences']} divergences"
        )
    lines["Ratings"] = "points per 100 possessions" + (
        f", in {season.label}" if len(result.labels) > 1 else ""
    )
    return lines


def _numbers(values: float | np.ndarray, spec: str) -> str:
    """One number, or offense's and defense's."""
    return " / ".join(format(value, spec) for value in np.atleast_1d(values))
