"""The state-space model in PyMC: NUTS moves every innovation, and the scales with them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import block_diag

from bayesrapm.data.stints import Stints
from bayesrapm.design.roster import describe, player_season_labels
from bayesrapm.design.scales import Scales
from bayesrapm.design.state import STAGE_SCALES, StateSpace, Step
from bayesrapm.exact.response import response
from bayesrapm.sampling.likelihood import observe_rows, observe_statistics
from bayesrapm.sampling.variables import Parts, Tensor, data, name_ratings


def walk_model(
    stints: Stints,
    seasons: dict[int, Stints],
    space: StateSpace,
    scales: Scales,
    reference: Scales,
    effects: Sequence[str],
    parts: Parts,
) -> pm.Model:
    """`reference` fills in the scales that are learned. It shapes the basis, not the density."""
    layout, labels = parts.layout, dict(zip(seasons, stints.seasons or [""], strict=True))
    states, features = _states(space.steps)
    coords = {
        "player": seasons[max(seasons)].player_ids,
        "player_season": player_season_labels(
            {labels[y]: s.player_ids for y, s in seasons.items()}
        ),
        "side": layout.sides,
    }
    with pm.Model(coords=coords) as model:
        sigma = parts.sigma(space.noise)
        terms = parts.terms(space.terms, sigma, list(labels.values()))
        effect = parts.effects(effects, space.effect_precision, sigma)
        sd, persistence = _scales(scales, parts)

        shift = 0
        if len(learned := np.flatnonzero(np.isnan(scales.values))) or effects:
            linear = response(space, reference, learned)
            own = pt.log(pt.concatenate([sd, [persistence]])[data(learned)])
            away = pt.concatenate([effect, own]) - data(linear.centre)
            shift = away @ data(linear.slopes[states["entry"]].T)
        sides, years = np.take(layout.sides, states["side"]), states["year"].map(labels)
        innovation = data(states["offset"]) + parts.deviations(
            sigma / data(space.noise) * sd[data(states["scale"])],
            describe(stints, states["player"].to_numpy(), sides, years.to_numpy()),
            shift,
        )
        if effects:
            innovation += effect @ data(features.T)
        ratings = _accumulate(innovation, states["elapsed"].to_numpy(), persistence)

        home = _home_drift(space, sigma, terms) if layout.home else pt.zeros(0)
        pool = pt.concatenate([ratings, terms, home, effect])
        played = states[states["played"]].sort_values(["year", "side", "player"])
        blocks = _blocks(played, len(states), len(effects), parts)
        pm.Deterministic("coefficients", pool[data(np.concatenate(blocks))])
        career = played.sort_values(["side", "year", "player"])
        name_ratings(ratings[data(career.index)], layout.sides, "career", "player_season")
        latest = career[career["year"] == max(seasons)]
        name_ratings(ratings[data(latest.index)], layout.sides, "", "player")

        observed = pool[data(np.concatenate([b[: len(b) - len(effects)] for b in blocks]))]
        if parts.uses_statistics:
            observe_statistics(space.stints, observed, sigma)
        else:
            designs = [layout.design(s, layout.mean_weight(stints)) for s in seasons.values()]
            observe_rows(designs, observed, sigma, parts)
        if space.averages:
            averages = block_diag(*space.averages)
            level = data(averages) @ ratings[data(played.index)]
            tolerance = sigma * data(space.average_weight**-0.5)
            pm.Normal("league_average", level, tolerance, observed=data(np.zeros(len(averages))))
    return model


def _states(steps: Sequence[Step]) -> tuple[pd.DataFrame, np.ndarray]:
    """Every player's states, gaps included, with each career's in a run; and their features."""
    table = pd.concat(
        pd.DataFrame(
            {name: getattr(step, name) for name in ("side", "player", "year", "scale", "offset")}
            | {"played": np.arange(len(step.player)) < step.observed}
        )
        for step in steps
    ).reset_index(drop=True)
    table = table[table["player"] >= 0].sort_values(["side", "player", "year"])
    features = np.vstack([step.features for step in steps])[table.index]
    table["elapsed"] = table.groupby(["side", "player"]).cumcount()
    return table.reset_index(names="entry"), features


def _scales(scales: Scales, parts: Parts) -> tuple[Tensor, Tensor]:
    sds = [
        parts.scale(name) if np.isnan(sd).any() else data(sd)
        for name, sd in zip(STAGE_SCALES, scales.sd, strict=True)
    ]
    if np.isnan(scales.persistence):
        return pt.concatenate(sds), parts.variable("persistence")
    return pt.concatenate(sds), data(float(scales.persistence))


def _accumulate(innovation: Tensor, elapsed: np.ndarray, persistence: Tensor) -> Tensor:
    """β_t = φ β_(t−1) + u_t along each career, without a loop: β_t = φᵗ Σ u_s / φˢ."""
    power = (persistence ** data(np.arange(elapsed.max() + 1.0)))[data(elapsed)]
    running = pt.cumsum(pt.concatenate([pt.zeros(1), innovation / power]))
    return (running[1:] - running[data(np.arange(len(elapsed)) - elapsed)]) * power


def _home_drift(space: StateSpace, sigma: Tensor, terms: Tensor) -> Tensor:
    """The home advantage of each season that was played, walking on from the first's."""
    years = [step.year for step in space.steps if step.statistics]
    sd = np.sqrt(space.home_drift * np.diff(years, prepend=years[0]))
    if not sd.any():
        return pt.full(len(years), terms[0])
    steps = pm.Normal("home_drift_raw", shape=len(years))
    return terms[0] + sigma * pt.cumsum(data(sd) * steps)


def _blocks(played: pd.DataFrame, states: int, effects: int, parts: Parts) -> list[np.ndarray]:
    """Each season's players, terms and effects, as places in [states, terms, home, effects]."""
    layout, seasons = parts.layout, played["year"].nunique()
    covariates = states + layout.home + np.arange(len(layout.covariates))
    levels = states + len(layout.margin_terms)
    home = levels + seasons * layout.offense_defense
    shared = home + seasons * layout.home + np.arange(effects)
    return [
        np.concatenate(
            [
                players.index,
                [home + number] * layout.home,
                covariates,
                [levels + number] * layout.offense_defense,
                shared,
            ]
        ).astype(np.intp)
        for number, (_, players) in enumerate(played.groupby("year"))
    ]
