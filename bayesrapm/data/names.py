"""Names in the form in which they are compared."""

import difflib
import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

# Letters that Unicode does not take for a plain one with an accent, and marks that join letters.
_PLAIN = str.maketrans(
    {"ø": "o", "đ": "d", "ð": "d", "ł": "l", "ı": "i", "æ": "ae", "þ": "th"} | dict.fromkeys(".'’`")
)


@lru_cache(maxsize=2**16)
def fold(name: str) -> str:
    """The name's words, without case, accents or punctuation."""
    letters = name.casefold()
    if not letters.isascii():
        decomposed = unicodedata.normalize("NFKD", letters)
        letters = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return " ".join(re.findall(r"\w+", letters.translate(_PLAIN))) or name


def resembling(name: str, known: Collection[str], cutoff: float = 0.7) -> list[str]:
    """Up to three of the names that hold this one, or else that are spelled nearly like it."""
    folded = {fold(each): each for each in known}
    near = [each for each in folded if fold(name) in each][:3]
    near = near or difflib.get_close_matches(fold(name), folded, cutoff=cutoff)
    return [folded[each] for each in near]
