"""What each command does. Tables go to stdout, and everything else to stderr."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import pandas as pd
import xarray as xr

import bayesrapm as br
from bayesrapm.cli.models import BUILT_IN, load_model
from bayesrapm.cli.text import ratings_text
from bayesrapm.errors import InputError
from bayesrapm.results.description import describe
from bayesrapm.results.ranks import MIN_POSSESSIONS


def fit(arguments: Namespace) -> None:
    _check_outputs(
        [arguments.csv, arguments.out, arguments.report],
        [*arguments.files, arguments.players, arguments.schedule, arguments.model],
    )
    model = _model(arguments)
    _show(*_rate(model, _read(arguments), arguments), arguments)


def demo(arguments: Namespace) -> None:
    _check_outputs([arguments.csv, arguments.out, arguments.report], [])
    model = _model(arguments)
    seasons = 1 if isinstance(model, br.RidgeRAPM) else 3
    league = br.simulate(seasons=seasons, random_seed=arguments.seed or 0)
    idata, table = _rate(model, league.stints, arguments)
    table["truth"] = league.ratings
    covered = table["truth"].between(table["lower"], table["upper"]).mean()
    print(f"This league is simulated. The 90% intervals hold {covered:.0%} of its true ratings.")
    _show(idata, table, arguments)


def backtest(arguments: Namespace) -> None:
    _check_outputs(
        [arguments.csv],
        [*arguments.files, arguments.players, arguments.schedule, *(arguments.model or [])],
    )
    models = {}
    for name in arguments.model or BUILT_IN:
        if Path(name).stem in models:
            raise InputError(f"Two models are named {Path(name).stem}.")
        is_table = name not in BUILT_IN and Path(name).suffix not in ("", ".py")
        models[Path(name).stem] = br.OutsideRatings(name) if is_table else load_model(name)
    baseline = arguments.baseline and Path(arguments.baseline).stem
    refit = {} if arguments.refit is None else {"refit": True, "every": arguments.refit}
    scores = br.backtest(
        models,
        _read(arguments),
        seasons=arguments.seasons,
        baseline=baseline,
        n_jobs=arguments.jobs,
        **refit,
    )
    if arguments.csv:
        br.write_table(scores.forecasts.reset_index(), arguments.csv)
    print(scores)


def report(arguments: Namespace) -> None:
    page = arguments.out or str(Path(arguments.result).with_suffix(".html"))
    _check_outputs([page], [arguments.result])
    br.report(br.load(arguments.result), page)
    _say(f"Wrote {page}")


def download(arguments: Namespace) -> None:
    from bayesrapm.data.download import CREDIT, download_files

    options = {"playoffs": arguments.playoffs, "refresh": arguments.refresh}
    for path in download_files(arguments.league, arguments.seasons, arguments.folder, **options):
        print(path)
    _say(CREDIT)


def simulate(arguments: Namespace) -> None:
    _check_outputs([arguments.out, arguments.players, arguments.truth], [])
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
        strict=arguments.strict,
    )
    if stints.left_out:
        _say(
            "Rows left out: "
            + ", ".join(f"{n:,} ({cause})" for cause, n in stints.left_out.items())
        )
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


def _check_outputs(outputs: list[str | None], inputs: list[str | None]) -> None:
    """Fail before the work rather than after it, and never write over an input."""
    taken = {Path(path).resolve() for path in inputs if path}
    for path in (Path(output) for output in outputs if output):
        if path.resolve() in taken:
            raise InputError(f"Cannot write {path}: this command also uses it for something else.")
        if path.is_dir() or not path.resolve().parent.is_dir():
            cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
            raise InputError(f"Cannot write {path}: {cause}.")
        taken.add(path.resolve())


def _say(message: str) -> None:
    print(message, file=sys.stderr)
