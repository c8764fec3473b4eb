"""The parts of the report: what it knows of players, pairs and teams, and its templates."""
