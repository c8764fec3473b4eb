"""Stint and player tables: reading, checking, writing, downloading and simulating them."""

from bayesrapm.data.combine import concat
from bayesrapm.data.write import write_stints, write_table

__all__ = ["concat", "write_stints", "write_table"]
