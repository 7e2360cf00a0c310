"""Exact k-means: on a graph that says which clusters are allowed, and without one."""
