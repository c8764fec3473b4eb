"""What each command does. Tables go to stdout, and everything else to stderr."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import pandas as pd
import xarray as xr

import bayesrapm as br
from bayesrapm.cli.models import BUILT_IN, load_entrant, load_model
from bayesrapm.cli.outputs import check_outputs
from bayesrapm.cli.text import ratings_text
from bayesrapm.errors import InputError
from bayesrapm.results.description import describe
from bayesrapm.results.ranks import MIN_POSSESSIONS


def fit(arguments: Namespace) -> None:
    check_outputs(_outputs(arguments), [*_inputs(arguments), arguments.model])
    model = _model(arguments)
    _show(*_rate(model, _read(arguments), arguments), arguments)


def demo(arguments: Namespace) -> None:
    check_outputs(_outputs(arguments), [])
    model = _model(arguments)
    seasons = 1 if isinstance(model, br.RidgeRAPM) else 3
    league = br.simulate(seasons=seasons, random_seed=arguments.seed or 0)
    idata, table = _rate(model, league.stints, arguments)
    table["truth"] = league.ratings
    covered = table["truth"].between(table["lower"], table["upper"]).mean()
    print(f"This league is simulated. The 90% intervals hold {covered:.0%} of its true ratings.")
    _show(idata, table, arguments)


def backtest(arguments: Namespace) -> None:
    entrants = [load_entrant(name) for name in arguments.model or BUILT_IN]
    check_outputs(
        {"table": [arguments.csv]}, [*_inputs(arguments), *(path for path, _ in entrants)]
    )
    models = {Path(path).stem: model for path, model in entrants}
    if len(models) < len(entrants):
        raise InputError(
            "Two models have the same name. A file's name, less its extension, is its model's."
        )
    baseline = arguments.baseline and Path(arguments.baseline).stem
    scores = br.backtest(
        models,
        _read(arguments),
        seasons=arguments.seasons,
        baseline=baseline,
        n_jobs=arguments.jobs,
        refit=arguments.refit,
    )
    if arguments.csv:
        br.write_table(scores.forecasts.reset_index(), arguments.csv)
    print(scores)


def report(arguments: Namespace) -> None:
    idata = br.load(arguments.result)
    page = arguments.out or str(Path(arguments.result).with_suffix(".html"))
    check_outputs({"page": [page]}, [arguments.result])
    br.report(idata, page)
    _say(f"Wrote {page}")


def download(arguments: Namespace) -> None:
    from bayesrapm.io.download import CREDIT, download_files

    options = {"playoffs": arguments.playoffs, "refresh": arguments.refresh}
    for path in download_files(arguments.league, arguments.seasons, arguments.folder, **options):
        print(path)
    _say(CREDIT)


def simulate(arguments: Namespace) -> None:
    check_outputs({"table": [arguments.out, arguments.players, arguments.truth]}, [])
    league = br.simulate(
        teams=arguments.teams,
        games=arguments.games,
        seasons=arguments.seasons,
        random_seed=arguments.seed,
    )
    br.write_stints(league.stints, arguments.out)
    for table, path in (
        (league.stints.players, arguments.players),
        (league.truth, arguments.truth),
    ):
        if path:
            br.write_table(table, path)
    _say(f"Wrote {len(league.stints):,} simulated stints to {arguments.out}")


def _read(arguments: Namespace) -> br.Stints:
    stints = br.read_stints(
        arguments.files,
        players=arguments.players,
        columns=dict(arguments.column),
        schedule=arguments.schedule,
        pace=arguments.pace,
        strict=arguments.strict,
    )
    if stints.left_out:
        _say(
            "Rows left out: "
            + ", ".join(f"{n:,} ({cause})" for cause, n in stints.left_out.items())
        )
    if arguments.filter:
        stints = stints.filter(arguments.filter)
    if arguments.weight:
        stints = stints.weighted(arguments.weight)
    return stints


def _model(arguments: Namespace) -> br.RAPM:
    settings = {"penalty": arguments.penalty, "offense_defense": arguments.offense_defense or None}
    changes = {name: value for name, value in settings.items() if value is not None}
    model = load_model(arguments.model)
    return replace(model, **changes) if changes else model


def _rate(
    model: br.RAPM, stints: br.Stints, arguments: Namespace
) -> tuple[xr.DataTree, pd.DataFrame]:
    engine = arguments.engine or ("pymc" if model.why_not_exact else "exact")
    draws = arguments.draws
    if draws is None:
        draws = 1000 if engine == "pymc" or arguments.out or model.needs_draws else 0
    if engine == "pymc" or len(stints.player_ids) > 2000:
        _say(f"Fitting {len(stints.player_ids):,} players on the {engine} engine...")
    idata = model.fit(stints, engine=engine, draws=draws, random_seed=arguments.seed)
    table = br.ratings(idata)
    if arguments.csv and (table["possessions"] >= MIN_POSSESSIONS).any():
        ranks = br.ranks(idata).drop(columns="name")
        table = table.join(ranks.astype(dict.fromkeys(ranks.filter(like="rank_"), "Int64")))
    return idata, table


def _show(idata: xr.DataTree, table: pd.DataFrame, arguments: Namespace) -> None:
    if arguments.out:
        br.save(idata, arguments.out)
    if arguments.csv:
        br.write_table(table, arguments.csv)
    if arguments.report:
        br.report(idata, arguments.report)
    print(*(f"{label}: {text}" for label, text in describe(idata).items()), sep="\n", end="\n\n")
    print(ratings_text(table.head(arguments.top) if arguments.top > 0 else table))


def _inputs(arguments: Namespace) -> list[str | None]:
    return [*arguments.files, arguments.players, arguments.schedule]


def _outputs(arguments: Namespace) -> dict[str, list[str | None]]:
    return {"table": [arguments.csv], "result": [arguments.out], "page": [arguments.report]}


def _say(message: str) -> None:
    print(message, file=sys.stderr)
