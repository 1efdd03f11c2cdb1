"""Strong association rules and their exceptions, after Gonçalves and Plastino (2004).

The public names load on first use, so that `stulong --help` needs no scientific library.
"""

lazy from . import core as core
lazy from . import defaults as defaults
lazy from . import study as study
lazy from .analysis.highlights import by_evidence as by_evidence
lazy from .analysis.highlights import highlights as highlights
lazy from .analysis.pipeline import Analysis as Analysis
lazy from .analysis.pipeline import analyse as analyse
lazy from .analysis.wording import explain as explain
lazy from .counting.encoding import one_hot as one_hot
lazy from .design import Design as Design
lazy from .errors import DoubtError as DoubtError
lazy from .errors import InputError as InputError
lazy from .explorer.widget import explore as explore
lazy from .mining.adjustment import adjust as adjust
lazy from .mining.exceptions import find_confidence_exceptions as find_confidence_exceptions
lazy from .mining.exceptions import find_exceptions as find_exceptions
lazy from .mining.frames import add_intervals as add_intervals
lazy from .mining.interactions import find_interactions as find_interactions
lazy from .mining.quantitative import find_quantitative_rules as find_quantitative_rules
lazy from .mining.ranges import find_range_rules as find_range_rules
lazy from .mining.ranges import with_ranges as with_ranges
lazy from .mining.redundancy import one_direction as one_direction
lazy from .mining.redundancy import prune as prune
lazy from .mining.rules import find_rules as find_rules
lazy from .mining.scoring import compare_groups as compare_groups
lazy from .mining.scoring import confirm as confirm
lazy from .mining.scoring import hold_out as hold_out
lazy from .mining.scoring import score_exceptions as score_exceptions
lazy from .mining.scoring import score_interactions as score_interactions
lazy from .mining.scoring import score_rules as score_rules
lazy from .options import Options as Options
lazy from .preparing.binning import Bins as Bins
lazy from .preparing.binning import fit_bins as fit_bins
lazy from .preparing.preparation import Preparation as Preparation
lazy from .preparing.preparation import plan_preparation as plan_preparation
lazy from .preparing.preparation import prepare as prepare
lazy from .reading.arff import write_arff as write_arff
lazy from .reading.table import read_file as read_file
lazy from .reading.table import read_table as read_table
lazy from .report import figures as figures
lazy from .report.storing import read_results as read_results
lazy from .report.storing import write_results as write_results
lazy from .report.tables import present as present
lazy from .report.tables import to_latex as to_latex
lazy from .study.entry import load_entry as load_entry
lazy from .study.follow_up import load_follow_up as load_follow_up
lazy from .study.nhefs import load_nhefs as load_nhefs
lazy from .workbook.notebook import Page as Page

__version__ = "0.3.0"
__all__ = [name for name in dir() if not name.startswith("_")]
