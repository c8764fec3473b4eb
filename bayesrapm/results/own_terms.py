"""An author's term in a result: its columns for the training stints, and a token for its code."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesrapm import live
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.model.index import selecting
from bayesrapm.model.roster import Records
from bayesrapm.model.terms.base import Matrix, Term

# The column by which a result's own stints are told from new ones.
TRAINING_ROW = "training row"


@dataclass(eq=False, repr=False, kw_only=True)
class SavedTerm(Term):
    name: str
    over_time: str
    class_name: str
    token: str
    group: xr.DataTree

    def columns(self, stints: Stints) -> Matrix:
        if TRAINING_ROW in stints.extra:
            parts = [self.group[name].to_numpy() for name in ("values", "positions", "starts")]
            labels = self.group["label"].to_numpy()
            matrix = sparse.csr_array(tuple(parts), (len(parts[2]) - 1, len(labels)))
            return labels, matrix[stints.extra[TRAINING_ROW].to_numpy()]
        if code := live.recall(self.token):
            return code.columns(stints)
        raise InputError(
            f"New stints need the code of the term {self.name}, which a file does not hold. Define "
            f"its class, and open the result with load(path, code=[{self.class_name}(...)])."
        )


def evaluated(term: Term, seasons: Sequence[tuple[Stints, Records]]) -> xr.Dataset:
    """The term's columns for each season's stints, as one sparse matrix."""
    parts = [term.evaluate(stints, records) for stints, records in seasons]
    labels = pd.Index(np.concatenate([part.labels for part in parts])).unique().sort_values()
    matrix = sparse.vstack(
        [part.matrix @ selecting(labels.get_indexer(part.labels), len(labels)) for part in parts],
        "csr",
    ).sorted_indices()
    return xr.Dataset(
        {
            "values": ("entry", matrix.data),
            "positions": ("entry", matrix.indices),
            "starts": ("start", matrix.indptr),
            "label": ("column", labels.to_numpy(object)),
        }
    )
