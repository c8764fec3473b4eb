"""The exact engine: Gaussian beliefs, and the closed forms that give them."""
