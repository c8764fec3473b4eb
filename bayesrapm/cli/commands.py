"""What each command does. Tables go to stdout, and everything else to stderr."""

import json
import re
import runpy
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import bayesrapm as br
from bayesrapm.analysis.effects import describe
from bayesrapm.analysis.ratings import MIN_POSSESSIONS
from bayesrapm.cli.arguments import MODELS
from bayesrapm.cli.outputs import (
    check_outputs,
    format_ratings,
    format_table,
    write_plot,
    write_rounded,
)
from bayesrapm.data.league import League
from bayesrapm.data.matching import match_games
from bayesrapm.errors import InputError, require_positive
from bayesrapm.estimators.updating import NO_CHANGES
from bayesrapm.evaluation.outside import outside_entrant
from bayesrapm.files import exclusively
from bayesrapm.forecasting.resolve import Resolver
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.training import row_choices

BUILT_IN = {"ridge": "RidgeRAPM", "nail": "NailRAPM", "random-walk": "RandomWalkRAPM"}
_PLACES_SHOWN = 4


def fit(arguments: Namespace) -> None:
    _check_fit_outputs(arguments, [*_input_paths(arguments), arguments.model])
    model = _choose_model(arguments, arguments.box_scores)
    idata = _fit_model(model, _read_stints(arguments), arguments)
    _show_fit(idata, _rate(idata, arguments), arguments)


def demo(arguments: Namespace) -> None:
    _check_fit_outputs(arguments, [])
    model = _choose_model(arguments)
    seasons = 1 if isinstance(model, br.RidgeRAPM) else 3
    league = br.simulate(seasons=seasons, random_seed=arguments.seed or 0)
    idata = _fit_model(model, league.stints, arguments)
    table = _rate(idata, arguments).assign(truth=league.ratings)
    covered = table["truth"].between(table["lower"], table["upper"]).mean()
    print(f"This league is simulated. The 90% intervals hold {covered:.0%} of its true ratings.")
    _show_fit(idata, table, arguments)


def update(arguments: Namespace) -> None:
    arguments.out = arguments.out or arguments.result
    in_place = Path(arguments.out).resolve() == Path(arguments.result).resolve()
    inputs = [*_input_paths(arguments), arguments.model, None if in_place else arguments.result]
    _check_fit_outputs(arguments, inputs)
    # Another update of the same file waits here, and then starts from this one's result.
    with exclusively(arguments.out):
        idata, own = _load_result(arguments.result, arguments.model)
        if own:
            model = _configure(own, box_scores=arguments.box_scores)
        else:
            model = _recorded_model(idata, arguments.box_scores)
        options = {"draws": arguments.draws, "random_seed": arguments.seed}
        idata = model.update(idata, _read_stints(arguments), teams=dict(arguments.teams), **options)
        _say(idata.attrs["changes"])
        if in_place and idata.attrs["changes"] == NO_CHANGES and arguments.draws is None:
            arguments.out = None
        _show_fit(idata, _rate(idata, arguments), arguments)


def forecast(arguments: Namespace) -> None:
    idata = _open_result(arguments)
    league = League(read_result(idata).stints, dict(arguments.teams))
    games = Resolver(league, arguments.rosters).games(arguments.schedule)
    to_come = games["date"] > league.played.games["date"].max()
    to_come &= ~games.get("postponed", np.False_) & (match_games(games, league.results) < 0)
    if not to_come.any():
        raise InputError(f"{arguments.schedule}: none of its games is after the result's last.")
    games = games[to_come]
    if arguments.days is not None:
        require_positive("--days", arguments.days)
        games = games[games["date"].isin(games["date"].unique()[: arguments.days])]
    options = _roster_options(arguments) | {"out": arguments.without}
    table = br.forecast(idata, games, **options)
    if arguments.minutes:
        write_rounded(br.expected_minutes(idata, games, **options), arguments.minutes)
    _answer(table, table, arguments)


def standings(arguments: Namespace) -> None:
    table = br.standings(
        _open_result(arguments),
        arguments.schedule,
        out=arguments.without,
        groups=arguments.groups,
        draws=arguments.draws,
        random_seed=arguments.seed,
        **_roster_options(arguments),
    )
    if arguments.plot:
        write_plot(br.plots.standings(table), arguments.plot)
    lower_places = table.filter(like="p_place_").columns[_PLACES_SHOWN:]
    _answer(table, table.drop(columns=lower_places).reset_index(), arguments)


def lineups(arguments: Namespace) -> None:
    options = {"season": arguments.season, "min_possessions": arguments.min_possessions}
    table = br.lineups(_open_result(arguments), arguments.team, arguments.size, **options)
    if arguments.plot:
        write_plot(br.plots.lineups(table), arguments.plot)
    _answer(table, table.drop(columns=["sd", "p_positive"]), arguments)


