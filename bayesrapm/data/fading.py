"""Sums over earlier days, in which older days count for less."""

import numpy as np
import pandas as pd

# Keys and days are sorted together as one number. No two days are this far apart.
DAYS = 2**20


def day_numbers(dates: pd.Series | pd.Index | np.ndarray) -> np.ndarray:
    """Days since 1970."""
    return np.asarray(dates).astype("datetime64[D]").astype(np.int64)


def last_before(moments: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The position of the last of the sorted `moments` before each one asked, or -1."""
    # Searching in order stays in cache, and is several times faster.
    order = np.argsort(asked)
    last = np.empty(len(asked), np.intp)
    last[order] = np.searchsorted(moments, asked[order]) - 1
    return last


class FadedSums:
    """Each key's running sums of rows of `values`, which halve every `half_life` days."""

    def __init__(
        self, key: np.ndarray, day: np.ndarray, values: np.ndarray, half_life: float = np.inf
    ) -> None:
        moments = key.astype(np.int64) * DAYS + day
        order = np.argsort(moments, kind="stable")
        self.moments, self.key = moments[order], key[order]
        self.half_life = half_life
        # Later rows are scaled up, in place of fading the earlier ones. The origin is far ahead of
        # each key's first day, so that the scale starts tiny and does not overflow.
        self.origin = day[order][np.searchsorted(self.key, self.key)] + 800 * min(half_life, 20)
        grown = values[order] * np.exp2((day[order] - self.origin) / half_life)[:, None]
        self.sums = np.ascontiguousarray(grown, float)
        for own in np.split(self.sums, np.flatnonzero(np.diff(self.key)) + 1):
            np.cumsum(own, axis=0, out=own)

    def before(self, key: np.ndarray, day: np.ndarray) -> np.ndarray:
        """For each key and day, the sums as they stood that morning. A key of -1 has none."""
        if not len(self.key):
            return np.zeros((len(key), self.sums.shape[1]))
        last = last_before(self.moments, key.astype(np.int64) * DAYS + day)
        seen = (last >= 0) & (self.key[last] == key)
        fade = np.exp2(np.where(seen, (self.origin[last] - day) / self.half_life, -np.inf))
        return self.sums[last] * fade[:, None]
