"""The project's tools in Python. `scripts/launcher` maps each command's name to its module."""
