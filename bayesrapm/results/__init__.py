"""A result, its formats as InferenceData, and its storage in files."""
