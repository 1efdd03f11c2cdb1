"""The thresholds that every search, option and figure starts from. The first three are the paper's."""

MIN_SUPPORT = 0.01
MIN_IM = 0.30
MIN_DU = 0.05
ALPHA = 0.05
