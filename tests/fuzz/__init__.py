"""Fuzzing: `make fuzz` runs __main__.py."""
