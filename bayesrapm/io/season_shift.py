"""How many years a table's season labels run ahead of the stints', judged by who played.

Either side may be partial: a table of leaders, or a season that has just begun. So a season's
two lists of players agree if the shorter lies within the longer, and those who do not are strays.
About one player in six is a stray between neighbouring seasons, and hardly any within one.
"""

from dataclasses import dataclass

type PlayersByYear = dict[int, set[str]]

LABEL_SHIFTS = (-1, 0, 1)
FEW_STRAYS = 0.05
# A reading loses if it has this many times its rival's share of strays, and this many more.
LOSING_RATIO, LOSING_MARGIN = 3, 5
EVERYONE, MANY_PLAYERS = 0.98, 100


@dataclass(frozen=True)
class Overlap:
    """Counts of players under one shift, summed over the seasons that it pairs up."""

    shared: int
    shorter: int
    played: int

    @property
    def stray_share(self) -> float:
        return 1 - self.shared / self.shorter

    def beats(self, rival: "Overlap") -> bool:
        allowed = LOSING_RATIO * self.stray_share + LOSING_MARGIN / rival.shorter
        return self.stray_share <= FEW_STRAYS and rival.stray_share >= allowed


def season_shift(listed: PlayersByYear, played: PlayersByYear, readings: set[int]) -> int | None:
    """The shift, or None if it is in doubt. `readings` are those that the labels alone allow."""
    overlaps = {
        shift: overlap
        for shift in LABEL_SHIFTS
        if (overlap := _overlap(listed, played, shift)).shorter
    }

    def rules_out(shift: int, reading: int) -> bool:
        overlap = overlaps[shift]
        if reading in overlaps:
            return overlap.beats(overlaps[reading])
        # With no rival to measure, a list of leaders would fit the next season as well as its
        # own. So everyone who played must be listed, and to overrule a label they must be many.
        return (
            overlap.shared >= EVERYONE * overlap.played
            and (shift in readings or overlap.played >= MANY_PLAYERS)
            and all(overlap.beats(rival) for other, rival in overlaps.items() if other != shift)
        )

    standing = [r for r in readings if not any(rules_out(s, r) for s in overlaps if s != r)]
    standing = standing or [s for s in overlaps if all(rules_out(s, r) for r in readings)]
    return standing[0] if len(standing) == 1 else None


def _overlap(listed: PlayersByYear, played: PlayersByYear, shift: int) -> Overlap:
    pairs = [(listed[year + shift], ids) for year, ids in played.items() if year + shift in listed]
    return Overlap(
        shared=sum(len(theirs & ours) for theirs, ours in pairs),
        shorter=sum(min(len(theirs), len(ours)) for theirs, ours in pairs),
        played=sum(len(ours) for _, ours in pairs),
    )
