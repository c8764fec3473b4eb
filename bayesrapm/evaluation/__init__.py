"""Judging fits: coverage, LOO, the bootstrap and backtests."""
