"""RidgeRAPM: one rating for each player, shrunk toward a prior mean."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar, Self

import xarray as xr

from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.datasets import Groups
from bayesrapm.errors import InputError, require_positive
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.engines import Engine, with_penalty
from bayesrapm.estimators.settings import fixed_penalties, with_shared_parameters
from bayesrapm.estimators.specify import specify_model
from bayesrapm.exact.penalty import (
    choose_by_default,
    choose_by_evidence,
    choose_by_validation,
    penalty_keys,
)
from bayesrapm.model.priors import ByFacet, Prior, Priors, Scale, facet_key, facet_scales
from bayesrapm.model.state_space import SeasonData, StateSpace
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import Result

_METHODS = ("validation", "evidence", "learn")


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False)
class RidgeRAPM(RAPM):
    """One rating for each player, by Bayesian ridge regression of stint margins on lineups.

        y ~ N(α + x'β, σ²/w̃)      β ~ N(prior mean, σ²/(nλ))      α flat      p(σ²) ∝ 1/σ²

    y is a stint's home margin per 100 possessions, α the home advantage and β the ratings. x is +1
    for home players and −1 for away players. w̃ is the stint's possessions over the average of the
    n stints. Given several seasons, it still fits one rating for each player.

    Parameters
    ----------
    penalty
        λ, which says how hard ratings are pulled toward their prior mean. Give a number, a pair
        for offense and defense, or a way to find it. "validation" takes the λ that best forecasts
        later games from earlier ones, "evidence" the one with the largest marginal likelihood, and
        "learn" gives λ a prior. The default is validation for one season of net ratings. For
        several seasons, offense and defense, or a model with other scales to learn, it is the
        evidence, under a prior near the penalty that most leagues have.
    half_life
        When seasons are pooled, a season counts half as much for each `half_life` seasons back.
    window
        Fit only this many of the latest seasons.
    ...
        The settings that every model shares.

    Examples
    --------
    >>> league = br.simulate(teams=8, games=60, random_seed=1)
    >>> idata = br.RidgeRAPM().fit(league.stints)
    >>> print(br.ratings(idata)["mean"].corr(league.ratings) > 0.2)
    True
    >>> sides = br.RidgeRAPM(penalty=0.1, offense_defense=True).fit(league.stints)
    >>> table = br.ratings(sides)
    >>> print((table["offense"] + table["defense"] - table["mean"]).abs().max() < 1e-6)
    True
    """

    penalty: ByFacet | str | None = None
    _: KW_ONLY
    half_life: float | None = None
    window: int | None = None

    default_priors: ClassVar[Priors] = RAPM.default_priors | {
        "penalty": Prior("LogNormal", mu=-3.5, sigma=1.5)
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.penalty, str):
            fixed_penalties(self.penalty, self._facets)
        elif self.penalty not in _METHODS:
            raise InputError(
                f"penalty must be a positive number or one of {', '.join(_METHODS)}; "
                f"got {self.penalty!r}."
            )
        if "penalty" in self.priors and not self.needs_draws:
            raise InputError(f'A prior on the penalty needs penalty="learn"; got {self.penalty!r}.')
        if self.half_life is not None:
            require_positive("half_life", self.half_life)
        if self.window is not None and not (isinstance(self.window, int) and self.window > 0):
            raise InputError(f"window must be a whole number of seasons; got {self.window!r}.")

    @property
    def needs_draws(self) -> bool:
        return isinstance(self._method, str) and self._method == "learn"

    def for_refits(self, frozen: xr.DataTree, season: str) -> Self:
        """The season in progress is added to the window, and pushes no season out of it."""
        begun = season in read_result(frozen).labels
        return self if begun else replace(self, window=self.window and self.window + 1)

    @property
    def _method(self) -> ByFacet | str | None:
        return "learn" if self.penalty is None and "penalty" in self.priors else self.penalty

    def _check_stints(self, stints: Stints, draws: int) -> Stints:
        require_stints(stints)
        if (self.window or self.half_life) and not stints.seasons:
            raise InputError("window and half_life count seasons, so they need a season column.")
        stints = stints.select(season=stints.seasons[-self.window :]) if self.window else stints
        return super()._check_stints(stints, draws)

    def _players_by_step(self, stints: Stints) -> list[int]:
        return [len(stints.player_ids)]

    def _scales(self, unit: float) -> list[Scale]:
        method = self._method
        fixed = None if isinstance(method, str) else fixed_penalties(method, self._facets)
        return facet_scales("penalty", self._facets, fixed, self._all_priors["penalty"])

    def _lay_out(self, stints: Stints) -> StateSpace:
        return self._choose_penalty(stints)[0]

    def _fit(
        self, stints: Stints, solve: Engine, progressbar: bool, begun: Result | None
    ) -> Result:
        space, groups = self._choose_penalty(stints)
        return with_penalty(solve(space, stints, ()).with_groups(groups), space)

    def _choose_penalty(self, stints: Stints) -> tuple[StateSpace, Groups]:
        """The state space, with the penalty chosen if need be, and any groups that record how."""
        model, _, context = specify_model(
            self, stints, lambda facet: (facet_key("penalty", facet), -1, 1.0)
        )
        learned, method = {scale.name for scale in model.learned}, self._method
        is_chosen = "penalty" in learned and not self.needs_draws
        prefers_validation = learned == {"penalty"} if method is None else method == "validation"
        validate = is_chosen and prefers_validation
        season = SeasonData.of(model, stints, context, model.mean_weight(stints), validate)
        space = StateSpace.of(model, [season])
        if not is_chosen:
            return space, {}
        if validate:
            mode, groups = choose_by_validation(space) if method else choose_by_default(space)
        else:
            mode, groups = choose_by_evidence(space, usual=not method), {}
        space = space.fix_scales({key: mode[key] for key in penalty_keys(space)})
        return replace(space, mode=mode), groups
