"""Fits in words and tables."""
