"""The one pipeline: from a table and the options to findings and their report."""
