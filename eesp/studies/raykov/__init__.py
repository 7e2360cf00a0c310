"""Reconstructions of the experiments of Raykov and Little. Every design here is ours."""
