"""Adds up a density over many steps: by visiting each, or at a few weighted points."""
