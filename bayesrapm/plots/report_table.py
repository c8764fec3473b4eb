"""The report's table of players."""

from dataclasses import dataclass

import pandas as pd

from bayesrapm.results.names import distinct_names


@dataclass(frozen=True)
class Column:
    """Each cell has a text, and a value to sort by. `first` is the order of the first click."""

    heading: str
    kind: str
    first: str
    texts: list[str]
    values: list[str]


def player_columns(table: pd.DataFrame) -> list[Column]:
    """The columns that `ratings`, perhaps joined to `ranks`, has something to put in."""

    def words(heading: str, kind: str, texts: list[str]) -> Column:
        return Column(heading, kind, "ascending", texts, texts)

    def numbers(heading: str, form: str, *names: str, first: str = "descending") -> Column:
        rows = table[list(names)].to_numpy(float)
        known = table[names[0]].notna().tolist()
        cells = [
            (form.format(*row).replace("-", "−"), f"{row[0]:.6g}") if present else ("", "")
            for row, present in zip(rows, known, strict=True)
        ]
        texts, values = map(list, zip(*cells, strict=True))
        return Column(heading, "number", first, texts, values)

    signed = "{:+z.2f}"
    columns = [
        words("Player", "name", distinct_names(table, table.index)),
        numbers("Rating", signed, "mean"),
        numbers("Interval", "{:+z.1f} to {:+z.1f}", "lower", "upper"),
        numbers("Above zero", "{:.0%}", "p_positive"),
    ]
    if "offense" in table:
        columns += [numbers("Offense", signed, "offense"), numbers("Defense", signed, "defense")]
    if "rank_median" in table:
        columns += [
            numbers("Rank", "{:.0f}", "rank_median", first="ascending"),
            numbers(
                "Rank interval", "{:.0f}–{:.0f}", "rank_lower", "rank_upper", first="ascending"
            ),
        ]
    columns.append(numbers("Possessions", "{:,.0f}", "possessions"))
    if table["team"].ne("").any():
        columns.append(words("Team", "team", table["team"].tolist()))
    return columns
