"""A season's roster as it stood on each morning.

A fit knows a player's last team and playing time for the whole season. A day's ratings must not.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.fading import day_numbers
from bayesrapm.data.games import teams_by_side
from bayesrapm.model.model import Model
from bayesrapm.model.roster import Records, roster
from bayesrapm.model.space import Period
from bayesrapm.model.terms.library import Group


def groups_by_team(model: Model, records: Records) -> bool:
    return any(isinstance(t, Group) and t.column not in records.players for t in model.terms)


def expects_by_playing_time(model: Model, records: Records) -> bool:
    """Whether the season's own playing time is in its prior. Later seasons read the one before."""
    traits = [model.forward.traits, model.forward.entry_spread]
    first = model.joint and records.year == model.forward.first_year
    return first and any("playing_time" in each.names for each in traits)


def days_after_moves(period: Period) -> np.ndarray:
    """The mornings on which some player is first known to have changed teams within the season."""
    played = Appearances.of(period.stints)
    team = pd.Series(pd.factorize(teams_by_side(played.games))[0][2 * played.game + played.side])
    return np.unique(played.day[team.groupby(played.player).diff().fillna(0) != 0]) + 1


def records_on(day: int, model: Model, period: Period) -> Records:
    """Those who have yet to play have no playing time, and last season's team."""
    records, stints = period.records, period.stints
    whole = records.latest_roster
    earlier = {year: records.rosters[year] for year in records.rosters if year < records.year}
    begun = day_numbers(stints.games["date"]) < day
    known = [*earlier.values(), *([roster(stints.take_games(begun))] if begun.any() else [])]
    teams = pd.concat([whole[:0], *known]).groupby(level=0)["last_team"].last()
    own = whole.assign(last_team=teams.reindex(whole.index).fillna(""), possessions=1.0, share=0.0)
    if known:
        latest = known[-1][["possessions", "share"]].reindex(whole.index, fill_value=0)
        own = own.assign(possessions=latest["possessions"])
    if begun.any():
        own = own.assign(share=_as_first_scaled(latest["share"], known[-1], model))
    return replace(records, rosters=earlier | {records.year: own}, day=day)


def _as_first_scaled(share: pd.Series, played: pd.DataFrame, model: Model) -> pd.Series:
    """The model standardises by the whole season's mean and sd. This gives the morning's own."""
    traits = [*model.forward.traits.each, *model.forward.entry_spread.each]
    trait = next((each for each in traits if each.name == "playing_time"), None)
    if trait is None:
        return share
    centre = np.average(played["share"], weights=played["possessions"])
    return trait.centre + trait.scale * (share - centre) / (played["share"].std(ddof=0) or 1)
