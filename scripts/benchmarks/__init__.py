"""The parts of benchmark.py. A section is a module whose `tables()` yields what it measured."""
