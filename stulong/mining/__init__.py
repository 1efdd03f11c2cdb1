"""Rules, exceptions and interactions: searching for them, and scoring those that the user names."""
