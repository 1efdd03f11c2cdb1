"""Categories become counts."""
