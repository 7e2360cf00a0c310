"""Exact k-means: the estimator, and the searches over all partitions."""
