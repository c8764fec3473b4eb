"""The commands that ask a saved result about games, seasons, teams and trades."""

from argparse import Action, ArgumentParser, ArgumentTypeError
from collections.abc import Callable

OWN_MODEL = "the model's Python file, if it has terms, priors or tables of its own"

type Add = Callable[..., Action]


def add_questions(command: Callable[[str, str], ArgumentParser]) -> None:
    def question(name: str, purpose: str) -> Add:
        add = command(name, purpose).add_argument
        add("result", help="a file from fit --out or update")
        add("--csv", metavar="FILE", help="write the whole table")
        return add

    add = question("forecast", "forecast the games of a schedule")
    _scheduled(add)
    add("--days", type=int, metavar="N", help="only the next N days that have games")
    add("--minutes", metavar="FILE", help="write the expected minutes")

    add = question("standings", "forecast each team's wins and place")
    _scheduled(add)
    add("--groups", metavar="FILE", help="each team's group, such as its conference")
    add("--draws", type=int, default=4000, help="seasons to simulate (default: 4000)")
    add("--seed", type=int, default=0)
    add("--plot", metavar="FILE", help="draw the wins")

    add = question("lineups", "rate a team's lineups")
    add("team")
    add("--model", help=OWN_MODEL)
    add("--size", type=int, help="2 for pairs, 1 for on/off (default: whole lineups)")
    add("--season", help="default: the latest")
    add("--min-possessions", type=float, default=1, metavar="N", help="0 adds untried lineups")
    add("--plot", metavar="FILE", help="draw the best")
    _top(add)

    for name, purpose, ahead in (
        ("value", "give players' wins above replacement", 0),
        ("projection", "project ratings into seasons to come", 1),
    ):
        add = question(name, purpose)
        add("players", nargs="*", metavar="PLAYER", help="ids or names (default: everyone)")
        add("--ahead", nargs="+", type=int, default=[ahead], help=f"seasons on (default: {ahead})")
        _top(add)

    add = question("trade", "give the effect of a trade or signing on each team's wins")
    add("moves", nargs="+", type=_move, metavar="PLAYER=TEAM", help="PLAYER= lets one go")
    add("--rosters", metavar="FILE", help="the teams before the moves")
    add("--ahead", type=int, default=0, help="seasons on (default: 0)")
    add_teams(add)
    _game_minutes(add)


def _scheduled(add: Add) -> None:
    add("schedule", help="each game's date and teams")
    add("--rosters", metavar="FILE", help="who can play (default: each team's recent players)")
    add("--without", nargs="+", action="extend", default=[], metavar="PLAYER", help="who is out")
    add("--model", help=OWN_MODEL)
    add_teams(add)
    _game_minutes(add)


def add_teams(add: Add) -> None:
    add(
        "--team",
        action="append",
        type=_spelling,
        default=[],
        dest="teams",
        metavar="YOURS=OURS",
        help="map a team's name that is not recognised (repeatable)",
    )


def _spelling(text: str) -> tuple[str, str]:
    yours, equals, ours = text.partition("=")
    if not (yours and equals and ours):
        raise ArgumentTypeError(f'expected YOURS=OURS, such as "Bay City=Otters"; got {text!r}')
    return yours, ours


def _game_minutes(add: Add) -> None:
    add(
        "--game-minutes",
        type=float,
        metavar="N",
        help="a game's length (default: 48 or 40, by pace)",
    )


def _top(add: Add) -> None:
    add("--top", type=int, default=25, metavar="N", help="rows to print; 0 for all (default: 25)")


def _move(text: str) -> tuple[str, str | None]:
    player, equals, team = text.partition("=")
    if not (player and equals):
        raise ArgumentTypeError(f"expected PLAYER=TEAM, such as 203999=Knicks; got {text!r}")
    return player, team or None