def value(arguments: Namespace) -> None:
    table = br.value(_open_result(arguments), arguments.players or None, ahead=arguments.ahead)
    _answer(table, table.reset_index("ahead"), arguments)


def projection(arguments: Namespace) -> None:
    table = br.projection(_open_result(arguments), arguments.players or None, ahead=arguments.ahead)
    _answer(table, table.reset_index("ahead"), arguments)


def trade(arguments: Namespace) -> None:
    options = _roster_options(arguments) | {"ahead": arguments.ahead}
    table = br.trade(_open_result(arguments), dict(arguments.moves), **options)
    _answer(table, table.reset_index(), arguments)


def backtest(arguments: Namespace) -> None:
    entrants = [_load_entrant(name, arguments) for name in arguments.model or BUILT_IN]
    inputs = [*_input_paths(arguments), arguments.rosters, *(path for path, _ in entrants)]
    check_outputs(inputs, table=[arguments.csv], picture=[arguments.plot])
    models = {Path(path).stem: model for path, model in entrants}
    if len(models) < len(entrants):
        raise InputError(
            "Two models have the same name. A file's name, less its extension, is its model's."
        )
    scores = br.backtest(
        models,
        _read_stints(arguments),
        seasons=arguments.seasons,
        baseline=arguments.baseline and Path(arguments.baseline).stem,
        n_jobs=arguments.jobs,
        refit=arguments.refit,
        rosters=arguments.rosters,
        teams=dict(arguments.teams),
    )
    if arguments.csv:
        write_rounded(scores.forecasts, arguments.csv)
    if arguments.plot:
        write_plot(br.plots.calibration(scores), arguments.plot)
    print(scores)


def report(arguments: Namespace) -> None:
    idata = br.load(arguments.result)
    page = arguments.out or str(Path(arguments.result).with_suffix(".html"))
    check_outputs([arguments.result], page=[page])
    br.report(idata, page)
    _say(f"Wrote {page}")


def download(arguments: Namespace) -> None:
    from bayesrapm.io.download import CREDIT, download_files

    options = {"playoffs": arguments.playoffs, "refresh": arguments.refresh}
    for path in download_files(arguments.league, arguments.seasons, arguments.folder, **options):
        print(path)
    _say(CREDIT)


def simulate(arguments: Namespace) -> None:
    check_outputs([], table=[arguments.out, arguments.players, arguments.truth])
    league = br.simulate(
        teams=arguments.teams,
        games=arguments.games,
        seasons=arguments.seasons,
        conferences=arguments.conferences,
        random_seed=arguments.seed,
    )
    br.write_stints(league.stints, arguments.out)
    if arguments.players:
        br.write_table(league.stints.players, arguments.players)
    if arguments.truth:
        br.write_table(league.truth, arguments.truth)
    _say(f"Wrote {len(league.stints):,} simulated stints to {arguments.out}")


# Models


def _load_model(name: str) -> br.RAPM:
    """Make a built-in model, or run the Python file that defines one."""
    if name in BUILT_IN:
        return getattr(br, BUILT_IN[name])()
    if not name.endswith(".py"):
        raise InputError(f"--model must be {MODELS}; got {name!r}.")
    if not Path(name).is_file():
        raise InputError(f"{name}: no such file.")
    try:
        model = runpy.run_path(name).get("model")
    except Exception as error:
        raise InputError(f"{name} failed to run: {type(error).__name__}: {error}") from error
    if not isinstance(model, br.RAPM):
        raise InputError(f"{name} must define `model`, such as model = br.RidgeRAPM().")
    return model


def _configure(model: br.RAPM, **settings: Any) -> br.RAPM:
    """Change the settings that are not None."""
    changes = {name: setting for name, setting in settings.items() if setting is not None}
    return replace(model, **changes) if changes else model


def _choose_model(arguments: Namespace, box_scores: str | None = None) -> br.RAPM:
    settings = {"penalty": arguments.penalty, "offense_defense": arguments.offense_defense or None}
    return _configure(_load_model(arguments.model), **settings, box_scores=box_scores)


def _recorded_model(idata: xr.DataTree, box_scores: str | None) -> br.RAPM:
    """Make the model that a result records, with these box scores in place of its own."""
    name = idata.attrs["model"]
    settings = json.loads(idata.attrs.get("settings", "{}"))
    settings.pop("box_scores", None)
    # Tables and objects are recorded only as descriptions, such as <5 rows> or Effect('team').
    if name not in BUILT_IN.values() or re.search("[<(]", json.dumps(settings)):
        raise InputError(
            "The result's model has terms, priors or tables of its own. Give the Python file that "
            "defines it, with --model."
        )
    return getattr(br, name)(**settings, box_scores=box_scores)


