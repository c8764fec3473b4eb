"""The exact engine: closed forms, with arrays in and arrays out."""
