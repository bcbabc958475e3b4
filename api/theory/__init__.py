"""The two papers' asymptotics for a model, with labels."""
