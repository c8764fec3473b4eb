"""What the commands that ask a saved result do."""

from argparse import Namespace

import numpy as np
import pandas as pd
import xarray as xr

import bayesrapm as br
from bayesrapm.cli.models import load_result
from bayesrapm.cli.outputs import check_outputs, write_plot, write_rounded
from bayesrapm.cli.text import table_text
from bayesrapm.data.league import League
from bayesrapm.data.matching import match_games
from bayesrapm.errors import InputError, require_positive
from bayesrapm.forecasting.known import known_games
from bayesrapm.results.result import Result

_PLACES_SHOWN = 4


def forecast(arguments: Namespace) -> None:
    idata, teams = _opened(arguments), dict(arguments.teams)
    played = Result(idata).stints
    games = known_games(arguments.schedule, arguments.rosters, played, teams)
    to_come = (games["date"] > played.games["date"].max()) & ~games.get("postponed", np.False_)
    to_come &= match_games(games, League(played).results) < 0
    if not to_come.any():
        raise InputError(f"{arguments.schedule}: none of its games is after the result's last.")
    games = games[to_come]
    if arguments.days is not None:
        require_positive("--days", arguments.days)
        games = games[games["date"].isin(games["date"].unique()[: arguments.days])]
    asked = idata, games, arguments.rosters, arguments.without
    table = br.forecast(*asked, teams=teams, game_minutes=arguments.game_minutes)
    if arguments.minutes:
        minutes = br.expected_minutes(*asked, teams=teams, game_minutes=arguments.game_minutes)
        write_rounded(minutes, arguments.minutes)
    _answer(table, table, arguments)


def standings(arguments: Namespace) -> None:
    table = br.standings(
        _opened(arguments),
        arguments.schedule,
        arguments.rosters,
        arguments.without,
        teams=dict(arguments.teams),
        groups=arguments.groups,
        draws=arguments.draws,
        game_minutes=arguments.game_minutes,
        random_seed=arguments.seed,
    )
    if arguments.plot:
        write_plot(br.plots.standings(table), arguments.plot)
    lower_places = table.filter(like="p_place_").columns[_PLACES_SHOWN:]
    _answer(table, table.drop(columns=lower_places).reset_index(), arguments)


def lineups(arguments: Namespace) -> None:
    options = {"season": arguments.season, "min_possessions": arguments.min_possessions}
    table = br.lineups(_opened(arguments), arguments.team, arguments.size, **options)
    if arguments.plot:
        write_plot(br.plots.lineups(table), arguments.plot)
    _answer(table, table.drop(columns=["sd", "p_positive"]), arguments)


def value(arguments: Namespace) -> None:
    table = br.value(_opened(arguments), arguments.players or None, ahead=arguments.ahead)
    _answer(table, table.reset_index("ahead"), arguments)


def projection(arguments: Namespace) -> None:
    table = br.projection(_opened(arguments), arguments.players or None, ahead=arguments.ahead)
    _answer(table, table.reset_index("ahead"), arguments)


def trade(arguments: Namespace) -> None:
    options = {"ahead": arguments.ahead, "game_minutes": arguments.game_minutes}
    options["teams"] = dict(arguments.teams)
    table = br.trade(_opened(arguments), dict(arguments.moves), arguments.rosters, **options)
    _answer(table, table.reset_index(), arguments)


def _opened(arguments: Namespace) -> xr.DataTree:
    """The result, once it is clear that the answer can be written."""
    given = vars(arguments).get
    outputs = {"table": [given("csv"), given("minutes")], "picture": [given("plot")]}
    check_outputs(outputs, list(map(given, ["result", "schedule", "rosters", "groups", "model"])))
    return load_result(arguments.result, given("model"))[0]


def _answer(table: pd.DataFrame, shown: pd.DataFrame, arguments: Namespace) -> None:
    if arguments.csv:
        write_rounded(table, arguments.csv)
    top = getattr(arguments, "top", 0)
    print(table_text(shown.head(top) if top > 0 else shown))
