"""The steps that the commands which fit share: reading, fitting and showing."""

import sys
from argparse import Namespace
from dataclasses import replace

import pandas as pd
import xarray as xr

import bayesrapm as br
from bayesrapm.analysis.effects import describe
from bayesrapm.analysis.ranks import MIN_POSSESSIONS
from bayesrapm.cli.models import load_model
from bayesrapm.cli.outputs import write_rounded
from bayesrapm.cli.text import ratings_text
from bayesrapm.results.tables import row_choices


def read(arguments: Namespace) -> br.Stints:
    stints = br.read_stints(
        arguments.files,
        players=arguments.players,
        columns=dict(arguments.column),
        schedule=arguments.schedule,
        pace=arguments.pace,
        strict=arguments.strict,
        max_left_out=arguments.max_left_out,
    )
    if stints.left_out:
        say(
            "Rows left out: "
            + ", ".join(f"{n:,} ({cause})" for cause, n in stints.left_out.items())
        )
    if arguments.filter:
        stints = stints.filter(arguments.filter)
    if arguments.weight:
        stints = stints.weighted(arguments.weight)
    return stints


def chosen_model(arguments: Namespace) -> br.RAPM:
    settings = {"penalty": arguments.penalty, "offense_defense": arguments.offense_defense or None}
    settings["box_scores"] = getattr(arguments, "box_scores", None)
    changes = {name: value for name, value in settings.items() if value is not None}
    model = load_model(arguments.model)
    return replace(model, **changes) if changes else model


def fitted_result(model: br.RAPM, stints: br.Stints, arguments: Namespace) -> xr.DataTree:
    engine = getattr(arguments, "engine", None) or ("pymc" if model.why_not_exact else "exact")
    draws = arguments.draws
    if draws is None:
        draws = 1000 if engine == "pymc" or arguments.out or model.needs_draws else 0
    if engine == "pymc" or len(stints.player_ids) > 2000:
        say(f"Fitting {len(stints.player_ids):,} players on the {engine} engine...")
    return model.fit(stints, engine=engine, draws=draws, random_seed=arguments.seed)


def ratings_table(idata: xr.DataTree, arguments: Namespace) -> pd.DataFrame:
    table = br.ratings(idata)
    if arguments.csv and (table["possessions"] >= MIN_POSSESSIONS).any():
        ranks = br.ranks(idata).drop(columns="name")
        table = table.join(ranks.astype(dict.fromkeys(ranks.filter(like="rank_"), "Int64")))
    return table


def show(idata: xr.DataTree, table: pd.DataFrame, arguments: Namespace) -> None:
    if arguments.out:
        idata.attrs |= {"filter": "", "weight": ""} | dict(row_choices(idata) or ())
        br.save(idata, arguments.out)
    if arguments.csv:
        write_rounded(table, arguments.csv)
    if arguments.report:
        br.report(idata, arguments.report)
    print(*(f"{label}: {text}" for label, text in describe(idata).items()), sep="\n", end="\n\n")
    print(ratings_text(table.head(arguments.top) if arguments.top > 0 else table))


def input_paths(arguments: Namespace) -> list[str | None]:
    return [*arguments.files, arguments.players, arguments.schedule, arguments.box_scores]


def output_paths(arguments: Namespace) -> dict[str, list[str | None]]:
    return {"table": [arguments.csv], "result": [arguments.out], "page": [arguments.report]}


def say(message: str) -> None:
    print(message, file=sys.stderr)
