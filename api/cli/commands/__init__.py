"""One file per command. Its docstring is its help, `add_options` declares its flags, and `run` returns its exit code.

All are imported to build `--help`, so each imports what is slow inside `run`.
"""
