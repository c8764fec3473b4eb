"""Stints, players and the calendar."""
