"""Modules generated for the papers' models by scripts/regenerate.py. Never edit them."""
