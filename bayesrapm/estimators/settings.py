"""The settings that every model takes, and what they must satisfy."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayesrapm.errors import InputError, require_choice, require_positive, require_type
from bayesrapm.io.game_logs import GameLogs, read_box_scores
from bayesrapm.io.tables import Source
from bayesrapm.model.covariates import Covariate
from bayesrapm.model.given import GivenValues
from bayesrapm.model.priors import CONJUGATE_PRIORS, Prior, Priors, merge_priors
from bayesrapm.model.targets import TARGETS, Target
from bayesrapm.model.terms.base import Term
from bayesrapm.sampling.likelihoods import LIKELIHOODS, Likelihood

TABLES = {"box_scores", "prior_mean", "prior_variance"}
# Names that a result already uses for something else.
_TAKEN = {"offense", "defense", "career", "coefficients", "stints", "chain", "draw", "player"}
_TAKEN |= {
    "season",
    "term",
    "side",
    "covariate",
    "effect",
    "entry",
    "drift",
    "prior",
    "deviation",
    "form",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Settings:
    """The fields of `RAPM`. Their help is in `shared_help`."""

    offense_defense: bool = False
    terms: Sequence[Term] = ()
    target: str | Target = "points"
    covariates: Sequence[str | Covariate] | None = None
    player_covariates: Sequence[str] | None = None
    entry_sd_by: Sequence[str] = ()
    box_scores: Source | GameLogs | None = None
    prior_mean: GivenValues | None = None
    priors: Priors = field(default_factory=dict)
    scales: Mapping[str, float] = field(default_factory=dict)
    likelihood: str | Likelihood = "normal"

    default_priors: ClassVar[Priors] = CONJUGATE_PRIORS | {
        **LIKELIHOODS["student_t"].priors,
        "entry_ratio": Prior("LogNormal", mu=0, sigma=0.3),
    }

    def __post_init__(self) -> None:
        for each in fields(self):  # such as a result's own findings
            if isinstance(value := getattr(self, each.name), np.ndarray | np.generic):
                self._set(each.name, value.tolist())
        if not isinstance(self.likelihood, Likelihood):
            require_choice("likelihood", self.likelihood, ("normal", *LIKELIHOODS))
        if not isinstance(self.target, Target):
            require_choice("target", self.target, list(TARGETS))
        if self._likelihood and self._likelihood.counts and not self.offense_defense:
            raise InputError(
                f"The {self._likelihood.name} likelihood is of each side's count, so it needs "
                "offense_defense=True."
            )
        for key, value in self.scales.items():
            require_positive(f"The scale {key}", value, or_zero=True)
        self._all_priors  # noqa: B018 (refuses a bad one now)
        self._set("terms", self._checked_terms())
        for name in ("covariates", "player_covariates", "entry_sd_by", "drift_sd_by"):
            if (listed := getattr(self, name, None)) is not None:
                listed = (listed,) if isinstance(listed, str | Covariate) else tuple(listed)
                if len({getattr(each, "name", each) for each in listed}) < len(listed):
                    raise InputError(f"{name} must not repeat; got {list(listed)}.")
                self._set(name, listed)
        if self.box_scores is not None:
            self._set("box_scores", read_box_scores(self.box_scores))

    def __repr__(self) -> str:
        defaults = self._defaults
        changed = [f"{k}={v!r}" for k, v in self.settings.items() if v != defaults[k]]
        return f"{type(self).__name__}({', '.join(changed)})"

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, with any table reduced to its size."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        tables = TABLES & set(values)
        return values | {n: f"<{len(values[n])} rows>" for n in tables if values[n] is not None}

    def require_same_settings(self, recorded: str) -> None:
        """A setting that an earlier release did not record had its default."""
        theirs = json.loads(json.dumps(self._defaults, default=repr)) | json.loads(recorded)
        for name, value in json.loads(self._recorded).items():
            if name not in TABLES and theirs[name] != value:
                raise InputError(
                    f"The result was fitted with {name}={theirs[name]!r}, unlike this model."
                )

    @property
    def _defaults(self) -> dict[str, Any]:
        return {each.name: {} if each.default is MISSING else each.default for each in fields(self)}

    @property
    def _recorded(self) -> str:
        return json.dumps(self.settings, default=repr)

    @property
    def _totals(self) -> pd.DataFrame | None:
        """The box scores, if they are season totals."""
        return self.box_scores if isinstance(self.box_scores, pd.DataFrame) else None

    @property
    def _target(self) -> Target:
        return self.target if isinstance(self.target, Target) else TARGETS[self.target]

    @property
    def _likelihood(self) -> Likelihood | None:
        return (
            self.likelihood
            if isinstance(self.likelihood, Likelihood)
            else LIKELIHOODS.get(self.likelihood)
        )

    @property
    def _all_priors(self) -> Priors:
        own = self.likelihood.priors if isinstance(self.likelihood, Likelihood) else {}
        return merge_priors({**self.default_priors, **own}, self.priors)

    def _checked_terms(self) -> tuple[Term, ...]:
        terms, taken = [], _TAKEN | set(self._all_priors)
        given: Any = self.terms
        for term in given if isinstance(given, list | tuple) else [given]:
            require_type("Each of terms", term, Term, 'a term such as Effect("team")')
            terms.append(term.checked())
            if terms[-1].name in taken:
                raise InputError(
                    f"The name {terms[-1].name!r} is taken. Give that term another, with name=."
                )
            taken.add(terms[-1].name)
        return tuple(terms)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
