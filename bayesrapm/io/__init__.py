"""Reading, checking, writing and downloading tables."""