def _load_entrant(name: str, arguments: Namespace) -> tuple[str, Any]:
    """Load a model, or ratings or forecasts given as FILE or FILE:COLUMN, with its name or path."""
    if name in BUILT_IN or Path(name).suffix in ("", ".py"):
        return name, _configure(_load_model(name), box_scores=arguments.box_scores)
    path, _, column = name.rpartition(":")
    if path and not Path(name).exists():
        return path, outside_entrant(path, column, dict(arguments.teams))
    return name, outside_entrant(name, teams=dict(arguments.teams))


def _load_result(path: str, model_file: str | None) -> tuple[xr.DataTree, br.RAPM | None]:
    """Load a result with the code of its own terms, and the model in that file, if any."""
    if model_file is None or model_file in BUILT_IN:
        return br.load(path), None
    model = _load_model(model_file)
    own = [term for term in model.terms if term.needs_code]
    return br.load(path, code=own), model


# The steps of the commands that fit


def _input_paths(arguments: Namespace) -> list[str | None]:
    return [*arguments.files, arguments.players, arguments.schedule, arguments.box_scores]


def _check_fit_outputs(arguments: Namespace, inputs: list[str | None]) -> None:
    check_outputs(inputs, table=[arguments.csv], result=[arguments.out], page=[arguments.report])


def _read_stints(arguments: Namespace) -> br.Stints:
    stints = br.read_stints(
        arguments.files,
        players=arguments.players,
        columns=dict(arguments.columns),
        schedule=arguments.schedule,
        pace=arguments.pace,
        strict=arguments.strict,
        max_left_out=arguments.max_left_out,
    )
    if counts := [f"{count:,} ({cause})" for cause, count in stints.left_out.items()]:
        _say(f"Rows left out: {', '.join(counts)}")
    if arguments.filter:
        stints = stints.filter(arguments.filter)
    if arguments.weight:
        stints = stints.weighted(arguments.weight)
    return stints


def _fit_model(model: br.RAPM, stints: br.Stints, arguments: Namespace) -> xr.DataTree:
    engine = arguments.engine or ("pymc" if model.why_not_exact else "exact")
    draws = arguments.draws
    if draws is None:
        draws = 1000 if engine == "pymc" or arguments.out or model.needs_draws else 0
    if engine == "pymc" or len(stints.player_ids) > 2000:
        _say(f"Fitting {len(stints.player_ids):,} players on the {engine} engine...")
    return model.fit(stints, engine=engine, draws=draws, random_seed=arguments.seed)


def _rate(idata: xr.DataTree, arguments: Namespace) -> pd.DataFrame:
    """Return the ratings, with ranks if they are to be written to a file."""
    table = br.ratings(idata)
    if arguments.csv and (table["possessions"] >= MIN_POSSESSIONS).any():
        ranks = br.ranks(idata).drop(columns="name")
        table = table.join(ranks.astype(dict.fromkeys(ranks.filter(like="rank_"), "Int64")))
    return table


def _show_fit(idata: xr.DataTree, table: pd.DataFrame, arguments: Namespace) -> None:
    if arguments.out:
        idata.attrs |= {"filter": "", "weight": ""} | dict(row_choices(idata) or ())
        br.save(idata, arguments.out)
    if arguments.csv:
        write_rounded(table, arguments.csv)
    if arguments.report:
        br.report(idata, arguments.report)
    print(*(f"{label}: {text}" for label, text in describe(idata).items()), sep="\n", end="\n\n")
    print(format_ratings(table.head(arguments.top) if arguments.top > 0 else table))


def _say(message: str) -> None:
    print(message, file=sys.stderr)


# The steps of the commands that ask a saved result


def _open_result(arguments: Namespace) -> xr.DataTree:
    """Load the result, once it is clear that the answer can be written."""
    given = vars(arguments).get
    inputs = map(given, ["result", "schedule", "rosters", "groups", "model"])
    check_outputs(inputs, table=[arguments.csv, given("minutes")], picture=[given("plot")])
    return _load_result(arguments.result, given("model"))[0]


def _roster_options(arguments: Namespace) -> dict[str, Any]:
    teams = dict(arguments.teams)
    return {"rosters": arguments.rosters, "teams": teams, "game_minutes": arguments.game_minutes}


def _answer(table: pd.DataFrame, shown: pd.DataFrame, arguments: Namespace) -> None:
    """Write the whole table if that is asked for, and print the part that suits a terminal."""
    if arguments.csv:
        write_rounded(table, arguments.csv)
    top = getattr(arguments, "top", 0)
    print(format_table(shown.head(top) if top > 0 else shown))
