"""Tables for a terminal."""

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
    return _joined(columns)


def table_text(table: pd.DataFrame) -> str:
    """Text on the left, and numbers on the right, with as many decimals as they deserve."""
    columns = []
    for name, column in table.items():
        spec = ".2f" if name.startswith("p_") else ",.0f" if name == "possessions" else ".1f"
        is_float, is_number = column.dtype.kind == "f", column.dtype.kind in "fi"
        cells = column.map(f"{{:z{spec}}}".format, "ignore") if is_float else column.astype("str")
        columns.append(_padded(name, cells.fillna("").tolist(), ">" if is_number else "<"))
    return _joined(columns)


def _joined(columns: list[list[str]]) -> str:
    return "\n".join("  ".join(row) for row in zip(*columns, strict=True))


def _padded(title: str, cells: list[str], align: str) -> list[str]:
    # A name must not be able to send the terminal a control sequence.
    cells = [title, *("".join(c if c.isprintable() else " " for c in cell) for cell in cells)]
    width = max(map(len, cells))
    return [f"{cell:{align}{width}}" for cell in cells]
