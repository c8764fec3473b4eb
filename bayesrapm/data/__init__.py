"""Stint and player tables: reading, checking, writing, downloading and simulating them."""
