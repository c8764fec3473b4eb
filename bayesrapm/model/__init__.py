"""What a model is: named terms, a target and scales, laid out over stints as a state space."""
