"""Timings of eesp beside its peers. Run ``make benchmark``."""
