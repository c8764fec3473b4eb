"""What a model is: named terms, an observation of the stints, and scales."""
