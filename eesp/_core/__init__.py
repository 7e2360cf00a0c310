"""What the methods share: compiling, seeds, validation, least squares and exact searches."""
