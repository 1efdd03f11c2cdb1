"""What belongs to the STULONG study and to the paper, and the other data that the notebooks use.

docs/workbook.md describes the public names.
"""

lazy from . import nhefs as nhefs
lazy from . import simulation as simulation
lazy from .entry import men_of as men_of
lazy from .fingerprint import source_of as source_of
lazy from .follow_up import has_follow_up as has_follow_up
lazy from .paper import TITLES as TITLES
lazy from .paper import as_printed as as_printed
lazy from .paper import misprints as misprints
lazy from .paper import recovered_exceptions as recovered_exceptions
lazy from .paper import recovered_rules as recovered_rules
lazy from .reproduction import class_counts as class_counts
lazy from .reproduction import code_counts as code_counts
lazy from .reproduction import comparison as comparison
lazy from .reproduction import disagreements as disagreements
lazy from .reproduction import in_open_search as in_open_search
lazy from .reproduction import paper_exceptions as paper_exceptions
lazy from .reproduction import paper_rules as paper_rules
lazy from .reproduction import table_7_evidence as table_7_evidence
lazy from .textbook import load_berkeley as load_berkeley
lazy from .textbook import load_chat_survey as load_chat_survey
lazy from .textbook import load_nhanes as load_nhanes
lazy from .textbook import load_titanic as load_titanic

__all__ = [name for name in dir() if not name.startswith("_")]
