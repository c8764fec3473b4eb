"""A NAIL replay in progress: the chain that is reported, and rivals that choose its settings."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.design.forward import Forward, last_played, league_average
from bayesrapm.design.given import given_means, given_variances
from bayesrapm.design.prior import RidgePrior
from bayesrapm.design.regression import Regression
from bayesrapm.design.roster import locate
from bayesrapm.design.rows import Layout
from bayesrapm.design.seasons import last_season
from bayesrapm.estimators.history import History
from bayesrapm.estimators.penalties import findings, validate
from bayesrapm.estimators.run import Run
from bayesrapm.exact.replay import Chain, Forecast, Rules, Stage, advance, forecast
from bayesrapm.results.fit import Dynamics, Fit, Season, column_name
from bayesrapm.results.read import Result

_CHAIN_DIMS = {
    "mean": ("side", "person"),
    "variance": ("side", "person"),
    "slopes": ("side", "person", "forward"),
    "effects": ("forward",),
    "precision": ("forward", "forward_column"),
}


class Candidate(NamedTuple):
    process_variance: float
    persistence: float
    raw_penalty: float


class _Choice(NamedTuple):
    """What one season was fitted with, and how well its prior did."""

    process_variance: float
    persistence: float
    penalty: np.ndarray
    possessions: float
    log_evidence: float


@dataclass
class Replay:
    """Each candidate runs a chain of its own and is scored on its forecast of every season. The
    reported chain, `chains[0]`, fits each season with the candidate that led before it began."""

    stints: Stints
    history: History
    layout: Layout
    forward: Forward
    rules: Rules
    candidates: list[Candidate]
    penalty: np.ndarray | None
    newcomer_variance: float

    def __post_init__(self) -> None:
        sides = len(self.layout.sides)
        rivals = len(self.candidates) if len(self.candidates) > 1 else 0
        start = Chain.start(
            sides, len(self.stints.player_ids), self.forward.prior_possessions(sides)
        )
        self.chains, self.errors = [start] * (1 + rivals), np.zeros(len(self.candidates))
        self.seasons: list[Season] = []
        self.choices: list[_Choice] = []
        self.latest: tuple[Regression, RidgePrior, np.ndarray]

    @property
    def leader(self) -> Candidate:
        return self.candidates[int(self.errors.argmin())]

    def play(self, year: int) -> None:
        stage, leader = self._stage(year), self.leader
        before = forecast(
            self.chains[0], stage, self.rules, leader.process_variance, leader.persistence
        )
        regression, penalty = stage.regression, self._penalty(leader, stage)
        if regression.stretches:  # a first season has no earlier ones to choose on
            penalty = validate(regression, before.prior)[0]
        self.chains[0], posterior, evidence = advance(
            self.chains[0], stage, self.rules, before, penalty
        )
        self.latest = regression, before.prior, penalty
        self.choices.append(
            _Choice(
                leader.process_variance,
                leader.persistence,
                penalty,
                regression.possessions,
                evidence,
            )
        )
        roster, label = self._roster(year, stage, before), last_season(regression.stints)[0]
        self.seasons.append(
            Season(label, year, roster, regression.mean_weight, posterior, np.empty(0), np.empty(0))
        )

        if len(self.chains) > 1:
            self._play_rivals(stage)

    def _play_rivals(self, stage: Stage) -> None:
        first, played = len(self.seasons) == 1, {}
        for number, rival in enumerate(self.candidates):
            # Until a season has passed, only the penalty tells rivals apart.
            key = repr(rival.raw_penalty if first else rival)
            if key not in played:
                chain, penalty = self.chains[1 + number], self._penalty(rival, stage)
                before = forecast(
                    chain, stage, self.rules, rival.process_variance, rival.persistence
                )
                played[key] = advance(chain, stage, self.rules, before, penalty)[0]
                self.errors[number] += 0 if first else stage.forecast_error(before.prior.mean)
            self.chains[1 + number] = played[key]

    def fit(self, run: Run) -> Fit:
        """The seasons so far. Given their priors they are independent, and are drawn so."""
        seasons = []
        for season in self.seasons:
            assert season.posterior
            draws, sigma = run.draw(season.posterior)
            seasons.append(replace(season, roster=self._carried(season), draws=draws, sigma=sigma))
        # Level effects only revise the ratings carried out of the first season, whose prior is flat.
        used = [stage != "level" for stage, _ in self.forward.effects] * len(self.layout.sides)
        effects = self.chains[0].effects * used
        sides, last = len(self.layout.sides), self.choices[-1]
        dynamics = Dynamics(
            entry_variance=[self.newcomer_variance / sides] * sides,
            drift_variance=self.leader.process_variance / sides,
            persistence=self.leader.persistence,
            effects=effects.tolist(),
            keeps_variance=True,
        )
        spread = (
            seasons[-1].noise_variance * seasons[-1].mean_weight / (last.penalty * last.possessions)
        )
        found = findings(last.penalty, last.possessions, spread) | {
            "process_variance": last.process_variance,
            "persistence": last.persistence,
            "log_marginal_likelihood": sum(choice.log_evidence for choice in self.choices),
        }
        groups = {"replay": self._state()}
        return Fit(
            self.stints, self.layout, self.forward, dynamics, seasons, findings=found, groups=groups
        )

    def resume(self, result: Result) -> None:
        """Take up the state that `fit` left in a result."""
        state = {str(name): values.to_numpy() for name, values in result.idata["replay"].items()}
        places = locate(self.stints.player_ids, result.stints.player_ids)
        self.chains = [
            Chain(*parts).widened(places, len(self.stints.player_ids))
            for parts in zip(*(state[part.name] for part in fields(Chain)), strict=True)
        ]
        self.errors = state["forecast_error"].copy()
        self.choices = [
            _Choice(*row) for row in zip(*(state[name] for name in _Choice._fields), strict=True)
        ]
        self.seasons = [result.season(number) for number in range(len(result.labels))]

    def _carried(self, season: Season) -> pd.DataFrame:
        """The roster, with the rating that goes forward for each player whose last season it is."""
        ids = season.roster.index
        is_last = last_played(ids, self.history.rosters) == season.year
        carried = np.where(
            is_last, self.chains[0].mean[:, locate(self.stints.player_ids, ids)], np.nan
        )
        names = [column_name(side, "carried_mean") for side in self.layout.sides]
        return season.roster.assign(**dict(zip(names, carried, strict=True)))

    def _state(self) -> xr.Dataset:
        chains = {
            name: (("replica", *dims), np.array([getattr(chain, name) for chain in self.chains]))
            for name, dims in _CHAIN_DIMS.items()
        }
        choices = {
            name: (("season", "side")[: np.ndim(values)], np.array(values))
            for name, values in zip(_Choice._fields, zip(*self.choices, strict=True), strict=True)
        }
        candidates = {
            f"candidate_{name}": ("candidate", list(values))
            for name, values in zip(
                Candidate._fields, zip(*self.candidates, strict=True), strict=True
            )
        }
        return xr.Dataset(
            chains | choices | {"forecast_error": ("candidate", self.errors)},
            candidates
            | {"season": [s.label for s in self.seasons], "side": list(self.layout.sides)},
        )

    def _stage(self, year: int) -> Stage:
        stints, rosters = self.history.seasons[year], self.history.rosters
        people, ids = stints.players, stints.player_ids
        earlier = {past: roster for past, roster in rosters.items() if past < year}
        route = self.forward.route(people, ids, year, earlier)
        if not earlier:  # the first season's own playing time is among its level features
            route = replace(route, entry=self.forward.entry(people, ids, year, rosters))
        return Stage(
            Regression.of(stints, self.layout, validate=self.penalty is None and not earlier),
            locate(self.stints.player_ids, ids),
            route,
            given_means(people, ids, self.layout.sides),
            given_variances(people, ids, self.newcomer_variance),
            league_average(rosters[year], len(self.layout.sides)),
        )

    def _penalty(self, candidate: Candidate, stage: Stage) -> np.ndarray:
        if self.penalty is not None:
            return self.penalty
        return np.full(len(self.layout.sides), candidate.raw_penalty / stage.regression.possessions)

    def _roster(self, year: int, stage: Stage, before: Forecast) -> pd.DataFrame:
        quantities = {
            "prior_mean": before.prior.mean,
            "prior_variance": before.variance,
            "relative_precision": before.prior.relative,
            "posterior_variance": self.chains[0].variance[:, stage.players],
        }
        columns = {
            column_name(side, name): values[number]
            for number, side in enumerate(self.layout.sides)
            for name, values in quantities.items()
        }
        roster = self.history.rosters[year]
        return pd.concat([roster, pd.DataFrame(columns, roster.index)], axis=1)
