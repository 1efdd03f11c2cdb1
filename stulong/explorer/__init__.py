"""The explorer, a widget for JupyterLab."""
