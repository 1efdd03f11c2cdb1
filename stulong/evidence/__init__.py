"""Counts become p, q and intervals."""
