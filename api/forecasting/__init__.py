"""What a fit says of the future."""
