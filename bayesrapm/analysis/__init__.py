"""The questions that are asked of a result about players and stints."""
