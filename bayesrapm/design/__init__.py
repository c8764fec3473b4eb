"""Stints and settings as rows, statistics and priors, which both engines read."""
