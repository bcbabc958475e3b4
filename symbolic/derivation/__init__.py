"""What `densities` are written with: one step of a model, its Lamperti transform, and the series for any drift."""
