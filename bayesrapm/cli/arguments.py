"""The commands and their options."""

from argparse import ArgumentParser, ArgumentTypeError

from bayesrapm.cli.question_arguments import OWN_MODEL, add_questions, add_teams
from bayesrapm.version import __version__

MODELS = "ridge, nail, random-walk, or a Python file that defines `model`"
LEAGUES = ["nba", "wnba", "ncaa-mbb", "ncaa-wbb"]


def parser() -> ArgumentParser:
    top = ArgumentParser("bayesrapm", description="Bayesian regularized adjusted plus-minus.")
    top.add_argument("--version", action="version", version=f"bayesrapm {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")

    fit = command("fit", "rate the players in files of stints or possessions")
    _reading(fit)
    _fitting(fit)
    _fitting(command("demo", "rate the players of a simulated league"))

    update = command("update", "add new games and corrections to a saved result")
    update.add_argument(
        "result", help="a file from fit --out; it is replaced unless --out is given"
    )
    _reading(update)
    update.add_argument("--model", help=OWN_MODEL)
    add_teams(update.add_argument)
    _showing(update)

    add_questions(command)

    backtest = command("backtest", "score models' forecasts of whole seasons")
    _reading(backtest)
    add = backtest.add_argument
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
    add_teams(add)
    add("--plot", metavar="FILE", help="draw the calibration of win probabilities")
    add("--jobs", type=int, help="fits to run in parallel")
    add("--csv", metavar="FILE", help="write every forecast")

    add = command("report", "write a saved result as one HTML page").add_argument
    add("result", help="a file from fit --out")
    add("--out", metavar="FILE", help="the page (default: the result's name with .html)")

    add = command(
        "download", "fetch public seasons: stints, players, box scores and games to come"
    ).add_argument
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

    add = command("simulate", "write a simulated league with known ratings").add_argument
    add("out", metavar="FILE", help="the stints, as .csv, .parquet or .xlsx")
    add("--teams", type=int, default=30)
    add("--games", type=int, default=82, help="games per team in a season")
    add("--seasons", type=int, default=1)
    add("--conferences", type=int, default=1, help="groups within which most games are played")
    add("--players", metavar="FILE", help="write the players table")
    add("--truth", metavar="FILE", help="write the true ratings")
    add("--seed", type=int)
    return top


def _reading(command: ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="CSV, Parquet or Excel")
    add("--players", metavar="FILE", help="names and biographies")
    add("--box-scores", metavar="FILE", help="game logs, or totals by season, for the model")
    add("--schedule", metavar="FILE", help="each game's date, teams, site and score")
    add(
        "--column",
        action="append",
        type=_pair,
        default=[],
        metavar="OURS=THEIRS",
        help="map a column (repeatable)",
    )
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


def _fitting(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--model", default="ridge", help=f"{MODELS} (default: ridge)")
    add("--engine", choices=["exact", "pymc"], help="default: exact, if the model allows")
    add(
        "--penalty",
        type=_penalty,
        help="a number, about 0.03 for an NBA season; or for ridge validation, evidence or learn",
    )
    add("--offense-defense", action="store_true", help="rate offense and defense apart")
    _showing(command)


def _showing(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--draws", type=int, help="draws in each of four chains (default: 1000)")
    add("--seed", type=int)
    add(
        "--top", type=int, default=25, metavar="N", help="players to print; 0 for all (default: 25)"
    )
    add("--csv", metavar="FILE", help="write every player's rating and rank")
    add("--out", metavar="FILE", help="save the result as netCDF")
    add("--report", metavar="FILE", help="write an HTML page with the table and plots")


def _pair(text: str) -> tuple[str, str]:
    ours, equals, theirs = text.partition("=")
    if not (ours and equals and theirs):
        raise ArgumentTypeError(f"expected OURS=THEIRS, such as points=PTS; got {text!r}")
    return ours, theirs


def _penalty(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
