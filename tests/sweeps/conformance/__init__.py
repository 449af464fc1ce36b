"""Runs piglit natively, recorded, replayed and interpreted."""
