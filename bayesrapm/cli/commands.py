"""What each command does. Tables go to stdout, and everything else to stderr."""

from argparse import Namespace
from pathlib import Path

import bayesrapm as br
from bayesrapm.cli.models import BUILT_IN, load_entrant, load_result, recorded_model
from bayesrapm.cli.outputs import check_outputs, write_plot, write_rounded
from bayesrapm.cli.steps import (
    chosen_model,
    fitted_result,
    input_paths,
    output_paths,
    ratings_table,
    read,
    require_same_rows,
    say,
    show,
)
from bayesrapm.data.games import game_keys
from bayesrapm.data.stints import require_games
from bayesrapm.errors import InputError
from bayesrapm.results.tables import unpack_players, unpack_stints


def fit(arguments: Namespace) -> None:
    check_outputs(output_paths(arguments), [*input_paths(arguments), arguments.model])
    model = chosen_model(arguments)
    idata = fitted_result(model, read(arguments), arguments)
    show(idata, ratings_table(idata, arguments), arguments)


def update(arguments: Namespace) -> None:
    in_place = (
        not arguments.out or Path(arguments.out).resolve() == Path(arguments.result).resolve()
    )
    arguments.out = arguments.out or arguments.result
    inputs = [*input_paths(arguments), arguments.model, None if in_place else arguments.result]
    check_outputs(output_paths(arguments), inputs)
    idata, own = load_result(arguments.result, arguments.model)
    require_same_rows(idata, arguments)
    model, stints = recorded_model(idata, own, arguments.box_scores), read(arguments)
    fitted = unpack_stints(idata, unpack_players(idata))
    require_games(stints, "Updating")
    new = ~game_keys(stints.games.index).isin(game_keys(fitted.games.index))
    dated = "date" in stints.games and "date" in fitted.games
    if dated:
        new &= (stints.games["date"] >= fitted.games["date"].min()).to_numpy()
    if not new.any():
        say(f"{arguments.result} already has every game.")
        arguments.out = None if in_place else arguments.out
    elif dated and stints.games["date"][new].min() < fitted.games["date"].max():
        say(f"Adding {new.sum():,} games. Some arrived late, so everything is fitted again.")
        idata = fitted_result(model, br.concat([fitted, stints.take_games(new)]), arguments)
    else:
        say(f"Adding {new.sum():,} games.")
        options = {"draws": arguments.draws, "random_seed": arguments.seed}
        idata = model.update(idata, stints.take_games(new), **options)
    show(idata, ratings_table(idata, arguments), arguments)


def demo(arguments: Namespace) -> None:
    check_outputs(output_paths(arguments), [])
    model = chosen_model(arguments)
    seasons = 1 if isinstance(model, br.RidgeRAPM) else 3
    league = br.simulate(seasons=seasons, random_seed=arguments.seed or 0)
    idata = fitted_result(model, league.stints, arguments)
    table = ratings_table(idata, arguments)
    table["truth"] = league.ratings
    covered = table["truth"].between(table["lower"], table["upper"]).mean()
    print(f"This league is simulated. The 90% intervals hold {covered:.0%} of its true ratings.")
    show(idata, table, arguments)


def backtest(arguments: Namespace) -> None:
    entrants = [load_entrant(name, arguments.box_scores) for name in arguments.model or BUILT_IN]
    check_outputs(
        {"table": [arguments.csv], "picture": [arguments.plot]},
        [*input_paths(arguments), arguments.rosters, *(path for path, _ in entrants)],
    )
    models = {Path(path).stem: model for path, model in entrants}
    if len(models) < len(entrants):
        raise InputError(
            "Two models have the same name. A file's name, less its extension, is its model's."
        )
    baseline = arguments.baseline and Path(arguments.baseline).stem
    scores = br.backtest(
        models,
        read(arguments),
        seasons=arguments.seasons,
        baseline=baseline,
        n_jobs=arguments.jobs,
        refit=arguments.refit,
        rosters=arguments.rosters,
    )
    if arguments.csv:
        write_rounded(scores.forecasts, arguments.csv)
    if arguments.plot:
        write_plot(br.plots.calibration(scores), arguments.plot)
    print(scores)


def report(arguments: Namespace) -> None:
    idata = br.load(arguments.result)
    page = arguments.out or str(Path(arguments.result).with_suffix(".html"))
    check_outputs({"page": [page]}, [arguments.result])
    br.report(idata, page)
    say(f"Wrote {page}")


def download(arguments: Namespace) -> None:
    from bayesrapm.io.download import CREDIT, download_files

    options = {"playoffs": arguments.playoffs, "refresh": arguments.refresh}
    for path in download_files(arguments.league, arguments.seasons, arguments.folder, **options):
        print(path)
    say(CREDIT)


def simulate(arguments: Namespace) -> None:
    check_outputs({"table": [arguments.out, arguments.players, arguments.truth]}, [])
    league = br.simulate(
        teams=arguments.teams,
        games=arguments.games,
        seasons=arguments.seasons,
        conferences=arguments.conferences,
        random_seed=arguments.seed,
    )
    br.write_stints(league.stints, arguments.out)
    for table, path in (
        (league.stints.players, arguments.players),
        (league.truth, arguments.truth),
    ):
        if path:
            br.write_table(table, path)
    say(f"Wrote {len(league.stints):,} simulated stints to {arguments.out}")
