"""NailRAPM: each season a ridge, centred on a forward prior with a precision for each player."""

import itertools
import json
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.combine import concat
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.design.forward import Forward, Rosters
from bayesrapm.design.given import GivenValues, with_given_variances, without_given
from bayesrapm.design.rows import Layout
from bayesrapm.errors import InputError, require_choice, require_persistence, require_positive
from bayesrapm.estimators.base import RAPM, TABLES
from bayesrapm.estimators.history import History
from bayesrapm.estimators.nail_replay import Replay
from bayesrapm.estimators.nail_state import Candidate, State
from bayesrapm.estimators.penalties import Penalty, as_sides
from bayesrapm.estimators.run import Run
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.exact.replay import Chain, Rules
from bayesrapm.progress import progress
from bayesrapm.results.fit import Fit
from bayesrapm.results.read import Result

if TYPE_CHECKING:
    import pymc as pm

# The first of each is used until there are forecasts to judge by. Penalties are on raw possession
# weights, so that the prior is as firm in a season's first week as in its last.
PROCESS_VARIANCES = (1.0, 0.25, 4.0)
PERSISTENCES = (0.8, 0.7, 0.9)
RAW_PENALTIES = (6000.0, 3500.0, 10000.0, 17000.0)


@dataclass(frozen=True, eq=False, repr=False)
class NailRAPM(RAPM):
    """A forward replay that pulls settled players hard toward their prior, and new ones lightly.

        β_i ~ N(m⁻_i, σ²/(nλ r_i))      r_i = median(P⁻) / P⁻_i      P⁻ = P⁺ + q Δt

    Everything that a season uses is learned from the seasons before it. By default the forward
    model reads every ready-made player covariate that the data allow.

    Parameters
    ----------
    penalty, process_variance
        λ and q, or None to select them on earlier seasons' forecasts.
    precision
        "state" for r as above, or "uniform" for r = 1, which is prior-centred ridge.
    variance
        P⁺ as the "marginal" posterior variance, or as the "diagonal" Laplace approximation.
    persistence
        The share of a rating that carries over a season. None selects it likewise, or is 1 if
        there are no player covariates.
    newcomer_variance, prior_variance
        P⁻ in a player's first season: for anyone, and by player_id for some.

    `RAPM` describes the other settings.
    """

    penalty: Penalty | None = None
    _: KW_ONLY
    process_variance: float | None = None
    precision: str = "state"
    variance: str = "marginal"
    persistence: float | None = None
    newcomer_variance: float = 9.0
    prior_variance: GivenValues | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("precision", self.precision, ("state", "uniform"))
        require_choice("variance", self.variance, ("marginal", "diagonal"))
        require_positive("newcomer_variance", self.newcomer_variance)
        require_persistence(self.persistence)
        if self.penalty is not None:
            as_sides(self.penalty, self.offense_defense)
        if self.process_variance is not None:
            require_positive("process_variance", self.process_variance, or_zero=True)

    def update(
        self,
        idata: xr.DataTree,
        stints: Stints,
        *,
        draws: int = 1000,
        chains: int = 4,
        random_seed: int | None = None,
    ) -> xr.DataTree:
        """Add later seasons to an exact fit of this model, as if all had been replayed at once.

        The result carries the replay's state, so the earlier seasons are not fitted again.
        """
        result, run = Result(idata), Run.of("exact", draws, chains, random_seed, progressbar=False)
        require_stints(stints)
        fitted = json.loads(idata.attrs["settings"])
        if "replay" not in idata or idata.attrs["engine"] != "exact":
            raise InputError("update needs a result of NailRAPM on the exact engine.")
        if changed := [
            k
            for k, v in json.loads(self._recorded).items()
            if k not in TABLES and fitted.get(k) != v
        ]:
            raise InputError(
                f"The result was fitted with {changed[0]}={fitted.get(changed[0])!r}, "
                "unlike this model."
            )
        everything = self._prepare(
            concat([without_given(result.stints), stints], names=["the result", "the new stints"])
        )
        if not stints.seasons or stints.games["year"].iloc[0] <= result.years[-1]:
            raise InputError(
                f"update adds whole seasons after {result.labels[-1] or 'a labelled one'}. "
                "To add games to a season, update the result of the season before, or fit again."
            )
        self._require_room(everything, run.size)
        history = History.of(everything, self._roster)
        _require_same_tables(result, everything.players, history.rosters)
        with one_thread_pool():
            replay = self._start(everything, history, result.forward)
            replay.resume(result)
            for year in list(history.seasons)[len(result.years) :]:
                replay.play(year)
            return self._result(replay.fit(run), run)

    def _prepare(self, stints: Stints) -> Stints:
        stints = super()._prepare(stints)
        return (
            stints
            if self.prior_variance is None
            else with_given_variances(stints, self.prior_variance)
        )

    def _start(self, stints: Stints, history: History, forward: Forward) -> Replay:
        layout = Layout.of(stints, self.offense_defense, self.covariates or ())
        rules = Rules(self.precision == "uniform", self.variance == "diagonal")
        penalty = None if self.penalty is None else as_sides(self.penalty, self.offense_defense)
        variances = PROCESS_VARIANCES[:1] if rules.uniform else PROCESS_VARIANCES
        persistences = PERSISTENCES if forward.effects else [1.0]
        candidates = itertools.product(
            variances if self.process_variance is None else [self.process_variance],
            persistences if self.persistence is None else [self.persistence],
            RAW_PENALTIES if penalty is None else [0.0],
        )
        sides = len(layout.sides)
        chain = Chain.start(sides, len(stints.player_ids), forward.prior_possessions(sides))
        state = State.start([Candidate(*candidate) for candidate in candidates], chain)
        return Replay(
            stints, history, layout, forward, rules, penalty, self.newcomer_variance, state
        )

    def _replay(self, stints: Stints, progressbar: bool) -> Replay:
        history = History.of(stints, self._roster)
        replay = self._start(stints, history, history.forward(self.player_covariates))
        for year in progress(history.seasons, "Replaying", progressbar, unit=" seasons"):
            replay.play(year)
        return replay

    def _model(self, replay: Replay, by_stint: bool) -> "pm.Model":
        """The latest season, under the prior that the exact replay of the others left it."""
        from bayesrapm.sampling.ridge import ridge_model

        return ridge_model(*replay.latest, [], self._parts(replay.layout, by_stint))

    def _build(self, stints: Stints, by_stint: bool) -> "pm.Model":
        return self._model(self._replay(stints, progressbar=False), by_stint)

    def _fit(self, stints: Stints, run: Run) -> Fit:
        replay = self._replay(stints, run.progressbar)
        fit = replay.fit(run)
        if run.engine == "exact":
            return fit
        trace = run.sample(self._model(replay, by_stint=False), **self._nuts_defaults)
        latest = replace(
            fit.seasons[-1], posterior=None, draws=trace.coefficients, sigma=trace.sigma
        )
        groups = {**fit.groups, "sample_stats": trace.sample_stats}
        return replace(
            fit, seasons=[*fit.seasons[:-1], latest], variables=trace.variables, groups=groups
        )


def _require_same_tables(result: Result, players: pd.DataFrame, rosters: Rosters) -> None:
    """The model's tables may have grown, but must say the same of what was already fitted."""
    fitted = result.stints.player_ids

    def given(table: pd.DataFrame) -> pd.DataFrame:
        return table.filter(regex="^given ").rename(index=str).reindex(fitted.astype(str))

    pairs = {"prior means or variances": [(given(result.players), given(players))]}
    pairs["box scores"] = [
        (old.filter(regex="^box "), rosters[year].filter(regex="^box "))
        for year, old in result.rosters.items()
    ]
    for name, tables in pairs.items():
        for old, new in tables:
            if set(old) != set(new) or not np.allclose(old, new[old.columns], equal_nan=True):
                raise InputError(f"The result was fitted with other {name} than this model has.")
