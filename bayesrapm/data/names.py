"""Finding players and teams under the ids and names that tables give them."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import list_labels
from bayesrapm.errors import InputError

# Letters that Unicode does not take for a plain one with an accent, and marks that join letters.
_PLAIN = str.maketrans(
    {"ø": "o", "đ": "d", "ð": "d", "ł": "l", "ı": "i", "æ": "ae", "þ": "th"} | dict.fromkeys(".'’`")
)

type Player = int | str
type Players = Player | Iterable[Player]

_SUFFIX = re.compile(r" (jr|sr|ii|iii|iv|v)$")

# By the league's id of each franchise: its names as "city: nickname", then its abbreviations.
_NBA = {
    1610612737: "Atlanta: Hawks, ATL",
    1610612738: "Boston: Celtics, BOS",
    1610612739: "Cleveland: Cavaliers, Cavs, CLE",
    1610612740: "New Orleans: Pelicans, New Orleans Hornets, NOP, NO, NOH, NOK",
    1610612741: "Chicago: Bulls, CHI",
    1610612742: "Dallas: Mavericks, Mavs, DAL",
    1610612743: "Denver: Nuggets, DEN",
    1610612744: "Golden State: Warriors, GSW, GS",
    1610612745: "Houston: Rockets, HOU",
    1610612746: "Los Angeles: Clippers, LA Clippers, LAC",
    1610612747: "Los Angeles: Lakers, LA Lakers, LAL",
    1610612748: "Miami: Heat, MIA",
    1610612749: "Milwaukee: Bucks, MIL",
    1610612750: "Minnesota: Timberwolves, Wolves, MIN",
    1610612751: "Brooklyn: Nets, New Jersey: Nets, BKN, BRK, NJN, NJ",
    1610612752: "New York: Knicks, NYK, NY",
    1610612753: "Orlando: Magic, ORL",
    1610612754: "Indiana: Pacers, IND",
    1610612755: "Philadelphia: 76ers, Sixers, PHI",
    1610612756: "Phoenix: Suns, PHX, PHO",
    1610612757: "Portland: Trail Blazers, Trailblazers, Blazers, POR",
    1610612758: "Sacramento: Kings, SAC",
    1610612759: "San Antonio: Spurs, SAS, SA",
    1610612760: "Oklahoma City: Thunder, Seattle: SuperSonics, OKC, SEA",
    1610612761: "Toronto: Raptors, TOR",
    1610612762: "Utah: Jazz, UTA",
    1610612763: "Memphis: Grizzlies, Vancouver: Grizzlies, MEM, VAN",
    1610612764: "Washington: Wizards, Washington: Bullets, WAS, WSH",
    1610612765: "Detroit: Pistons, DET",
    1610612766: "Charlotte: Hornets, Charlotte: Bobcats, CHA, CHO, CHH",
}
_WNBA = {
    1611661313: "New York: Liberty, NYL, NY",
    1611661314: "Charlotte: Sting, CHA",
    1611661315: "Cleveland: Rockers, CLE",
    1611661316: "Houston: Comets, HOU",
    1611661317: "Phoenix: Mercury, PHX, PHO",
    1611661318: "Sacramento: Monarchs, SAC",
    1611661319: "Las Vegas: Aces, San Antonio: Stars, Silver Stars, Utah: Starzz, LVA, LV, SAS",
    1611661320: "Los Angeles: Sparks, LAS, LA",
    1611661321: "Dallas: Wings, Tulsa: Shock, Detroit: Shock, DAL, TUL, DET",
    1611661322: "Washington: Mystics, WAS, WSH",
    1611661323: "Connecticut: Sun, Orlando: Miracle, CON, CONN, ORL",
    1611661324: "Minnesota: Lynx, MIN",
    1611661325: "Indiana: Fever, IND",
    1611661326: "Miami: Sol, MIA",
    1611661327: "Portland: Fire, PDX, POR",
    1611661328: "Seattle: Storm, SEA",
    1611661329: "Chicago: Sky, CHI",
    1611661330: "Atlanta: Dream, ATL",
    1611661331: "Golden State: Valkyries, GSV, GS",
    1611661332: "Toronto: Tempo, TOR",
}
# Next to a team's name, these make it another team's: West Virginia, Texas A&M, Barcelona B.
_QUALIFIERS = {"st", "tech", "a", "b", "ii", "central", "middle", "christian", "international"}
_QUALIFIERS |= {
    point + ending
    for point in ("north", "south", "east", "west", "northeast", "northwest", "southeast")
    for ending in ("", "ern")
}
# Among so many, a table that spells most teams alike does not mean Washington by Mary Washington.
_MANY_TEAMS = 100


@lru_cache(maxsize=2**16)
def fold_name(name: str) -> str:
    """The name's words, without case, accents or punctuation."""
    letters = name.casefold()
    if not letters.isascii():
        decomposed = unicodedata.normalize("NFKD", letters)
        letters = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return " ".join(re.findall(r"\w+", letters.translate(_PLAIN))) or name


