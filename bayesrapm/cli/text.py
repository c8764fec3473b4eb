"""The ratings table, for a terminal."""

import pandas as pd

_OPTIONAL = ("offense", "defense", "truth")


def ratings_text(table: pd.DataFrame) -> str:
    left = {"Player": table["name"], "Team": table["team"]}
    right = {
        "Poss": table["possessions"].map("{:,.0f}".format),
        "Rating": table["mean"].map("{:.2f}".format),
        "90% interval": [
            f"[{low:.2f}, {high:.2f}]" for low, high in table[["lower", "upper"]].to_numpy()
        ],
        "P(>0)": table["p_positive"].map("{:.2f}".format),
    } | {name.title(): table[name].map("{:.2f}".format) for name in _OPTIONAL if name in table}
    columns = [
        _padded("#", [str(rank + 1) for rank in range(len(table))], ">"),
        *(_padded(title, list(cells), "<") for title, cells in left.items() if any(cells)),
        *(_padded(title, list(cells), ">") for title, cells in right.items()),
    ]
    return "\n".join("  ".join(row) for row in zip(*columns, strict=True))


def _padded(title: str, cells: list[str], align: str) -> list[str]:
    # A name must not be able to send the terminal a control sequence.
    cells = [title, *("".join(c if c.isprintable() else " " for c in cell) for cell in cells)]
    width = max(map(len, cells))
    return [f"{cell:{align}{width}}" for cell in cells]
