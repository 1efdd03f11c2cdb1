"""The thresholds that every search, option and figure starts from. The first three are the paper's."""

from stulong.core.thresholds import MIN_DU, MIN_IM, MIN_SUPPORT

__all__ = ["ALPHA", "MIN_DU", "MIN_IM", "MIN_SUPPORT"]

ALPHA = 0.05
