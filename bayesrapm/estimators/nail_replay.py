"""A NAIL replay: candidates for its settings run side by side, and the leader fits each season."""

import functools
from dataclasses import dataclass, field, replace

import numpy as np

from bayesrapm.errors import progress
from bayesrapm.estimators.draft import Draft
from bayesrapm.estimators.exact_engine import EVIDENCE
from bayesrapm.estimators.nail_state import Choice, ReplayState, as_group, from_group
from bayesrapm.estimators.penalties import by_default, with_penalty_findings
from bayesrapm.estimators.plan import Plan
from bayesrapm.exact.kalman import Filtered, run_filter
from bayesrapm.exact.replay import Carried, Stage, nothing_carried
from bayesrapm.exact.replay_scales import learned_scales
from bayesrapm.model.hyperpriors import Hyperprior
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.model import Model
from bayesrapm.model.naming import column_name
from bayesrapm.model.scales import by_name
from bayesrapm.model.state_space import Period, StateSpace
from bayesrapm.model.terms.base import REFIT
from bayesrapm.model.terms.standard import EFFECTS
from bayesrapm.model.transition import PERSISTENCE
from bayesrapm.results.fit import Fit, Season
from bayesrapm.results.result import Result


@dataclass
class Replay:
    """`candidates` has a row of q, φ and λΣw for each. `seasons` and `choices` grow as it goes."""

    draft: Draft
    model: Model
    candidates: np.ndarray
    uniform: bool
    diagonal: bool
    state: ReplayState | None = None
    seasons: list[Season] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)

    def resume(self, result: Result) -> None:
        """Take up from before the result's latest season, if it holds a state that fits."""
        group, earlier = result.idata.children["replay"], len(result.labels) - 1
        same_ids = result.stints.player_ids.dtype == self.draft.stints.player_ids.dtype
        same_scaling = result.model.forward == self.model.forward
        if (
            "replica" in group.dims
            and earlier
            and same_ids
            and same_scaling
            and group.sizes["season"] > earlier
        ):
            self.state, choices = from_group(group, result.labels, self._hyperpriors)
            self.choices = choices[:earlier]
            for season in map(result.season, range(earlier)):
                columns = season.records.latest_roster.filter(regex="prior_|relative_|posterior_")
                records = self.draft.records.at(season.year)
                self.seasons.append(replace(season, records=records, columns=dict(columns.items())))

    def run(self, progressbar: bool) -> Plan:
        """Play every season. The plan is of the latest, under the prior that the others left it."""
        remaining = self.draft.seasons[len(self.seasons) :]
        for stints in progress(remaining, "Replaying", progressbar, unit=" seasons"):
            mean_weight = self.draft.observation.mean_weight(stints)
            # A first season has no earlier ones on which to choose the penalty.
            validate = not self.seasons and bool(self.candidates[0, 2])
            period = Period.of(self.model, stints, self.draft.records, mean_weight, validate)
            before = self.state or ReplayState.start(
                nothing_carried(self.model, period), len(self.candidates), self._hyperpriors
            )
            space, filtered = self._play(period, before, stints is remaining[-1])
        group = as_group(
            before, self.choices, self.candidates, [s.label for s in self.seasons], self.model.sides
        )
        return Plan(
            self.draft.stints,
            space,
            mode=space.model.values,
            filtered=filtered,
            earlier=self.seasons[:-1],
            groups={"replay": group},
            finish=lambda fit: self._finished(with_penalty_findings(fit, space)),
        )

    @property
    def _hyperpriors(self) -> dict[str, Hyperprior]:
        """The priors of the scales that are learned, and not selected."""
        return {s.key: Hyperprior.of(s, roughly=True) for s in self.model.learned if s.prior}

    def _scales(self, candidate: int, state: ReplayState, possessions: float) -> dict[str, float]:
        process_variance, persistence, raw_penalty = self.candidates[candidate].tolist()
        penalties = {
            self.draft.key("penalty", side): raw_penalty / possessions for side in self.model.sides
        }
        learned = {key: float(np.exp(prior.centre)) for key, prior in state.learned.items()}
        return (
            penalties
            | {"process_variance": process_variance, PERSISTENCE: persistence}
            | learned
            | self.model.values
        )

    def _play(
        self, period: Period, state: ReplayState, is_latest: bool
    ) -> tuple[StateSpace, Filtered]:
        earlier = {season.year: season.index for season in self.seasons}
        everyone = _everyone([*earlier.values(), period.index])
        stage, state = Stage.of(self.model, period, everyone, earlier), state.widened(len(everyone))
        if state.learned:
            scales = self._scales(state.leader, state, period.possessions)
            state = replace(
                state,
                learned=learned_scales(stage, state.reported, scales, state.learned, self.uniform),
            )
        scales = self._scales(state.leader, state, period.possessions)
        expected = stage.expected(state.reported, scales)
        space = stage.space(expected, self.uniform)
        if period.folds:
            scales = by_default(
                space.fixing({k: v for k, v in scales.items() if not k.startswith("penalty")})
            )[0]
        space, filtered = space.fixing(scales), run_filter(space, scales)
        reported = stage.absorb(state.reported, expected, filtered, self.diagonal)
        self.state = replace(self._play_rivals(stage, state, is_latest), reported=reported)

        penalty = np.atleast_1d(by_name(scales)["penalty"])
        self.choices.append(
            Choice(
                scales["process_variance"],
                scales[PERSISTENCE],
                penalty,
                period.possessions,
                filtered.log_evidence,
            )
        )
        quantities = {
            "prior_mean": expected.mean,
            "prior_variance": expected.variance,
            "relative_precision": stage.relative_precision(expected, self.uniform).ravel(),
            "posterior_variance": reported.variance[stage.places],
        }
        columns = {
            column_name(s, name): v[period.index.span(s)]
            for s in self.model.sides
            for name, v in quantities.items()
        }
        self.seasons.append(
            Season(
                period.label,
                period.records,
                period.index,
                period.mean_weight,
                filtered.latest,
                columns=columns,
            )
        )
        return space, filtered

    def _play_rivals(self, stage: Stage, state: ReplayState, is_latest: bool) -> ReplayState:
        """Each is scored on the season. It learns from it only if another is to follow."""
        played: dict[float, Carried] = {}
        rivals, errors = [], state.errors.copy()
        for number, carried in enumerate(state.rivals):
            # Until a season has passed, only the penalty tells rivals apart.
            key = number if self.seasons else self.candidates[number, 2]
            if key not in played:
                scales = self._scales(number, state, stage.period.possessions)
                expected = stage.expected(carried, scales)
                errors[number] += stage.forecast_error(carried, expected) if self.seasons else 0
                if not is_latest:
                    filtered = run_filter(stage.space(expected, self.uniform), scales)
                    carried = stage.absorb(carried, expected, filtered, self.diagonal)
                played[key] = carried
            rivals.append(played[key])
        return replace(state, rivals=rivals, errors=errors)

    def _finished(self, fit: Fit) -> Fit:
        """The fit with what goes forward: the leader's scales, γ, and each rating's revision."""
        state, model = self.state, self.model
        assert state
        indexes = {season.year: season.index for season in self.seasons}
        everyone, seasons = _everyone(list(indexes.values())), []
        for season, exact in zip(fit.seasons, self.seasons, strict=True):
            revision = np.zeros(len(season.index))
            for name, labels in season.index.labels.items():
                is_last = model[name].last_years(labels, indexes, season.year) == season.year
                moved = (
                    state.reported.mean[everyone.find(name, labels)]
                    - exact.mean[season.index.span(name)]
                )
                revision[season.index.span(name)] = (
                    moved * is_last * (model[name].over_time != REFIT)
                )
            seasons.append(replace(season, revision=revision, columns=exact.columns))
        # Level effects only revise the ratings carried out of the first season. Its prior has none.
        used = [stage != "level" for _, stage, _ in model.forward.effects]
        effects = model[EFFECTS].changed(mean=state.reported.effects * used, variance=0.0)
        return replace(
            fit,
            model=fit.model.replacing([effects]),
            scales=self._scales(state.leader, state, self.choices[-1].possessions),
            variance_factor=1.0,
            seasons=seasons,
            findings={
                **fit.findings,
                EVIDENCE: sum(choice.log_evidence for choice in self.choices),
            },
        )


def _everyone(seasons: list[CoefficientIndex]) -> CoefficientIndex:
    """Every coefficient of these seasons, in the order in which they first appear."""
    return functools.reduce(CoefficientIndex.joined, seasons, CoefficientIndex())
