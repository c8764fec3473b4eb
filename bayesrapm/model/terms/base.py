"""The contract of a term: everything that a fit, a file or a question asks of one."""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.data.cells import locate
from bayesrapm.data.stints import Stints
from bayesrapm.datasets import Groups, Json
from bayesrapm.errors import InputError, require_choice, require_positive
from bayesrapm.model.forward import ForwardModel
from bayesrapm.model.index import CoefficientIndex, Columns
from bayesrapm.model.observation import Statistics
from bayesrapm.model.priors import Prior, PriorLike, Scale, is_prior
from bayesrapm.model.seasons import PlayerContext
from bayesrapm.model.terms.probing import columns_by_trial, is_alike_by_day
from bayesrapm.model.transition import Legs, Transition

OVER_TIME = ("constant", "drift", "fresh")
# An inner `over_time`: fresh with no proper prior, so a forecast holds it at its last value.
REFIT = "refit"
# The prior means of a learned sd and drift_sd, in points per 100 possessions.
USUAL_SD, USUAL_DRIFT_SD = 2.0, 1.0

type Matrix = pd.DataFrame | pd.Series | tuple[Sequence[Any], Any]
# Each season's coefficients and statistics.
type Evidence = Sequence[tuple[CoefficientIndex, Statistics]]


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

    # With offense and defense, the one of them that the term rates, if it is not shared by both.
    facet: str | None = None
    # What a file calls the package's own class of term. It is not inherited.
    saved_kind = ""
    # Whether its prior has no scale. Such a term is part of the model without being asked for.
    has_fixed_prior = False
    # The message for when it has no coefficients, with {} for its name.
    why_empty = ""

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

    # Settling the term.

    def copy_with(self, **changes: Any) -> Self:
        other = copy.copy(self)
        vars(other).update(changes)
        return other

    def check_settings(self) -> Self:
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
        return self.copy_with(name=name)

    def bind_to_stints(
        self, stints: Stints, facets: Sequence[str], over_time: bool
    ) -> list["Term"]:
        """The term, or one for each facet, with whatever it takes from the training stints."""
        return [self]

    def calibrate_prior(self, evidence: Evidence, noise: float, mean_weight: float) -> Self:
        """The term with its prior settled. `noise` is nearly σ, in a stint of `mean_weight`."""
        return self

    # Its columns, and its part in ratings.

    @property
    def dim(self) -> str | None:
        """The dimension of its draws, or None if it has one coefficient and needs none."""
        return f"{self.name}_label"

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        """Its columns in these stints' home margins."""
        try:
            columns = self.columns(replace(stints, players=context.players))
        except (KeyError, AttributeError, pd.errors.UndefinedVariableError) as error:
            if stints.points is not None:  # in a fit, the author needs the traceback
                raise
            raise InputError(
                f"The term {self.name} reads something that these games do not have: {error}. "
                "If it is known before a game, add it to the schedule or the stints. Tallies and "
                "other outcomes are kept from forecasts."
            ) from error
        return _as_columns(self.name, columns, stints)

    def loadings(self, ids: pd.Index, context: PlayerContext) -> pd.DataFrame | None:
        """How much of each coefficient is in each player's rating, or None if none is."""
        return None

    def lineup_columns(
        self, stints: Stints, teams: pd.Index, members: np.ndarray
    ) -> Columns | None:
        """What it adds to lineups beyond their ratings, given positions by (lineup, slot)."""
        return columns_by_trial(self.evaluate, stints, teams, members)

    @property
    def counts_in_lineups(self) -> bool:
        """Whether a lineup's rating includes its `lineup_columns`."""
        return self.needs_code or self.rates_teams

    @property
    def rates_teams(self) -> bool:
        """Whether its labels are teams, and each coefficient is part of that team's strength."""
        return False

    def effect_baseline(self, labels: pd.Index, context: PlayerContext) -> np.ndarray:
        """The weights of the average that `effects` measures the coefficients from."""
        return np.zeros(len(labels))

    def label_names(self, labels: pd.Index, context: PlayerContext) -> list[str] | None:
        """Names to show beside labels that are made of players' ids."""
        return None

    # Its prior, and how it moves between seasons.

    def scales(
        self, first: Stints, context: PlayerContext, unit: float, over_time: bool
    ) -> list[Scale]:
        """Its sds. Default priors are in `unit`s, over the size of the `first` season's columns."""
        if self.needs_code:  # the package's own columns are all ±1
            values = self.evaluate(first, context).values
            unit /= float(np.sqrt(np.mean(values[values != 0] ** 2))) if values.any() else 1
        settings = {f"{self.name}_sd": (self.sd, USUAL_SD)}
        if self.over_time == "drift" and over_time:
            settings[f"{self.name}_drift_sd"] = self.drift_sd, USUAL_DRIFT_SD
        scales = []
        for name, (sd, usual) in settings.items():
            if isinstance(sd, Real):
                scales.append(Scale(name, float(sd)))
            else:
                prior = Prior("Exponential", scale=usual * unit) if sd is None else sd
                scales.append(Scale(name, None, cast(PriorLike, prior)))
        return scales

    @property
    def is_carried(self) -> bool:
        """Whether a coefficient's last season says anything of its next."""
        return self.over_time not in ("fresh", REFIT)

    def entry(self, labels: pd.Index, context: PlayerContext) -> Transition:
        """The prior of coefficients whose first season this is."""
        return Transition.of(len(labels), 1, {f"{self.name}_sd": 2})

    def drift(self, labels: pd.Index, context: PlayerContext) -> Transition:
        """How coefficients move into this season from the one before."""
        if self.over_time == "drift":
            return Transition.of(len(labels), 1, {f"{self.name}_drift_sd": 2})
        return Transition.of(len(labels))

    def last_years(
        self, labels: pd.Index, seasons: Mapping[int, CoefficientIndex], year: int
    ) -> np.ndarray:
        """For each label, the last of `seasons` from which it is carried into `year`, or NaN."""
        last = np.full(len(labels), np.nan)
        for past, index in seasons.items():
            if self.name in index and (self.over_time != "fresh" or past >= year):
                last[locate(index.labels[self.name], labels) >= 0] = past
        return last

    def transitions_since(self, labels: pd.Index, last: np.ndarray, context: PlayerContext) -> Legs:
        """The drifts from each label's `last` year to this one, or its entry if `last` is NaN."""
        new = np.flatnonzero(np.isnan(last))
        legs = [(new, self.entry(labels[new], context))] if len(new) else []
        for year in range(int(np.nanmin(last, initial=context.year)) + 1, context.year + 1):
            moving = np.flatnonzero(last < year)
            legs.append((moving, self.drift(labels[moving], context.at(year))))
        return legs

    # What it needs of games.

    def reads(self, stints: Stints) -> list[str]:
        """The further columns of the stints that a result must keep for it."""
        return list(stints.extra) if self.needs_code else []

    def schedule_columns(self, stints: Stints) -> list[str]:
        """The columns that a schedule must have, if they are among the stints' further ones."""
        return []

    @property
    def reads_teams(self) -> bool:
        """Whether games to forecast must spell their teams as the fit does."""
        return False

    def reads_rosters(self, context: PlayerContext) -> bool:
        """Whether its columns depend on which team each player ends the season with."""
        return False

    def is_sequential(self, stints: Stints, context: PlayerContext) -> bool:
        """Whether no game's columns depend on later games, so that a season can be replayed."""
        if self.needs_code:
            return is_alike_by_day(partial(self.evaluate, context=context), stints)
        return not self.reads_rosters(context)

    # How it is saved.

    @property
    def needs_code(self) -> bool:
        """Whether it is an author's, so that a file cannot hold all of it."""
        return not vars(type(self)).get("saved_kind")

    def token_for(self, code: "Term", seasons: Sequence[tuple[Stints, PlayerContext]]) -> str:
        """The token under which a saved term looks for this `code`. The package's own need none."""
        return ""

    def to_saved(self) -> Json:
        """Its entry in a result's structure."""
        kind, facet = self.saved_kind, self.facet
        return {"kind": kind, "name": self.name, "over_time": self.over_time, "side": facet}

    def saved_groups(self) -> Groups:
        """Any groups that it adds to a result."""
        return {}

    @classmethod
    def from_saved(cls, saved: Json, forward: ForwardModel, groups: Groups) -> Self:
        """Rebuild the term from a result. `read_term` then sets its name, over_time and facet."""
        return cls()


def _as_columns(name: str, columns: Matrix, stints: Stints) -> Columns:
    """An author's columns, checked, and without the labels that no stint has."""
    if isinstance(columns, pd.Series):
        columns = columns.to_frame(columns.name or name)
    try:
        if isinstance(columns, pd.DataFrame):
            columns = columns.columns, columns.to_numpy(float)
        names, values = columns
        labels = pd.Index(list(map(str, names)), dtype="str")
        matrix = sparse.csr_array(values, dtype=float, copy=True)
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
