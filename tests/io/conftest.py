from tests.tables import league, players, possessions, rows, schedule, table

__all__ = ["league", "players", "possessions", "rows", "schedule", "table"]
