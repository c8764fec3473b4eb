"""Each player's rating through the latest season, as it stood on some of its mornings."""

from typing import Any

import numpy as np

from bayesrapm.analysis.history import daily_ratings, dated_games
from bayesrapm.data.fading import day_numbers
from bayesrapm.errors import InputError
from bayesrapm.results.result import Result

# How many mornings to show, by the most coefficients that a season may have. Each takes time as the
# cube of that number: a twentieth of a second for the NBA, and many seconds for a college season.
MORNINGS = {700: 26, 1500: 9}


def paths(result: Result, ci_prob: float, digits: int) -> dict[str, Any]:
    """`mean` and `reach`, half the interval, are by player in the roster's order and then by day.

    They are in units of the last of `digits` decimals. With no paths, `missing` says why.
    """
    number = result.number(None)
    counts = [count for most, count in MORNINGS.items() if len(result.indexes[number]) <= most]
    if not counts:
        return {"missing": "With so many players it is slow to work out: br.history gives it."}
    try:
        played = np.unique(day_numbers(dated_games(result, number)["date"]))
        played = np.append(played, played[-1] + 1)
        days = played[np.unique(np.linspace(0, len(played) - 1, counts[0]).astype(int))]
        ids = result.rosters[result.years[number]].index
        mornings = [
            each["rating"].interval(ci_prob) for each in daily_ratings(result, number, ids, days)
        ]
    except InputError as error:
        return {"missing": str(error)}
    mean, upper = (np.column_stack([each[key] for each in mornings]) for key in ("mean", "upper"))
    return {
        "dates": days.astype("datetime64[D]").astype(str).tolist(),
        "mean": np.rint(mean * 10**digits).astype(int).tolist(),
        "reach": np.rint((upper - mean) * 10**digits).astype(int).tolist(),
    }
