"""What is expected of games, seasons and teams, from a fit and the players who can play."""
