"""Reads what users pass: parameters, the ends of steps, seeds and numbers."""
