"""Progress bars for long work."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, doing: str, show: bool = True, **options: Any) -> tqdm:
    """A bar on stderr that appears only once the work has taken two seconds."""
    return tqdm(items, doing, delay=2, mininterval=0.5, leave=False, disable=not show, **options)
