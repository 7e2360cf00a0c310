"""Bayesian Gaussian mixtures, sampled over partitions."""

from eesp.mixture.priors import NGGP, DirichletProcess, FiniteMixture
from eesp.scaffold.wishart import NormalInverseWishart

__all__ = ["NGGP", "DirichletProcess", "FiniteMixture", "NormalInverseWishart"]
