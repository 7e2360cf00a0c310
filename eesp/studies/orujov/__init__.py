"""The studies of Orujov's sections 5 and 6."""
