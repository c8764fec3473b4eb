"""Simulated leagues with what real ones also have: positions, tallies and other effects."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

import bayesrapm as br
from tests.textbook import on_floor

SIDES = ("home", "away")


def with_positions(stints):
    positions = np.array(["G", "F", "C"])[stints.players.index % 3]
    return replace(stints, players=stints.players.assign(position=positions))


def detailed(league):
    """The league's stints with positions and tallies. Better lineups have better tallies.

    Rebounds and turnovers per 100 chances move by half of the ratings, on the same sides.
    """
    frame, rng, tallies = league.stints.frame, np.random.default_rng(0), {}
    truth = league.truth.set_index(["season", "player_id"])

    def total(side, end):
        slots = frame.filter(regex=rf"^{side}_\d$")
        return sum(truth[end].loc[zip(frame.season, slots[s], strict=True)].values for s in slots)

    for us, them in (SIDES, SIDES[::-1]):
        edge = (total(us, "offense") - total(them, "defense")) / 200
        possessions = frame[f"{us}_possessions"].to_numpy(int)
        tallies[f"{us}_tov"] = rng.binomial(possessions, (0.2 - edge).clip(0, 1))
        misses = rng.binomial(possessions, 0.6)
        tallies[f"{us}_oreb"] = rng.binomial(misses, (0.3 + edge).clip(0, 1))
        tallies[f"{them}_dreb"] = misses - tallies[f"{us}_oreb"]
        for shot, share in {"ft": 0.75, "fg3": 0.35}.items():
            tallies[f"{us}_{shot}a"] = rng.binomial(possessions, 0.3)
            tallies[f"{us}_{shot}m"] = rng.binomial(tallies[f"{us}_{shot}a"], share)
    return with_positions(league.stints.assign(**tallies))


def planted(stints, margin):
    """The stints with this much more home margin per 100, shared between the sides' points."""
    extra = np.outer(np.asarray(margin) * stints.weight / 200, [1, -1])
    return replace(stints, points=stints.points + extra)


def noise_of(context, target, weight):
    """The residual sd without the players, in units of which the package states variances."""
    root = np.sqrt(weight)
    return np.sqrt(np.linalg.lstsq(context * root[:, None], target * root)[1][0] / len(target))


def dummies(values):
    return pd.get_dummies(values, dtype=float).rename(columns=str)


def team_columns(frame):
    return dummies(frame.home_team).sub(dummies(frame.away_team), fill_value=0)


def members(stints, side):
    ids = stints.player_ids
    return pd.DataFrame(on_floor(stints.frame, ids, side), columns=ids)


def group_columns(stints, groups, side):
    """How many of each group a side has on court. `groups` is by player_id."""
    return members(stints, side) @ dummies(groups.reindex(stints.player_ids))


def pair_columns(stints):
    """Every pair of teammates that was on court together: +1 at home and -1 away."""
    cells = {}
    for side, sign in zip(SIDES, (1, -1), strict=True):
        for row, lineup in enumerate(stints.frame.filter(regex=rf"^{side}_\d$").values.tolist()):
            for pair in itertools.combinations(sorted(map(str, lineup)), 2):
                cells.setdefault(" & ".join(pair), np.zeros(len(stints)))[row] = sign
    return pd.DataFrame(cells)


class Tired(br.Term):
    """A term from outside the package: what each period does to the home side, per possession."""

    def columns(self, stints):
        return pd.get_dummies(stints.extra["period"]).mul(stints.weight / 3, axis=0)


def tired_columns(stints):
    return dummies(stints.frame.period).mul(stints.weight / 3, axis=0)
