"""The constants that change a finding and are no option. The paper's own are in core/thresholds.py."""

# People and designs

LEAST_PEOPLE = 5  # a figure about fewer would come close to showing their rows
LEAST_DEGREES = 4  # clusters less strata, below which no test can be trusted
TEACHING_ROWS = 30  # a smaller table with no design is an example to work by hand, and keeps every category
LEAST_REPEATS = 1.05  # the mean size of a row's key, from which the tests must allow for it
FEW_ROWS, FEW_PEOPLE = 100, 200  # weighted rows, or repeated people, whose number caps the degrees of freedom

# The role of a column

LEAST_KEYS = 20  # with fewer values, content alone cannot show that a column is a key
TRAIT_GAP = 0.1  # a trait differs within a key by less than this share of its difference between neighbouring keys
SURE_SIGNS = 3  # that a column is a key, on which it is taken as one unasked
ALIKE_P = 1e-3  # the chance of finding that independent rows are alike in any column
LEAST_DESIGN_EFFECT = 1.2  # the inflation of a variance from which rows count as alike
PANEL_SHARE = 0.8  # in a panel, more than this share of the rows have a key that repeats
BALANCED_SHARE = 0.6  # groups are equal if this share of them have one size
RESCALED_GAP = 0.005  # a weight whose mean is this near to 1 was rescaled
EVIDENCE_ROWS, EVIDENCE_PAIRS = 50_000, 500  # the random rows, and the pairs of them, that evidence is taken from
BODY_SPREAD = 0.45  # body weights seldom have a larger coefficient of variation, and sampling weights often do
FEW_WEIGHTS = 40  # weights with no more values than this are those of strata or countries
HEAVIEST_BODY = 10_000  # a mean that no body has, even in grams at birth
PEAKED = 0.4  # a measurement's middle half spans less of its range than this; that of codes spans about 0.5
KNOWN_NAMES = 0.3  # the share of a column's values with a common given name that shows them to be people
CONTACTS = 0.25  # the share of its values that are addresses or phone numbers and show the same
LEAST_NAMES = 8  # fewer capitalised phrases are the answers to a question
MOST_REPEATING = 0.02  # the share of padded baskets that may hold an item twice
DISTINCT_IF_NAMED, DISTINCT_IF_NOT = 0.8, 0.95  # the share of a long table's rows that must differ

# Preparing

BY_CHANCE = 1e-5  # a group in which nobody ticked was not asked, if chance would give that less often
LEFT_RATIO = 3  # those who ticked nothing had left, if they answered nothing more this many times as often as others
DIP_ERRORS = 3  # standard errors by which fewer ticked one box than none or two, where the none are skips
MOST_EXAMINED = 3000  # the commonest cells, which show whether a column holds lists
LEAST_LISTS = 0.05  # the share of its cells that must have two options or more
COMMENT_WORDS = 4  # text is comments if a quarter of it is written once, with this many words on average
LEAST_COMMON = 0.25  # many values are free text if the common ones hold less than this share of the rows
MOST_DECLARED = 30  # a categorical with no more values than this is never cut into intervals
SAME_INTERVAL = 0.85  # two dates restate each other if this share of the rows is in the same interval of both
TWIN_ROWS = 5  # for each value, below which two columns may match one to one by chance
LEAST_INTERVAL_SHARE = 0.02  # of an interval that entropy or clustering splits off
MOST_CLASSES = 100  # entropy takes the rarer values of a target as one
MOST_MOVED = 0.01  # the share of the weight that rounding may move across a cut
MOST_AT_AN_END = 9  # codes such as 999 at one end of a measurement
LEARNING_SHARE = 0.3  # of the rows, for cut points that are learnt from the outcome
RANGE_BINS = 8  # the intervals that ranges are made of, unless a choice gives their number
FINE_BINS = 10  # for a measurement; the intervals that mining uses would leave much of its effect

# The outcome, its time, and later columns

