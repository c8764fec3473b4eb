"""Bringing a result's stints, players and box scores up to date."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.choices import RowChoice
from bayesrapm.data.corrections import Revision, revise
from bayesrapm.data.games import day_dates
from bayesrapm.data.league import TeamNames
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.datasets import as_dataset, as_frame
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.by_season import align_to_stints
from bayesrapm.io.game_logs import GameLogs
from bayesrapm.model.model import Model
from bayesrapm.results.result import Result
from bayesrapm.version import __version__

type BoxScores = GameLogs | pd.DataFrame | None

TOTALS, WAITING_LOGS = "box_totals", "waiting_logs"
NO_CHANGES = "Nothing has changed: the result already has every game."
# Logs may come before their games' stints. They are kept if they are no further ahead than this.
_LONGEST_WAIT = pd.Timedelta(days=60)
_SHOWN = 5


@dataclass(frozen=True)
class Update:
    """The revised stints and box scores. `box_dates` dates each box score that has changed."""

    result: Result
    revision: Revision
    box_scores: BoxScores
    box_dates: pd.Series

    @classmethod
    def of(
        cls,
        result: Result,
        choices: tuple[RowChoice, ...] | None,
        stints: Stints,
        box_scores: BoxScores,
        teams: TeamNames,
    ) -> Self:
        """A result that recorded no `choices` of rows is taken to have the new stints' own."""
        require_stints(stints)
        fitted = result.load_stints()
        if choices is None:
            weights = () if fitted.importance is None else (RowChoice("weight", ""),)
            fitted = replace(fitted, choices=stints.choices or weights)
        revision = revise(fitted, stints, teams)
        if "running_lead" in result.model.covariates and revision.stints.lead is None:
            raise InputError(
                "The result's model reads the running lead, and the new stints have none. Give "
                "whole games in play order, or a lead column."
            )
        return cls(result, revision, *_revise_box_scores(result, revision, box_scores))

    @property
    def changes(self) -> str:
        revision = self.revision
        parts = {
            "Games added": revision.added,
            "Games corrected": revision.corrected,
            "Final scores added or corrected": revision.rescored,
            "Players added or corrected": revision.players,
        }
        sentences = [
            f"{what}: {len(ids):,} ({', '.join(map(str, ids[:_SHOWN]))}"
            f"{', ...' if len(ids) > _SHOWN else ''})."
            for what, ids in parts.items()
            if ids
        ]
        if len(self.box_dates):
            sentences.append(f"Rows of box scores changed: {len(self.box_dates):,}.")
        return " ".join(sentences) or NO_CHANGES

    @property
    def can_resume(self) -> bool:
        """Whether this release made the result, and nothing has changed in its earlier seasons."""
        result, revision = self.result, self.revision
        games, stints = result.stints.games, revision.stints
        version = result.groups["constant_data"].attrs.get("inference_library_version")
        if len(result.years) < 2 or version != __version__:
            return False
        earlier = games["year"] < result.years[-1]
        now_earlier = stints.games.index[stints.games["year"] < result.years[-1]]
        seen = np.concatenate([result.rosters[year].index for year in result.years[:-1]])
        return (
            now_earlier.equals(games.index[earlier])
            and not now_earlier.isin(revision.corrected).any()
            and not pd.Index(seen).isin(revision.players).any()
            and self.box_dates.notna().all()
            and (self.box_dates.empty or self.box_dates.min() > games["date"][earlier].max())
        )


def box_score_groups(box_scores: BoxScores, stints: Stints) -> dict[str, xr.Dataset]:
    """What a later update needs of the box scores, besides the logs that the model keeps."""
    if isinstance(box_scores, pd.DataFrame):
        return {TOTALS: as_dataset(box_scores.reset_index(), "total")}
    if box_scores is None:
        return {}
    wait = box_scores.table["date"] - stints.games["date"].max()
    waiting = box_scores.table[wait.isna() | wait.between(pd.Timedelta(1), _LONGEST_WAIT)]
    columns = ["player_id", "game_id", "date", "minutes", *box_scores.counts]
    return {WAITING_LOGS: as_dataset(waiting.filter(columns), "log")} if len(waiting) else {}


def _revise_box_scores(
    result: Result, revision: Revision, given: BoxScores
) -> tuple[BoxScores, pd.Series]:
    logs, stints = _read_saved_logs(result), revision.stints
    has_totals = any(trait.name.startswith("box ") for trait in result.model.forward.traits)
    has_logs = logs is not None
    if has_logs != isinstance(given, GameLogs) or has_totals != isinstance(given, pd.DataFrame):
        kind = "game logs" if logs else "season totals" if has_totals else "none"
        raise InputError(
            f"The result was fitted with other box scores than this model has: {kind}. Give the "
            "model the same kind, with box_scores= or --box-scores. Those of the new games will do."
        )
    if isinstance(given, pd.DataFrame):
        return _revise_totals(result, align_to_stints(given, stints, "The box scores"))
    if logs is None or given is None:
        return None, pd.Series()
    given = given.renumber_games(revision.ids, stints).align_to_stints(stints)
    logs, dates = logs.align_to_stints(stints).revise(given)
    dates = dates[~(dates > stints.games["date"].max() + _LONGEST_WAIT)]
    days = stints.games["date"][revision.added]
    if len(days) and not days.isin(logs.table["date"]).any():
        warn(f"The game logs have none of the new games, such as {days.index[0]}.", DataWarning)
    return logs, dates


def _read_saved_logs(result: Result) -> GameLogs | None:
    play = result.load_play() if result.load_play else None
    if not (play and (logs := play.logs)):
        return None
    table = pd.DataFrame(logs.counts, columns=logs.names, dtype=float).assign(
        player_id=play.ids[logs.player],
        game_id=result.stints.games.index[logs.game].where(logs.game >= 0),
        date=day_dates(logs.day),
        minutes=logs.minutes,
    )
    if WAITING_LOGS in result.groups:
        table = pd.concat([table, as_frame(result.groups, WAITING_LOGS)], ignore_index=True)
    return GameLogs(table, list(logs.names))


def _revise_totals(result: Result, given: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Merge season totals with the result's. They have no dates, so a changed row gets NaT."""
    if TOTALS in result.groups:
        saved = as_frame(result.groups, TOTALS).set_index(["season", "player_id"])
    else:
        saved, seasons = given[:0], given.index.unique("season")
        for label, year in zip(result.labels[:-1], result.years, strict=False):
            if label not in seasons and result.rosters[year].filter(like="box ").count().any():
                raise InputError(
                    f"The result was fitted with box scores of {label}. Give them too."
                )
    totals = given.combine_first(saved)[saved.columns.union(given.columns, sort=False)].fillna(0)
    changed = (totals != saved.reindex_like(totals)).any(axis=1)
    return totals, pd.Series(pd.NaT, totals.index[changed])


def require_same_priors(result: Result, model: Model) -> None:
    """A model's prior means may have gained players, but must say the same of those fitted."""
    fitted = result.stints.player_ids
    given = [
        (old.given_values(column, fitted), new.given_values(column, fitted))
        for old, new in zip(result.model.players, model.players, strict=True)
        for column in ("entry_mean", "entry_variance")
    ]
    if not all(np.allclose(old, new, equal_nan=True) for old, new in given):
        raise InputError(
            "The result was fitted with other prior means or variances than this model has."
        )
