"""The contract of a term."""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, require_choice, require_positive
from bayesrapm.model.index import CoefficientIndex, Columns, locate
from bayesrapm.model.priors import Prior, PriorLike, is_prior
from bayesrapm.model.roster import Records
from bayesrapm.model.scales import Scale
from bayesrapm.model.statistics import Statistics
from bayesrapm.model.transition import Motion, Route

OVER_TIME = ("constant", "drift", "fresh")
# A fresh term with no proper prior. A forecast holds it at its last value.
REFIT = "refit"
# The prior means of a learned sd and drift_sd, in points per 100 possessions.
USUAL_SD, USUAL_DRIFT_SD = 2.0, 1.0

type Matrix = pd.DataFrame | pd.Series | tuple[Sequence[Any], Any]


@dataclass(frozen=True)
class Calibration:
    """What the stints say before any fit. `noise` is nearly σ, in a stint of `mean_weight`."""

    noise: float
    mean_weight: float
    seasons: Sequence[tuple[CoefficientIndex, Statistics]]

    def statistics(self, *terms: str) -> list[Statistics]:
        """Each season's statistics of these terms alone."""
        return [each.of_columns(index.of(*terms)) for index, each in self.seasons]


class Term:
    """The base class of effects that a model estimates beside the players, given in `terms`.

    A term is a set of labelled coefficients that move the home margin, each with the prior
    N(0, sd²). To write your own, subclass this and define `columns`. The parameters can also be
    set as class attributes.

    Parameters
    ----------
    name
        What `effects` and the posterior call the term. The default is the class's name, in snake
        case.
    sd
        The prior sd of the coefficients. Give a number to fix it, or a `Prior` to learn it under.
        By default it is learned under a weak prior.
    over_time
        What the coefficients do between seasons, in a model over time. They stay "constant" (the
        default), "drift" by N(0, drift_sd²), or start "fresh".
    drift_sd
        The sd of a season's drift, given in the same ways as `sd`.

    Examples
    --------
    This term lets home advantage differ by quarter.

    >>> import pandas as pd
    >>> class Quarter(br.Term):
    ...     def columns(self, stints):
    ...         return pd.get_dummies(stints.extra["period"].clip(upper=4))
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM(terms=[Quarter(sd=1)]).fit(stints)
    >>> sorted(br.effects(idata, "quarter").index)
    ['1', '2', '3', '4']
    """

    name: str = ""
    sd: float | PriorLike | None = None
    over_time: str = "constant"
    drift_sd: float | PriorLike | None = None

    # The rest is for the package's own terms. With offense and defense, a term may rate one side.
    side: str | None = None

    def __init__(
        self,
        *,
        name: str | None = None,
        sd: float | PriorLike | None = None,
        over_time: str | None = None,
        drift_sd: float | PriorLike | None = None,
    ) -> None:
        given = {"name": name, "sd": sd, "over_time": over_time, "drift_sd": drift_sd}
        vars(self).update({key: value for key, value in given.items() if value is not None})

    def __repr__(self) -> str:
        plain = (str, int, float, Prior)
        shown = [f"{k}={v!r}" for k, v in vars(self).items() if isinstance(v, plain)]
        return f"{type(self).__name__}({', '.join(shown)})"

    def columns(self, stints: Stints) -> Matrix:
        """Override this to say how much each coefficient adds to each stint's home margin per 100.

        Parameters
        ----------
        stints
            Training stints, a season or more at a time; or the stints to forecast, which have no
            points.

        Returns
        -------
        DataFrame
            A row for each stint and a column for each label. A pair of the labels and a SciPy
            sparse matrix also serves. Labels may differ between calls, and one that was not fitted
            gets the prior.

        Examples
        --------
        >>> import pandas as pd
        >>> class Undrafted(br.Term):
        ...     def columns(self, stints):
        ...         undrafted = stints.players["draft_pick"].reindex(stints.player_ids).isna()
        ...         home, away = undrafted.to_numpy()[stints.lineups].sum(axis=2).T
        ...         return pd.DataFrame({"each": home - away})
        >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
        >>> br.effects(br.RidgeRAPM(terms=[Undrafted()]).fit(stints), "undrafted").index.tolist()
        ['each']
        """
        raise InputError(f"{type(self).__name__} must define columns(self, stints).")

    def changed(self, **changes: Any) -> Self:
        other = copy.copy(self)
        vars(other).update(changes)
        return other

    def checked(self) -> Self:
        """The term with a name, if its settings make sense."""
        name = self.name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(self).__name__).lower()
        if not re.fullmatch(r"\w[\w ]*", str(name)):
            raise InputError(f"A term's name may hold letters, digits and spaces; got {name!r}.")
        require_choice(f"over_time of {name}", self.over_time, OVER_TIME)
        if self.drift_sd is not None and self.over_time != "drift":
            raise InputError(f'drift_sd of {name} needs over_time="drift".')
        for setting, value in {"sd": self.sd, "drift_sd": self.drift_sd}.items():
            if value is not None and not is_prior(value):
                require_positive(f"{setting} of {name}", value, ", a Prior, or None to learn it")
        return self.changed(name=name)

    def bound(self, stints: Stints, sides: Sequence[str], over_time: bool) -> list["Term"]:
        """The term, or one for each side, with whatever it takes from the training stints."""
        return [self]

    def calibrated(self, calibration: Calibration) -> Self:
        """The term with whatever its prior takes from the statistics."""
        return self

    @property
    def is_carried(self) -> bool:
        """Whether a coefficient's last season says anything of its next."""
        return self.over_time not in ("fresh", REFIT)

    @property
    def dim(self) -> str | None:
        """The dimension of its draws, or None if it has one coefficient and needs none."""
        return f"{self.name}_label"

    def reads(self, stints: Stints) -> list[str]:
        """The further columns of the stints that a result must keep for it."""
        return list(stints.extra)

    def evaluate(self, stints: Stints, records: Records) -> Columns:
        try:
            columns = self.columns(replace(stints, players=records.players))
        except (KeyError, AttributeError, pd.errors.UndefinedVariableError) as error:
            if stints.points is not None:  # in a fit, the author needs the traceback
                raise
            raise InputError(
                f"The term {self.name} reads something that these games do not have: {error}. "
                "If it is known before a game, add it to the schedule or the stints. Tallies and "
                "other outcomes are kept from forecasts."
            ) from error
        return _as_columns(self.name, columns, stints)

    def loadings(self, ids: pd.Index, records: Records) -> pd.DataFrame | None:
        """How much of each coefficient is in each player's rating, for a term that is."""
        return None

    def typical_value(self, stints: Stints, records: Records) -> float:
        """The size of its columns where they are not zero. The default prior divides by it."""
        values = self.evaluate(stints, records).values
        return float(np.sqrt(np.mean(values[values != 0] ** 2))) if values.any() else 1.0

    def scales(self, unit: float, over_time: bool) -> list[Scale]:
        """`unit` is the size of coefficient that is worth a point per 100 possessions."""
        settings = {"sd": (self.sd, USUAL_SD)}
        if self.over_time == "drift" and over_time:
            settings["drift_sd"] = self.drift_sd, USUAL_DRIFT_SD
        scales = []
        for setting, (given, usual) in settings.items():
            given = Prior("Exponential", scale=usual * unit) if given is None else given
            name = f"{self.name}_{setting}"
            scales.append(
                Scale(name, float(given))
                if isinstance(given, Real)
                else Scale(name, None, cast(PriorLike, given))
            )
        return scales

    def entry(self, labels: pd.Index, records: Records) -> Motion:
        """The prior of coefficients whose first season this is."""
        return Motion.of(len(labels), 1, {f"{self.name}_sd": 2})

    def drift(self, labels: pd.Index, records: Records) -> Motion:
        """How coefficients move into this season from the one before."""
        if self.over_time == "drift":
            return Motion.of(len(labels), 1, {f"{self.name}_drift_sd": 2})
        return Motion.of(len(labels))

    def last_years(
        self, labels: pd.Index, seasons: Mapping[int, CoefficientIndex], year: int
    ) -> np.ndarray:
        """For each label, the last of `seasons` from which it is carried into `year`, or NaN."""
        last = np.full(len(labels), np.nan)
        for past, index in seasons.items():
            if self.name in index and (self.over_time != "fresh" or past >= year):
                last[locate(index.labels[self.name], labels) >= 0] = past
        return last

    def route(self, labels: pd.Index, last: np.ndarray, records: Records) -> Route:
        """The way into this season from each label's `last`."""
        return Route.of(
            last,
            records.year,
            lambda rows: self.entry(labels[rows], records),
            lambda rows, year: self.drift(labels[rows], records.at(year)),
        )


