"""RidgeRAPM: one rating for each player, shrunk toward a prior mean."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar, Self

import xarray as xr

from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError, require_positive
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.draft import Draft
from bayesrapm.estimators.penalties import (
    by_default,
    by_evidence,
    by_validation,
    penalty_keys,
    penalty_sides,
    with_penalty_findings,
)
from bayesrapm.estimators.plan import Plan
from bayesrapm.estimators.shared_help import with_shared_parameters
from bayesrapm.model.priors import Prior, Priors
from bayesrapm.model.scales import BySide, side_scales
from bayesrapm.model.state_space import Period, StateSpace
from bayesrapm.model.terms.standard import Variance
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

    penalty: BySide | str | None = None
    _: KW_ONLY
    half_life: float | None = None
    window: int | None = None

    default_priors: ClassVar[Priors] = RAPM.default_priors | {
        "penalty": Prior("LogNormal", mu=-3.5, sigma=1.5)
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.penalty, str):
            if self.penalty not in _METHODS:
                raise InputError(
                    f"penalty must be a positive number or one of {', '.join(_METHODS)}; "
                    f"got {self.penalty!r}."
                )
        else:
            penalty_sides(self.penalty, self.offense_defense)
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
        begun = season in Result(frozen).labels
        return self if begun else replace(self, window=self.window and self.window + 1)

    @property
    def _method(self) -> BySide | str | None:
        return "learn" if self.penalty is None and "penalty" in self.priors else self.penalty

    def _checked(self, stints: Stints, draws: int) -> Stints:
        require_stints(stints)
        if (self.window or self.half_life) and not stints.seasons:
            raise InputError("window and half_life count seasons, so they need a season column.")
        stints = stints.select(season=stints.seasons[-self.window :]) if self.window else stints
        return super()._checked(stints, draws)

    def _players_by_step(self, stints: Stints) -> list[int]:
        return [len(stints.player_ids)]

    def _plan(self, stints: Stints, progressbar: bool) -> Plan:
        draft, method = (
            Draft.of(self, stints, over_time=False, half_life=self.half_life),
            self._method,
        )
        fixed = None if isinstance(method, str) else penalty_sides(method, self.offense_defense)
        scales = side_scales("penalty", draft.sides, fixed, self._all_priors["penalty"])
        model = draft.model(scales, lambda side: Variance(draft.key("penalty", side), -1))
        learned = [scale.name for scale in model.learned]
        chosen = "penalty" in learned and not self.needs_draws
        validate = chosen and (
            set(learned) == {"penalty"} if method is None else method == "validation"
        )
        period = Period.of(
            model, stints, draft.records, draft.observation.mean_weight(stints), validate
        )
        space, mode = StateSpace.of(model, [period]), None
        groups: dict[str, xr.Dataset] = {}
        if chosen:
            if validate:
                mode, groups = by_validation(space) if method else by_default(space)
            else:
                mode = by_evidence(space, usual=not method)
            space = space.fixing({key: mode[key] for key in penalty_keys(space)})
        return Plan(
            stints,
            space,
            "penalty",
            mode,
            groups=groups,
            finish=lambda fit: with_penalty_findings(fit, space),
        )
