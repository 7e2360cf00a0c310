"""The default fit: one penalised likelihood, its EM, its starts and the choice of model."""
