"""Stints, and the games, teams and players of their league."""
