"""Certified least-squares partitions."""