MOST_EVENT_KINDS = 4  # values of a status column whose name does not say that it is one
SURELY_SHORTER = 3.0  # standard errors by which the times to events must be the shorter, where the names are no help
PILED_AT_THE_END = 0.5  # the share of those with no event who have the longest time, when a study ends on one day
MOST_AT_ZERO = 0.1  # the share of follow-up times that are 0. The time of a visit has more.
TIMES_LOOKED_AT = 20_000  # rows
GIVES_EVENT = 0.75  # the share of an event's entropy that a column removes, at which it all but gives the outcome
GIVES_NUMBER = 0.98  # the correlation at which it all but gives a number
HORIZON_QUANTILE = 0.75  # of the follow-up times, which is rounded down to give the default horizon
LEAST_TIMED = 0.5  # the share of those with the event, and of those without, who must have a time
COMMON_SHARE = 0.05  # of the rows, for a level to be the reference merely because it comes first

# The searches by counts

MANY_VALUES = 256  # in a column with more, only the values that a search can use are encoded
ALWAYS_TESTED = 10_000  # cells, however few the rows
MOST_CELLS, CELLS_PER_ROW = 2_000_000, 10  # a larger table is too sparse to test, and slow to fit
UNSETTLED = 2.0  # standard errors that a cell may still have to go
LEAST_FITTED = 0.5  # in each collapsed cell, or the split cannot be tested
REVERSAL_LEVEL = 0.1  # the share of alpha at which each side of a searched split must show its direction
MOST_FITTED_RULES = 50  # in a frame; the others' odds ratios come from the residuals
MOST_FITTED_INTERACTIONS = 500  # the strongest by their counts; the others are not tested
MOST_LOG_ODDS = 20  # past it, the adjusters part the rows so cleanly that a fit gives no estimate
PREDICTABLE = 0.95  # the λ at which two attributes all but fix the third
MANY_LEVELS = 5  # an attribute with so many, in no order, reads best as the subgroup
LEAST_TESTED = 30  # rows on each side; with fewer, the normal approximation is not to be trusted
LEAST_DIVIDED = 4  # clusters in a typical stratum, below which `hold_out` keeps strata whole
MOST_HELD = 10_000  # findings of each kind, unless all are asked for. The others are counted.
MIN_GAIN = 0.05  # by which a longer finding must be stronger than every shorter one
MOST_CHECKED, CHECKED_ROWS = 40, 200_000  # rules that are checked beside the leading ones, and their rows in all
MOST_BY_GROUP = 6  # links that are compared across the groups

# The model

MOST_CURVE_TERMS = 8  # for one measurement, on a long table
EVENTS_PER_TERM = 5  # with fewer events, or rows, curves are made simpler
CROWDED = 20  # terms, past which a fit is corrected for bias, if they are also over twice the root of its events
LEAST_UNCOPIED = 0.001  # an adjuster that leaves less of a column's variance is a copy of it
MOST_EXPLAINED = 10  # exposures, which the page lists
MOST_SEARCHED = 3  # leading risk factors, which stand in for an exposure where none is named

# The search for modifiers

CUT_LEEWAY = 0.02  # how far a cut may move from its quantile to reach a round number
MOST_LEVELS_TRIED = 50  # the commonest levels of a column are tried, and the rest count as one
MOST_ROUNDS = 8  # in which the fits take in terms
MOST_TIMES = 2000  # of events, beyond which neighbouring ones are tied
MOST_NEW_TERMS, MOST_NEW_PRODUCTS = 30, 6  # in one round
MOST_FACTORS = 150  # the terms whose products are screened
STEP_COST = 8.0  # the z² that the best of a column's many steps gains by chance
HARMLESS = 0.1  # times the root of the events: what both fits miss with a smaller z² barely moves a test
FADES = 2.0  # the z² below which the ridge takes a term to 0
LEAST_PENALTY = 1e-3  # for rows of average weight: it only keeps an estimate finite
CUT_HANDICAP = 4.0  # the z² by which a cut must beat a trend, as there are many cuts
THRESHOLD_MARGIN = 7.0  # the z² by which it must do so to tell of a threshold
PROGNOSTIC_SHARE = 2 / 3  # of the chance of a false alarm: it goes to the columns that foretell the outcome
PROGNOSTIC_CHI2 = 7.0  # at which a column is as likely as not to foretell it
LEAST_LEFT = 0.1  # a column that leaves less of the variance of the exposure, or of the event, is a copy of it
LEAST_INFORMATION = 0.1  # on the effect. An event in a trial of equal arms gives up to 0.25.
MOST_IN_FULL, IN_FULL_BELOW = 5, 0.1  # the first column gets a fit of its own, and so many with a p below this
SLIGHT_CHANGE, REAL_CHANGE = 0.5, 3.0  # the scales of the shrinking prior, in standard errors
EVENTS_FOR_KNOTS = (50, 500, 5000)  # a curve is a straight line below the first, and gains a knot at each
MOST_HEADLINES = 5  # and as many leading exceptions
MOST_LEVELS_SEARCHED = 3  # of a risk factor that was not named: its commonest are searched

