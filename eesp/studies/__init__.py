"""The papers' experiments: designs, one runner, and a module for each study."""
