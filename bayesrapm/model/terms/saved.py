"""Saving and reading terms. An author's term is saved as its training columns and a token."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesrapm import code_registry
from bayesrapm.data.stints import Stints
from bayesrapm.datasets import Groups, Json
from bayesrapm.errors import InputError
from bayesrapm.model.forward import ForwardModel
from bayesrapm.model.index import Columns
from bayesrapm.model.seasons import PlayerContext
from bayesrapm.model.terms.base import Matrix, Term
from bayesrapm.model.terms.context import Covariates, Home, ScoringLevels
from bayesrapm.model.terms.library import Effect, Group, Pairs
from bayesrapm.model.terms.players import Form, PlayerEffects, Ratings

# The column by which a result's own stints are told from new ones.
TRAINING_ROW = "training row"


@dataclass(eq=False, repr=False, kw_only=True)
class SavedTerm(Term):
    """An author's term in a result. `code` is the term itself, if this process has it."""

    class_name: str
    token: str
    training: xr.Dataset
    in_ratings: bool
    code: Term | None = None

    saved_kind = "own"
    needs_code = True

    @classmethod
    def of(cls, code: Term, seasons: Sequence[tuple[Stints, PlayerContext]]) -> Self:
        """The term with its columns for each season's stints, as one sparse matrix."""
        parts = [code.evaluate(stints, context) for stints, context in seasons]
        labels = pd.Index(np.concatenate([part.labels for part in parts])).unique().sort_values()
        matrix = sparse.vstack([part.matrix_on(labels) for part in parts], "csr").sorted_indices()
        training = {
            "values": ("entry", matrix.data),
            "positions": ("entry", matrix.indices),
            "starts": ("start", matrix.indptr),
            "label": ("column", labels.to_numpy(object)),
        }
        stints, context = seasons[-1]
        return cls(
            class_name=type(code).__name__,
            token=code_registry.register(code),
            training=xr.Dataset(training),
            in_ratings=code.loadings(stints.player_ids, context) is not None,
            code=code,
        ).copy_with(name=code.name, over_time=code.over_time, facet=code.facet)

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        # A term of one facet has each side's entries apart, which the saved matrix has lost.
        if TRAINING_ROW in stints.extra and not self.facet:
            return super().evaluate(stints, context)
        return self._code().evaluate(stints, context)

    def columns(self, stints: Stints) -> Matrix:
        parts = [self.training[name].to_numpy() for name in ("values", "positions", "starts")]
        labels = self.training["label"].to_numpy()
        matrix = sparse.csr_array(tuple(parts), (len(parts[2]) - 1, len(labels)))
        return labels, matrix[stints.extra[TRAINING_ROW].to_numpy()]

    def loadings(self, ids: pd.Index, context: PlayerContext) -> pd.DataFrame | None:
        return self._code().loadings(ids, context) if self.in_ratings else None

    def lineup_columns(
        self, stints: Stints, teams: pd.Index, members: np.ndarray
    ) -> Columns | None:
        anonymous = replace(stints, extra=stints.extra.drop(columns=TRAINING_ROW))
        return self._code().lineup_columns(anonymous, teams, members)

    @property
    def counts_in_lineups(self) -> bool:
        return not self.in_ratings

    def schedule_columns(self, stints: Stints) -> list[str]:
        return self.code.schedule_columns(stints) if self.code else []

    @property
    def reads_teams(self) -> bool:
        return bool(self.code and self.code.reads_teams)

    def reads_rosters(self, context: PlayerContext) -> bool:
        return bool(self.code and self.code.reads_rosters(context))

    def _code(self) -> Term:
        if self.code is None:
            raise InputError(
                f"New stints need the code of the term {self.name}, which a file does not hold. "
                "Define its class, and open the result with "
                f"load(path, code=[{self.class_name}(...)])."
            )
        return self.code

    def token_for(self, code: Term, seasons: Sequence[tuple[Stints, PlayerContext]]) -> str:
        ours, theirs = self.training, self.of(code, seasons).training
        same_places = ours.drop_vars("values").equals(theirs.drop_vars("values"))
        if not (same_places and np.allclose(ours["values"], theirs["values"])):
            raise InputError(
                f"{code!r} gives other columns than the term {self.name} was fitted with."
            )
        return self.token

    def to_saved(self) -> Json:
        saved = super().to_saved() | {"class": self.class_name, "token": self.token}
        return saved | {"in_ratings": True} if self.in_ratings else saved

    def saved_groups(self) -> Groups:
        return {f"columns_{self.name}": self.training}

    @classmethod
    def from_saved(cls, saved: Json, forward: ForwardModel, groups: Groups) -> Self:
        return cls(
            class_name=saved["class"],
            token=saved["token"],
            training=groups[f"columns_{saved['name']}"],
            in_ratings=saved.get("in_ratings", False),
            code=saved["code"],
        )


def read_term(saved: Json, forward: ForwardModel, groups: Groups) -> Term:
    """A term from its entry in the structure, with the model's `sequential` and any `code`."""
    term = _KINDS[saved["kind"]].from_saved(saved, forward, groups)
    return term.copy_with(name=saved["name"], over_time=saved["over_time"], facet=saved["side"])


_CLASSES = Ratings, PlayerEffects, Form, Home, Covariates, ScoringLevels, Effect, Pairs, Group
_KINDS: dict[str, type[Term]] = {each.saved_kind: each for each in (*_CLASSES, SavedTerm)}
