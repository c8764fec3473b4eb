"""NailRAPM: each season a ridge, centred on a forward prior with a precision for each player."""

import itertools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, require_choice, require_persistence, require_positive
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.draft import Draft, normal_prior
from bayesrapm.estimators.nail_replay import Replay
from bayesrapm.estimators.penalties import penalty_sides
from bayesrapm.estimators.plan import Plan
from bayesrapm.estimators.shared_help import with_shared_parameters
from bayesrapm.model.given import GivenValues
from bayesrapm.model.priors import Priors, is_prior
from bayesrapm.model.scales import BySide, Scale, side_scales
from bayesrapm.model.terms.base import REFIT
from bayesrapm.model.terms.standard import EFFECTS, Variance
from bayesrapm.model.transition import PERSISTENCE
from bayesrapm.results.result import Result

# The first of each is used until there are forecasts to judge by. Penalties are on raw possession
# weights, so that the prior is as firm in a season's first week as in its last.
PROCESS_VARIANCES = (1.0, 0.25, 4.0)
PERSISTENCES = (0.8, 0.7, 0.9)
RAW_PENALTIES = (6000.0, 3500.0, 10000.0, 17000.0)


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False)
class NailRAPM(RAPM):
    """A ridge regression for each season in turn, centred on what earlier seasons led it to expect.

    A player who is well known is pulled hard toward that expectation, and a newcomer lightly. NAIL
    is only a name here; the manual says where it comes from.

        β_i ~ N(m⁻_i, σ²/(nλ r_i))      r_i = median(P⁻) / P⁻_i      P⁻ = P⁺ + q Δt

    m⁻ and P⁻ are a rating's mean and variance before the season. P⁺ is its variance after the
    player's last season, Δt seasons ago. By default m⁻ also draws on age, draft position and
    playing time, where the data have them.

    Parameters
    ----------
    penalty
        λ, as in `RidgeRAPM`: a number, or a pair for offense and defense. By default each season
        uses the value that had best forecast the seasons before it.
    process_variance
        q, the variance that a rating gains in a season. By default it is chosen as λ is.
    precision
        "state" for r as above, or "uniform" to pull every player equally hard.
    variance
        How P⁺ is found. "marginal" is the posterior variance. "diagonal" approximates it, by
        ignoring that teammates are hard to tell apart.
    persistence
        The share of a rating that carries over to the next season, from 0.5 to 1. By default it is
        chosen as λ is, or is 1 if there are no player covariates.
    newcomer_variance
        P⁻ in a player's first season.
    prior_variance
        Your own P⁻ for some players' first seasons, as a dict or Series by player_id.
    drift_sd_by
        Player covariates that change how fast a player's rating drifts, such as ["age"].
    ...
        The settings that every model shares.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=3, random_seed=1).stints
    >>> table = br.ratings(br.NailRAPM().fit(stints, draws=0))
    >>> newcomers = table.index.difference(stints.select(season=stints.seasons[:2]).player_ids)
    >>> print(table.loc[newcomers, "prior_variance"].unique())
    [9.]
    """

    penalty: BySide | None = None
    _: KW_ONLY
    process_variance: float | None = None
    precision: str = "state"
    variance: str = "marginal"
    persistence: float | None = None
    newcomer_variance: float = 9.0
    prior_variance: GivenValues | None = None
    drift_sd_by: Sequence[str] = ()

    default_priors: ClassVar[Priors] = RAPM.default_priors | {
        "drift_ratio": RAPM.default_priors["entry_ratio"]
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("precision", self.precision, ("state", "uniform"))
        require_choice("variance", self.variance, ("marginal", "diagonal"))
        require_positive("newcomer_variance", self.newcomer_variance)
        require_persistence(self.persistence)
        penalty_sides(self.penalty, self.offense_defense)
        if is_prior(self.priors.get(EFFECTS)) and not normal_prior(self, EFFECTS):
            raise InputError(f"NAIL learns {EFFECTS} between seasons, so its prior must be Normal.")
        if self.process_variance is not None:
            require_positive("process_variance", self.process_variance, or_zero=True)

    def _resumed(self, result: Result, stints: Stints) -> Plan:
        """The result carries the replay's state, so only its latest season is fitted again."""
        replay = self._replay(stints)
        replay.resume(result)
        return replay.run(progressbar=False)

    def _plan(self, stints: Stints, progressbar: bool) -> Plan:
        return self._replay(stints).run(progressbar)

    def _replay(self, stints: Stints) -> Replay:
        draft = Draft.of(self, stints, over_time=True)
        share, squared_unit = 1 / len(draft.sides), draft.observation.measure.unit**2
        scales = [
            *side_scales("penalty", draft.sides, penalty_sides(self.penalty, self.offense_defense)),
            Scale("process_variance", self.process_variance),
            Scale(PERSISTENCE, self.persistence),
            Scale("newcomer_variance", squared_unit * self.newcomer_variance),
        ]
        model = draft.model(
            scales,
            lambda side: Variance("newcomer_variance", 1, share),
            lambda side: Variance("process_variance", 1, share),
            context=(REFIT, REFIT),
            joint=False,
        )
        uniform, fixed = self.precision == "uniform", model.values
        variances = squared_unit * np.array(PROCESS_VARIANCES[: 1 if uniform else None])
        candidates = itertools.product(
            [fixed["process_variance"]] if "process_variance" in fixed else variances,
            [fixed[PERSISTENCE]]
            if PERSISTENCE in fixed
            else PERSISTENCES
            if draft.forward.effects
            else [1],
            [0] if scales[0].key in fixed else RAW_PENALTIES,
        )
        return Replay(
            draft, model, np.array(list(candidates), float), uniform, self.variance == "diagonal"
        )
