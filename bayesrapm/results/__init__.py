"""InferenceData: writing it, reading it, and the questions asked of it."""
