"""The options of reading are those of the pipeline."""

from stulong.options import Options

Settings = Options
