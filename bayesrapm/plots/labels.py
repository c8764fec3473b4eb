"""Names as matplotlib can draw them."""

from collections.abc import Hashable
from functools import cache
from typing import TYPE_CHECKING

import matplotlib as mpl
import pandas as pd
import xarray as xr
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from bayesrapm.data.players import distinct_names
from bayesrapm.model.roster import season_labels
from bayesrapm.results.result import Result

if TYPE_CHECKING:
    from arviz_base.labels import MapLabeller

LONGEST = 32
# Fonts that Linux, macOS and Windows have for the scripts that matplotlib's own font lacks.
_FALLBACKS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")


def labeller(idata: xr.DataTree) -> "MapLabeller":
    """Make ArviZ's plots show players' names in place of their ids.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.

    Returns
    -------
    MapLabeller
        Pass it as the `labeller` of an ArviZ plot, such as `az.plot_forest`.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM().fit(stints, draws=0)
    >>> best = br.ratings(idata).iloc[0]
    >>> br.plots.labeller(idata).dim_coord_to_str("player", best.name, 0) == best["name"]
    True
    """
    from arviz_base.labels import MapLabeller

    result = Result(idata)
    # ArviZ draws in the default font, with no fallbacks.
    names = player_labels(result.players, result.stints.player_ids, mpl.rcParams["font.family"])
    rosters = {
        label: roster.index
        for label, roster in zip(result.labels, result.rosters.values(), strict=True)
    }
    named = {label: pd.Index(names[ids]) for label, ids in rosters.items()}
    seasons: dict[Hashable, Hashable] = dict(
        zip(season_labels(rosters), season_labels(named), strict=True)
    )
    return MapLabeller(coord_map={"player": names.to_dict(), "player_season": seasons})


def player_labels(
    players: pd.DataFrame, ids: pd.Index, families: list[str] | None = None
) -> pd.Series:
    """By id, a label that no other player has: the name, or the id if no font can draw that."""
    letters = _letters(*families or fonts())
    names = players.reindex(columns=["name"])["name"].fillna("").astype(str)
    drawable = [_shorten(name) if letters.issuperset(name) else "" for name in names]
    labels = distinct_names(pd.DataFrame({"name": drawable}, players.index, dtype=str), ids)
    return pd.Series([_escape(label, letters) for label in labels], ids)


def literal(text: str) -> str:
    """Other text of the user's, such as a season or a model's name, made safe to draw."""
    return _escape(text, _letters(*fonts()))


def fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return [*mpl.rcParams["font.family"], *(name for name in _FALLBACKS if name in installed)]


@cache
def _letters(*families: str) -> frozenset[str]:
    files = [findfont(FontProperties(family=[family])) for family in families]
    return frozenset(chr(code) for file in files for code in get_font(file).get_charmap())


def _escape(text: str, letters: frozenset[str]) -> str:
    """A pair of dollar signs would start mathematics, and a missing glyph would warn."""
    drawable = (each if each in letters else ascii(each)[1:-1] for each in text)
    return "".join(drawable).replace("$", r"\$")


def _shorten(name: str) -> str:
    return name if len(name) <= LONGEST else name[: LONGEST - 1] + "…"
