"""Selecting, explaining and saving results."""
