"""Results as text, HTML, LaTeX, plain values and files."""
