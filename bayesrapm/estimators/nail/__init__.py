"""NAIL: the filter with another carry. Between seasons it keeps only means and variances."""
