"""The commands and their options."""

from argparse import Action, ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from functools import partial

from bayesrapm.version import __version__

MODELS = "ridge, nail, random-walk, or a Python file that defines `model`"
LEAGUES = ["nba", "wnba", "ncaa-mbb", "ncaa-wbb"]

# The `add_argument` of one command.
type Add = Callable[..., Action]


def parser() -> ArgumentParser:
    top = ArgumentParser("bayesrapm", description="Bayesian regularized adjusted plus-minus.")
    top.add_argument("--version", action="version", version=f"bayesrapm {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> Add:
        description = f"{purpose.capitalize()}."
        return commands.add_parser(name, help=purpose, description=description).add_argument

    add = command("fit", "rate the players in files of stints or possessions")
    _add_reading(add)
    _add_fitting(add)

    _add_fitting(command("demo", "rate the players of a simulated league"))

    add = command("update", "add new games and corrections to a saved result")
    add("result", help="a file from fit --out; it is replaced unless --out is given")
    _add_reading(add)
    _add_own_model(add)
    _add_teams(add)
    _add_outputs(add)

    _add_questions(command)

    add = command("backtest", "score models' forecasts of whole seasons")
    _add_reading(add)
    add(
        "--model",
        action="append",
        help=f"{MODELS}; or ratings or forecasts as FILE[:COLUMN] (repeatable; default: all three)",
    )
    add("--seasons", nargs="+", metavar="SEASON", help="the targets (default: the last three)")
    add("--baseline", help="the model that others are compared with (default: the first)")
    add(
        "--refit",
        nargs="?",
        const=7,
        default=0,
        type=int,
        metavar="DAYS",
        help="refit in season (every 7 days)",
    )
    add("--rosters", metavar="FILE", help="who could play; lineups and pace are then predicted")
    _add_teams(add)
    add("--plot", metavar="FILE", help="draw the calibration of win probabilities")
    add("--jobs", type=int, help="fits to run in parallel")
    add("--csv", metavar="FILE", help="write every forecast")

    add = command("report", "write a saved result as one HTML page")
    add("result", help="a file from fit --out")
    add("--out", metavar="FILE", help="the page (default: the result's name with .html)")

    add = command("download", "fetch public seasons: stints, players, box scores and games to come")
    add("league", choices=LEAGUES, type=lambda name: name.lower().replace("_", "-"))
    add(
        "seasons",
        nargs="+",
        metavar="SEASON",
        help="such as 2022-23 (2024 for the WNBA), or a range such as 2019-20..2022-23",
    )
    add("--playoffs", action="store_true", help="the playoffs, in place of the regular season")
    add("--folder", default="data", help="where to write (default: data)")
    add("--refresh", action="store_true", help="fetch again, even if the cache is current")

    add = command("simulate", "write a simulated league with known ratings")
    add("out", metavar="FILE", help="the stints, as .csv, .parquet or .xlsx")
    add("--teams", type=int, default=30)
    add("--games", type=int, default=82, help="games per team in a season")
    add("--seasons", type=int, default=1)
    add("--conferences", type=int, default=1, help="groups within which most games are played")
    add("--players", metavar="FILE", help="write the players table")
    add("--truth", metavar="FILE", help="write the true ratings")
    add("--seed", type=int)
    return top


def _add_questions(command: Callable[[str, str], Add]) -> None:
    """Add the commands that ask a saved result about games, seasons, teams and trades."""

    def question(name: str, purpose: str) -> Add:
        add = command(name, purpose)
        add("result", help="a file from fit --out or update")
        add("--csv", metavar="FILE", help="write the whole table")
        return add

    add = question("forecast", "forecast the games of a schedule")
    _add_schedule(add)
    add("--days", type=int, metavar="N", help="only the next N days that have games")
    add("--minutes", metavar="FILE", help="write the expected minutes")

    add = question("standings", "forecast each team's wins and place")
    _add_schedule(add)
    add("--groups", metavar="FILE", help="each team's group, such as its conference")
    add("--draws", type=int, default=4000, help="seasons to simulate (default: 4000)")
    add("--seed", type=int, default=0)
    add("--plot", metavar="FILE", help="draw the wins")

    add = question("lineups", "rate a team's lineups")
    add("team")
    _add_own_model(add)
    add("--size", type=int, help="2 for pairs, 1 for on/off (default: whole lineups)")
    add("--season", help="default: the latest")
    add("--min-possessions", type=float, default=1, metavar="N", help="0 adds untried lineups")
    add("--plot", metavar="FILE", help="draw the best")
    _add_top(add, "rows")

    for name, purpose, ahead in (
        ("value", "give players' wins above replacement", 0),
        ("projection", "project ratings into seasons to come", 1),
    ):
        add = question(name, purpose)
        add("players", nargs="*", metavar="PLAYER", help="ids or names (default: everyone)")
        add("--ahead", nargs="+", type=int, default=[ahead], help=f"seasons on (default: {ahead})")
        _add_top(add, "rows")

    add = question("trade", "give the effect of a trade or signing on each team's wins")
    move = partial(_split_pair, expected="PLAYER=TEAM, such as 203999=Knicks", may_be_blank=True)
    add("moves", nargs="+", type=move, metavar="PLAYER=TEAM", help="PLAYER= lets one go")
    add("--rosters", metavar="FILE", help="the teams before the moves")
    add("--ahead", type=int, default=0, help="seasons on (default: 0)")
    _add_teams(add)
    _add_game_minutes(add)


def _add_reading(add: Add) -> None:
    add("files", nargs="+", metavar="FILE", help="CSV, Parquet or Excel")
    add("--players", metavar="FILE", help="names and biographies")
    add("--box-scores", metavar="FILE", help="game logs, or totals by season, for the model")
    add("--schedule", metavar="FILE", help="each game's date, teams, site and score")
    _add_mapping(add, "--column", "OURS=THEIRS", "points=PTS", "a column")
    add("--pace", type=float, help="a team's possessions per 48 minutes, if stints have only time")
    add("--filter", metavar="EXPRESSION", help='stints to keep, as in "abs(lead) < 20"')
    add("--weight", metavar="EXPRESSION", help='how much each stint counts, as in "1 + playoffs"')
    add("--strict", action="store_true", help="refuse a file that would be mended or lose rows")
    add(
        "--max-left-out",
        type=float,
        default=0.05,
        metavar="SHARE",
        help="the share of possessions that rows with faults may hold (default: 0.05)",
    )


def _add_fitting(add: Add) -> None:
    add("--model", default="ridge", help=f"{MODELS} (default: ridge)")
    add("--engine", choices=["exact", "pymc"], help="default: exact, if the model allows")
    add(
        "--penalty",
        type=_number_or_word,
        help="a number, about 0.03 for an NBA season; or for ridge validation, evidence or learn",
    )
    add("--offense-defense", action="store_true", help="rate offense and defense apart")
    _add_outputs(add)


def _add_outputs(add: Add) -> None:
    add("--draws", type=int, help="draws in each of four chains (default: 1000)")
    add("--seed", type=int)
    _add_top(add, "players")
    add("--csv", metavar="FILE", help="write every player's rating and rank")
    add("--out", metavar="FILE", help="save the result as netCDF")
    add("--report", metavar="FILE", help="write an HTML page with the table and plots")


def _add_schedule(add: Add) -> None:
    add("schedule", help="each game's date and teams")
    add("--rosters", metavar="FILE", help="who can play (default: each team's recent players)")
    add("--without", nargs="+", action="extend", default=[], metavar="PLAYER", help="who is out")
    _add_own_model(add)
    _add_teams(add)
    _add_game_minutes(add)


def _add_own_model(add: Add) -> None:
    add("--model", help="the model's Python file, if it has terms, priors or tables of its own")


def _add_teams(add: Add) -> None:
    what = "a team's name that is not recognised"
    _add_mapping(add, "--team", "YOURS=OURS", '"Bay City=Otters"', what)


def _add_game_minutes(add: Add) -> None:
    meaning = "a game's length (default: 48 or 40, by pace)"
    add("--game-minutes", type=float, metavar="N", help=meaning)


def _add_top(add: Add, rows: str) -> None:
    meaning = f"{rows} to print; 0 for all (default: 25)"
    add("--top", type=int, default=25, metavar="N", help=meaning)


def _add_mapping(add: Add, option: str, form: str, example: str, what: str) -> None:
    """Add an option that gathers a list of pairs, under the plural of its name."""
    add(
        option,
        action="append",
        type=partial(_split_pair, expected=f"{form}, such as {example}"),
        default=[],
        dest=f"{option.removeprefix('--')}s",
        metavar=form,
        help=f"map {what} (repeatable)",
    )


def _split_pair(text: str, expected: str, may_be_blank: bool = False) -> tuple[str, str | None]:
    key, equals, value = text.partition("=")
    if not (key and equals and (value or may_be_blank)):
        raise ArgumentTypeError(f"expected {expected}; got {text!r}")
    return key, value or None


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
