"""Simulated leagues, whose true ratings are known."""
