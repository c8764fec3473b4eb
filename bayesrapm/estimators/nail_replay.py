"""A NAIL replay in progress, a season at a time."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.design.forward import Forward, last_played, league_average
from bayesrapm.design.given import given_means, given_variances
from bayesrapm.design.prior import RidgePrior
from bayesrapm.design.regression import Regression
from bayesrapm.design.roster import locate
from bayesrapm.design.rows import Layout
from bayesrapm.design.seasons import last_season
from bayesrapm.estimators.history import History
from bayesrapm.estimators.nail_state import Candidate, Choice, State
from bayesrapm.estimators.penalties import findings, validate
from bayesrapm.estimators.run import Run
from bayesrapm.exact.replay import Chain, Forecast, Rules, Stage, advance, forecast
from bayesrapm.results.fit import Dynamics, Fit, Season, column_name
from bayesrapm.results.read import Result


@dataclass
class Replay:
    """`seasons` gathers the seasons of `history` as they are fitted."""

    stints: Stints
    history: History
    layout: Layout
    forward: Forward
    rules: Rules
    penalty: np.ndarray | None
    newcomer_variance: float
    state: State
    seasons: list[Season] = field(default_factory=list)
    latest: tuple[Regression, RidgePrior, np.ndarray] = field(init=False)

    def resume(self, result: Result) -> None:
        """Take up where the replay that made `result` stopped."""
        places = locate(self.stints.player_ids, result.stints.player_ids)
        self.state = State.from_group(
            result.idata.children["replay"], places, len(self.stints.player_ids)
        )
        self.seasons = [result.season(number) for number in range(len(result.labels))]

    def play(self, year: int) -> None:
        stage, state = self._stage(year), self.state
        regression, leader = stage.regression, state.leader
        before, penalty = self._prior(state.reported, stage, leader)
        if regression.folds:  # a first season has no earlier ones to choose on
            penalty = validate(regression, before.prior)[0]
        state.reported, posterior, evidence = advance(
            state.reported, stage, self.rules, before, penalty
        )
        self._play_rivals(stage)

        self.latest = regression, before.prior, penalty
        state.choices.append(Choice(*leader[:2], penalty, regression.possessions, evidence))
        roster, label = self._roster(year, stage, before), last_season(regression.stints)[0]
        self.seasons.append(Season(label, year, roster, regression.mean_weight, posterior))

    def fit(self, run: Run) -> Fit:
        """The seasons so far. Given their priors they are independent, and are drawn so."""
        seasons = []
        for season in self.seasons:
            assert season.posterior
            draws, sigma = run.draw(season.posterior)
            seasons.append(replace(season, roster=self._carried(season), draws=draws, sigma=sigma))
        last, latest = self.state.choices[-1], seasons[-1]
        spread = latest.noise_variance * latest.mean_weight / (last.penalty * last.possessions)
        found = findings(last.penalty, last.possessions, spread) | {
            "process_variance": last.process_variance,
            "persistence": last.persistence,
            "log_marginal_likelihood": sum(choice.log_evidence for choice in self.state.choices),
        }
        groups = {"replay": self.state.as_dataset([s.label for s in seasons], self.layout.sides)}
        return Fit(
            self.stints,
            self.layout,
            self.forward,
            self._dynamics(),
            seasons,
            findings=found,
            groups=groups,
        )

    def _prior(
        self, chain: Chain, stage: Stage, candidate: Candidate
    ) -> tuple[Forecast, np.ndarray]:
        """A candidate's prior for a season, and its penalty."""
        before = forecast(
            chain, stage, self.rules, candidate.process_variance, candidate.persistence
        )
        selected = np.full(
            len(self.layout.sides), candidate.raw_penalty / stage.regression.possessions
        )
        return before, selected if self.penalty is None else self.penalty

    def _play_rivals(self, stage: Stage) -> None:
        state, played = self.state, {}
        for number, chain in enumerate(state.rivals):
            # Until a season has passed, only the penalty tells rivals apart.
            rival = state.candidates[number]
            key = number if self.seasons else rival.raw_penalty
            if key not in played:
                before, penalty = self._prior(chain, stage, rival)
                played[key] = advance(chain, stage, self.rules, before, penalty)[0]
                state.errors[number] += (
                    stage.forecast_error(before.prior.mean) if self.seasons else 0
                )
            state.rivals[number] = played[key]

    def _dynamics(self) -> Dynamics:
        sides, leader = len(self.layout.sides), self.state.leader
        # Level effects only revise the ratings carried out of the first season. Its prior has none.
        used = [stage != "level" for stage, _ in self.forward.effects] * sides
        return Dynamics(
            entry_variance=[self.newcomer_variance / sides] * sides,
            drift_variance=leader.process_variance / sides,
            persistence=leader.persistence,
            effects=(self.state.reported.effects * used).tolist(),
            replayed=True,
        )

    def _carried(self, season: Season) -> pd.DataFrame:
        """The roster, with the rating that goes forward for each player whose last season it is."""
        ids = season.roster.index
        is_last = last_played(ids, self.history.rosters) == season.year
        carried = np.where(
            is_last, self.state.reported.mean[:, locate(self.stints.player_ids, ids)], np.nan
        )
        names = [column_name(side, "carried_mean") for side in self.layout.sides]
        return season.roster.assign(**dict(zip(names, carried, strict=True)))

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
            league_average(rosters, year, len(self.layout.sides)),
        )

    def _roster(self, year: int, stage: Stage, before: Forecast) -> pd.DataFrame:
        quantities = {
            "prior_mean": before.prior.mean,
            "prior_variance": before.variance,
            "relative_precision": before.prior.relative,
            "posterior_variance": self.state.reported.variance[:, stage.players],
        }
        columns = {
            column_name(side, name): values[number]
            for number, side in enumerate(self.layout.sides)
            for name, values in quantities.items()
        }
        roster = self.history.rosters[year]
        return pd.concat([roster, pd.DataFrame(columns, roster.index)], axis=1)