def similar_names(name: str, known: Collection[str], cutoff: float = 0.7) -> list[str]:
    """Up to three of the names that hold this one, or else that are spelled nearly like it."""
    folded = {fold_name(each): each for each in known}
    near = [each for each in folded if fold_name(name) in each][:3]
    near = near or difflib.get_close_matches(fold_name(name), folded, cutoff=cutoff)
    return [folded[each] for each in near]


def cast_player_ids(players: pd.DataFrame, player_ids: pd.Index) -> pd.DataFrame:
    """Index biographies as the stints do. Text ids cannot be in integer stints, so they go."""
    if player_ids.dtype == "int64" and players.index.dtype != "int64":
        players = players[players.index.str.fullmatch(cells.INTEGER)]
    players = players.set_axis(players.index.astype(player_ids.dtype))
    return players[~players.index.duplicated()]


def merge_players(tables: Iterable[pd.DataFrame], player_ids: pd.Index) -> pd.DataFrame:
    """Everyone in any table, with the last value that is given for each detail."""
    return (
        pd.concat([cast_player_ids(table, player_ids) for table in tables]).groupby(level=0).last()
    )


def player_names(players: pd.DataFrame, ids: pd.Index) -> list[str]:
    """Each player's name, or the id as text where there is none."""
    known = [*players["name"].fillna(""), ""] if "name" in players else [""] * (len(players) + 1)
    rows = cells.locate(players.index, ids).tolist()
    return [known[row] or str(player) for row, player in zip(rows, ids.tolist(), strict=True)]


def distinct_names(players: pd.DataFrame, ids: pd.Index) -> list[str]:
    """Names for labels: two players who share one are told apart by id."""
    plain = pd.Series(player_names(players, ids), ids)
    return plain.mask(plain.duplicated(keep=False), plain + " (" + ids.astype(str) + ")").tolist()


def find_players(
    players: pd.DataFrame, ids: pd.Index, wanted: Players, where: str = "this fit"
) -> np.ndarray:
    """Positions in `ids` of different players, given by id or by name, who must all be there."""
    labels = pd.Index(list_labels(wanted), dtype="str")
    positions = look_up_players(players, ids, labels)
    if (positions < 0).any():
        raise unknown_players_error(labels[positions < 0], player_names(players, ids), where)
    repeated = pd.Index(positions).duplicated()
    if repeated.any():
        raise InputError(f"Player {labels[repeated.argmax()]!r} is given twice.")
    return positions


def look_up_players(players: pd.DataFrame, ids: pd.Index, labels: pd.Index) -> np.ndarray:
    """Positions in `ids` of ids or names as text, with -1 for someone else.

    A suffix such as Jr. may be missing from either spelling, unless it tells two people apart.
    """
    positions = cells.locate(ids, labels)
    unknown = np.flatnonzero(positions < 0)
    wordy = [row for row in unknown if any(map(str.isalpha, labels[row]))]
    if not wordy:
        return positions
    written = player_names(players, ids)
    families = defaultdict(list)
    for position, name in enumerate(written):
        plain, suffix = _name_and_suffix(name)
        families[plain].append((position, suffix))
    asked = {row: _name_and_suffix(labels[row]) for row in wordy}
    # A player who is asked for exactly is not also the one meant by a looser spelling.
    claimed = {*asked.values(), *(_name_and_suffix(written[p]) for p in positions if p >= 0)}
    for row, (plain, suffix) in asked.items():
        family = families[plain]
        exact = [each for each, own in family if own == suffix]
        loose = [each for each, own in family if not ((own and suffix) or (plain, own) in claimed)]
        fits = exact or loose
        if len(fits) > 1:
            both = " and ".join(f"{written[each]} (id {ids[each]})" for each in fits)
            raise InputError(f"{len(fits)} players are named {labels[row]!r}: {both}. Give the id.")
        positions[row] = fits[0] if fits else -1
    return positions


