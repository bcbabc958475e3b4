"""Reads series from files: a format holds a grid of cells, the grid a table, and the table the series."""
