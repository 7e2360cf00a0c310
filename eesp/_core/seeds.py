"""Random number generators that are seeded by name."""

import zlib

import numpy as np

PAPER_SEED = 20260916


def named_rng(*parts: object, seed: int = PAPER_SEED) -> np.random.Generator:
    """The generator for a name such as ``("E1data", "par", 0)``, by Orujov's recipe."""
    key = "|".join(str(part) for part in (*parts, seed))
    return np.random.default_rng(zlib.crc32(key.encode()) & 0x7FFFFFFF)
