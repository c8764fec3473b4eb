"""Finding a league's teams under the other names that tables give them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache

from bayesrapm.data.names import fold, resembling
from bayesrapm.errors import InputError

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


def spell_teams(written: Iterable[str], teams: Collection[str]) -> dict[str, str]:
    """The team that each name stands for. A name that stands for none, or several, is left out.

    A name stands for a team if it is the team's own in any case, or another of its franchise's
    names, or if one of the two names lies within the other.
    """
    folded = {fold(team): team for team in teams}
    found = {name: name if name in teams else folded.get(fold(name)) for name in written}
    exact = sum(map(bool, found.values()))
    if exact == len(found) or (len(teams) >= _MANY_TEAMS and exact >= len(found) / 2):
        return {name: team for name, team in found.items() if team}
    franchise = _franchises_of(teams)
    by_franchise = {franchise[key]: team for key, team in folded.items() if key in franchise}
    partial = defaultdict(set)
    for name in [name for name, team in found.items() if not team]:
        if fold(name) in franchise:
            found[name] = by_franchise.get(franchise[fold(name)])
        if not found[name] and (team := _only_overlap(_words(name), teams)):
            partial[team].add(name)
    for team, names in partial.items():
        # Texas and Texas Lutheran in one table are two teams, unlike Otters and Bay Otters.
        spellings = {_words(name) for name in names}
        same_end = all(words[-1] == _words(team)[-1] for words in spellings)
        if len(spellings) == 1 and (same_end or team not in found.values()):
            found |= dict.fromkeys(names, team)
    return {name: team for name, team in found.items() if team}


def no_such_teams(unknown: Mapping[str, str | None], teams: list[str], where: str) -> InputError:
    """One error for all the `unknown` names, each with the team that was probably meant, if any."""
    first, *others = unknown
    near = [repr(unknown[first])] if unknown[first] else resembling(first, teams)
    hint = f"Did you mean {' or '.join(near)}?" if near else f"Teams look like {teams[0]}."
    rest = f" Nor is there {', '.join(map(repr, others))}." if others else ""
    return InputError(
        f"There is no team {first!r} in {where}. {hint}{rest} Spell teams as the stints do, or "
        "map them with teams={yours: ours} or --team."
    )


def _words(name: str) -> tuple[str, ...]:
    return tuple("st" if word in ("state", "saint") else word for word in fold(name).split())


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
    counts = [sum(fold(team) in league for team in teams) for league in _leagues()]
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
                    owners[fold(form)].add(number)
        leagues.append({name: min(each) for name, each in owners.items() if len(each) == 1})
    return leagues