def unknown_players_error(labels: Iterable[str], known: list[str], where: str) -> InputError:
    first, *others = map(str, labels)
    near = similar_names(first, known)
    hint = f" Did you mean {' or '.join(near)}?" if near else ""
    rest = f" Nor is there {', '.join(map(repr, others[:20]))}." if others else ""
    return InputError(f"There is no player {first!r} in {where}.{hint}{rest}")


def _name_and_suffix(name: str) -> tuple[str, str]:
    """("gary trent", "jr") for "Gary Trent Jr.", "Gary Trent, Jr." or "Trent Jr., Gary"."""
    surname, _, given = name.partition(",")
    if given and not _SUFFIX.fullmatch(f" {fold_name(given)}"):
        name = f"{given} {surname}"
    plain, *suffix = _SUFFIX.split(fold_name(name))
    return plain, "".join(suffix)


def spell_teams(written: Iterable[str], teams: Collection[str]) -> dict[str, str]:
    """The team that each name stands for. A name that stands for none, or several, is left out.

    A name stands for a team if it is the team's own in any case, or another of its franchise's
    names, or if one of the two names lies within the other.
    """
    folded = {fold_name(team): team for team in teams}
    found = {name: name if name in teams else folded.get(fold_name(name)) for name in written}
    exact = sum(map(bool, found.values()))
    if exact == len(found) or (len(teams) >= _MANY_TEAMS and exact >= len(found) / 2):
        return {name: team for name, team in found.items() if team}
    franchise = _franchises_of(teams)
    by_franchise = {franchise[key]: team for key, team in folded.items() if key in franchise}
    partial = defaultdict(set)
    for name in [name for name, team in found.items() if not team]:
        if fold_name(name) in franchise:
            found[name] = by_franchise.get(franchise[fold_name(name)])
        if not found[name] and (team := _only_overlap(_words(name), teams)):
            partial[team].add(name)
    for team, names in partial.items():
        # Texas and Texas Lutheran in one table are two teams, unlike Otters and Bay Otters.
        spellings = {_words(name) for name in names}
        same_end = all(words[-1] == _words(team)[-1] for words in spellings)
        if len(spellings) == 1 and (same_end or team not in found.values()):
            found |= dict.fromkeys(names, team)
    return {name: team for name, team in found.items() if team}


def unknown_teams_error(
    unknown: Mapping[str, str | None], teams: list[str], where: str
) -> InputError:
    """One error for all the `unknown` names, each with the team that was probably meant, if any."""
    first, *others = unknown
    near = [repr(unknown[first])] if unknown[first] else similar_names(first, teams)
    hint = f"Did you mean {' or '.join(near)}?" if near else f"Teams look like {teams[0]}."
    rest = f" Nor is there {', '.join(map(repr, others))}." if others else ""
    return InputError(
        f"There is no team {first!r} in {where}. {hint}{rest} Spell teams as the stints do, or "
        "map them with teams={yours: ours} or --team."
    )


def _words(name: str) -> tuple[str, ...]:
    return tuple("st" if word in ("state", "saint") else word for word in fold_name(name).split())


def _only_overlap(words: tuple[str, ...], teams: Collection[str]) -> str | None:
    overlapping = [
        team for team in teams if _within(_words(team), words) or _within(words, _words(team))
    ]
    return overlapping[0] if len(overlapping) == 1 else None


def _within(part: tuple[str, ...], whole: tuple[str, ...]) -> bool:
    """Whether the words occur in a row in `whole`, with no qualifier or number beside them."""
    for start in range(len(whole) - len(part) + 1):
        if whole[start : start + len(part)] == part:
            beside = whole[:start][-1:] + whole[start + len(part) :][:1]
            return not any(word in _QUALIFIERS or word[-1].isdigit() for word in beside)
    return False


def _franchises_of(teams: Collection[str]) -> dict[str, int]:
    """Each folded name's franchise, if most of these teams are the NBA's or the WNBA's."""
    counts = [sum(fold_name(team) in league for team in teams) for league in _leagues()]
    return _leagues()[counts.index(max(counts))] if max(counts) > len(teams) / 2 else {}


@cache
def _leagues() -> list[dict[str, int]]:
    """For each league, the franchise of every name, city and nickname that only one has had."""
    leagues = []
    for franchises in (_NBA, _WNBA):
        owners = defaultdict(set)
        for number, listed in franchises.items():
            for name in [str(number), *listed.split(", ")]:
                for form in (name, *name.split(": ")):
                    owners[fold_name(form)].add(number)
        leagues.append({name: min(each) for name, each in owners.items() if len(each) == 1})
    return leagues
