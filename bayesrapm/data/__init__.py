"""Stint and player tables: reading, checking, downloading and simulating them."""

from bayesrapm.data.combine import concat

__all__ = ["concat"]