# What holds by construction

LOOKED_AT = 5000  # records, which are enough to see how columns are related
RESTATING_SHARE = 0.6  # of one column's entropy that the other's values remove
RESTATING_CORRELATION = 0.8  # of normal scores
FORMULA_CORRELATION = 0.95  # partial, given the other columns, as they are or as logarithms
TIED_CORRELATION = 0.85  # the same for a link not to lead, as a score may have a part that the table lacks
RULED_OUT = 0.05  # the share of rows that independence would put in combinations that all but never occur
RULED_OUT_OF_A_LEVEL = 0.5  # the same share, of any one level's rows
SURELY_EMPTY = 10  # rows that independence must expect of such a combination
ROWS_PER_VALUE = 10  # at which a measurement's exact values are groups, as a state's tax rate is
MOSTLY_KNOWN = 0.9  # of a column's rows, in which another must be known to be a part of its formula
MOST_IN_FORMULA = 40  # other columns that are tried as its parts

# What explains a finding

MOST_FITTED = 3  # candidates for each estimate; the screen puts the likeliest first
LONG_TABLE = 50_000  # rows, from which the screen is sure enough of the first
EXPLAINING_ATTENUATION = 0.5  # the share of an estimate, on the log scale for a ratio, that an explanation removes
SURELY_MOVED = 3.5  # standard errors of that move, as many columns are screened
MAX_SE_INFLATION = 3  # past this, the column merely restates the exposure
LEAST_KNOWN = 0.5  # the share of an estimate's rows in which a candidate must be known

# What leads, and its wording

CONFIRMING_P = 0.003  # for the product of two splits, with the third attribute as the outcome
CONFIRMING_P_OF_MEAN = 0.02  # the same where that is a scale: its mean tells less than its best cut
LARGE_CHANGE = 2.0  # a log ratio of odds ratios, past which size adds nothing to the rank
AMPLE_Z = 8  # a long table is confirmed on as many rows as would give this, and on 20,000 at least
LEAST_GROUPS = 15  # exact values of a measurement, for them to be tried as clusters
CLEAR_Z = 2.3  # the standard errors that a finding must keep with such clusters, and a link between its two levels
LEAST_REPEATING = 2  # the design effect from which such groups count
REPLICATE_CORRELATION = 0.15  # within groups, of what rows add to an interaction, at which they repeat each other
MOST_REPLICATED = 2  # interactions that rest on such rows, after which no other leads
MOST_IN_GROUPING = 15  # other columns on which such rows may agree
LEAST_SHARING_A_CODE = 3  # columns that must have a label such as DK for it to be a non-answer
COMPARED_PARTS = 5  # a link compares runs of a scale's levels that hold about a fifth of the rows
MOST_CONFIRMED, CONFIRMED_ROWS = 40, 3_000_000  # interactions that are put to the model, and their rows in all
ECHO_SIMILARITY = 0.3  # normalised mutual information of each attribute with its counterpart in an earlier finding
ECHO_OF_PAIR = 0.5  # the same for a finding of two attributes, which matches another more easily
MOST_CONSIDERED = 300  # different sets of attributes, strongest first
MOST_LINKS = 8  # that lead
WEAK_SHARE = 0.25  # the share of a link's size elsewhere, below which it is weak or absent
SMALL_CHANGE = 1.5  # a ratio of ratios
POOLING = 1.15  # how far the ratio of the crude odds ratios may be from that of the stratified ones
