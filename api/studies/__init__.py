"""Simulated paths, and fits of many series or windows."""
