"""Runs piglit natively, recorded and replayed."""
