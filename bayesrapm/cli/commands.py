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
    say,
    show,
)
from bayesrapm.errors import InputError
from bayesrapm.estimators.updating import NO_CHANGES
from bayesrapm.files import exclusively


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
    # Another update of the same file waits here, and then starts from this one's result.
    with exclusively(arguments.out):
        idata, own = load_result(arguments.result, arguments.model)
        options = {"draws": arguments.draws, "random_seed": arguments.seed}
        model = recorded_model(idata, own, arguments.box_scores)
        idata = model.update(idata, read(arguments), teams=dict(arguments.teams), **options)
        say(idata.attrs["changes"])
        if in_place and idata.attrs["changes"] == NO_CHANGES and arguments.draws is None:
            arguments.out = None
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
    teams = dict(arguments.teams)
    entrants = [
        load_entrant(name, arguments.box_scores, teams) for name in arguments.model or BUILT_IN
    ]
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
        teams=teams,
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
