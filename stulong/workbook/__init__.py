"""Running notebooks and publishing them as pages."""