def _as_columns(name: str, given: Matrix, stints: Stints) -> Columns:
    """An author's columns, checked, and without the labels that no stint has."""
    given = given.to_frame(given.name or name) if isinstance(given, pd.Series) else given
    try:
        labels, values = (
            (given.columns, given.to_numpy(float)) if isinstance(given, pd.DataFrame) else given
        )
        labels, matrix = (
            pd.Index(list(map(str, labels)), dtype="str"),
            sparse.csr_array(values, dtype=float, copy=True),
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The columns of {name} must be a frame of numbers, or labels and a matrix: {error}"
        ) from error
    if matrix.shape != (len(stints), len(labels)) or labels.has_duplicates:
        raise InputError(
            f"The columns of {name} need a row for each of {len(stints):,} stints, and a column "
            f"for each of {labels.nunique():,} different labels; got shape {matrix.shape}."
        )
    if not np.isfinite(matrix.data).all():
        row, column = (at[np.argmin(np.isfinite(matrix.data))] for at in matrix.tocoo().coords)
        raise InputError(
            f"Column {labels[column]!r} of {name} is not a number in game "
            f"{stints.games.index[stints.game[row]]}."
        )
    matrix.eliminate_zeros()
    used = np.unique(matrix.indices)
    return Columns.of_matrix(labels[used], matrix[:, used])
