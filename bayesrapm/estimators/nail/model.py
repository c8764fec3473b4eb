"""NailRAPM: each season a ridge, centred on a forward prior with a precision for each player."""

import itertools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, require_choice, require_persistence, require_positive
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.engines import Engine, with_penalty
from bayesrapm.estimators.nail.selection import Replay
from bayesrapm.estimators.settings import GivenValues, fixed_penalties, with_shared_parameters
from bayesrapm.estimators.specify import specify_model
from bayesrapm.model.priors import ByFacet, Priors, Scale, facet_scales, is_prior, normal_prior
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.terms.players import EFFECTS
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

    penalty: ByFacet | None = None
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
        fixed_penalties(self.penalty, self._facets)
        if is_prior(self.priors.get(EFFECTS)) and not normal_prior(self.priors, EFFECTS):
            raise InputError(f"NAIL learns {EFFECTS} between seasons, so its prior must be Normal.")
        if self.process_variance is not None:
            require_positive("process_variance", self.process_variance, or_zero=True)

    def _scales(self, unit: float) -> list[Scale]:
        return [
            *facet_scales("penalty", self._facets, fixed_penalties(self.penalty, self._facets)),
            Scale("process_variance", self.process_variance),
            Scale(PERSISTENCE, self.persistence),
            Scale("newcomer_variance", unit**2 * self.newcomer_variance),
        ]

    def _lay_out(self, stints: Stints) -> StateSpace:
        replay, seasons = self._replay(stints)
        return replay.run(seasons, progressbar=False)

    def _fit(
        self, stints: Stints, solve: Engine, progressbar: bool, begun: Result | None
    ) -> Result:
        """The engine fits only the latest season, under the prior that the replay leaves it."""
        replay, seasons = self._replay(stints)
        if begun:
            replay.resume(begun)
        space = replay.run(seasons, progressbar)
        return replay.complete(with_penalty(solve(space, stints, replay.seasons[:-1]), space))

    def _replay(self, stints: Stints) -> tuple[Replay, list[Stints]]:
        share = 1 / len(self._facets)
        model, seasons, context = specify_model(
            self,
            stints,
            entry=lambda facet: ("newcomer_variance", 1, share),
            drift=lambda facet: ("process_variance", 1, share),
            joint=False,
        )
        uniform = self.precision == "uniform"
        variances = PROCESS_VARIANCES[:1] if uniform else PROCESS_VARIANCES
        tried = {
            "process_variance": [model.target.unit**2 * each for each in variances],
            PERSISTENCE: PERSISTENCES if model.forward.effects else [1],
        }
        settings = [[model.values[key]] if key in model.values else tried[key] for key in tried]
        # A raw penalty of 0 stands for one that is fixed.
        is_chosen = any(scale.name == "penalty" for scale in model.learned)
        penalties = RAW_PENALTIES if is_chosen else [0]
        candidates = np.array(list(itertools.product(*settings, penalties)), float)
        return Replay(model, context, candidates, uniform, self.variance == "diagonal"), seasons
