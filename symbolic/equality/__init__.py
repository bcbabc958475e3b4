"""Decides whether an identity holds, for the workbench and the register."""
