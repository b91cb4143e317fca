"""Every number that shapes an estimator's defaults, but for the table in `ensemble/recipes.py`.

None depends on the clock, so a seed fixes the result.
"""

# Reading text. With more labels than this, of which such a share look like numbers or dates, the
# other cells are mistakes and not levels.
FEW_LABELS, MOSTLY = 10, 0.8

# Folds.
N_FOLDS = 5
FEW_ROWS = 500  # with fewer, each row counts: twice as many folds, and fewer components
FEWEST_ROWS = 8  # with fewer, none is held out
MOST_HELD_OUT = 10_000  # rows of one fold that are predicted
MOST_CELLS = 10**7  # of one member's inputs; beyond that, each trains on its own sample of the rows
BY_CHANCE = 0.1  # expected repeats of a row, below which an actual one is a copy
CONTINUOUS = 50  # distinct values of a column

# Numbers. No gap between neighbouring values counts for more than LONGEST_GAP times the sum of the
# shortest USUAL_GAPS of them.
LONGEST_GAP, USUAL_GAPS = 3.0, 0.8
LEAP = 100.0  # a gap that is this many times all the shorter ones together is not usual
N_KNOTS = 24
LINEAR_UP_TO = 4.0  # standard deviations, beyond which a tail is drawn in
MOST_WAVED = 48  # of the numbers, which get sines
REACH = 3.0  # beyond the training range by this many times its width, an input stops counting

# Levels.
MOST_FLAGS = 32  # for one column
ROWS_PER_LEVEL = 3  # on average, for a column of numbers to have levels too
SIGNIFICANT = 2.0  # standard errors by which levels must differ to have effects
N_SWEEPS = 3  # of backfitting
N_INNER_FOLDS = 10  # of cross-fitting
MOST_EFFECTS = 8  # for one column: one for each target or class
RIDGE = 3e-3  # added to the variances before whitening

# Mixtures. Scales are in standard deviations of the target.
MIN_SCALE = 1e-3
ROWS_PER_DIGIT = 3  # a fit may be close by chance: the noise is at least 10^-((n - 2) / this)
MAX_SCALE = 20.0  # unless the target's range is more
MAX_LOG_SCALE = 1.25  # for log y: a lognormal's mean grows as exp(scale^2 / 2)
MAX_COUNT_SCALE = 4.0  # the root of a count's dispersion
# On a logarithmic scale, no centre is above HEADROOM times the largest target, nor is the reach of
# a component that weighs less than LIGHT. That limit rises by RISE for each unit of a row's doubt.
HEADROOM, LIGHT, RISE = 10.0, 1e-3, 2.0
TIE_RADIUS = 0.01  # a value that many rows share is learnt as an interval
LEAST_TIES, LEAST_TIED_SHARE = 20, 0.05
MOST_FULL_TARGETS = 8  # with more, the covariance is diagonal
N_COMPONENTS, N_COMPONENTS_OF_FEW = 6, 4
CLUSTERED_ROWS = 2000  # for the components' first places, and for the summary's scores
TAIL_WIDTH = 0.3  # of a component for far targets, in their distance from the others
N_SECANTS = 6  # at most, to make the means add up
RIPPLE = 0.005  # an ensemble's least mode: its mass, times the cube of the dip beside it
# A mixture is full on a row where it has more than FULL_AT peaks for each component. If it is so on
# half of them, and the rows can pay for the outputs, the components multiply by GROWTH.
FULL_AT, ROWS_PER_OUTPUT, GROWTH = 0.85, 5, 3

# Families. Whole numbers are discrete if half of the rows lie within MOST_STEPS.
MOST_STEPS = 25
LEAST_ON_BOUND = 5  # rows on the last value, for it to be a bound; and times those on the next
LEAST_BEYOND = 4  # rows that a few values' counts foretell past the last, for it to be a bound
NEAR_ZERO = 2.0  # standard deviations, within which zero bounds a positive target
DECADES = 30.0  # the 99th percentile over the 1st, from which a logarithmic scale is tried
AUDITION_EFFORT, MOST_GAIN = 0.5, 20.0  # the second in nats, of one row

# The schedule. At first a member sees effort * max(LEAST_ROWS_SEEN, ROWS_SEEN * sqrt(n)) rows.
LEAST_ROWS_SEEN, ROWS_SEEN = 40_000, 2000
USUAL_WEIGHTS = 10_000  # a larger member sees fewer, by the root of the ratio
STAGES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)  # of the training, at which it may stop
ROWS_TO_JUDGE = 400  # held out, before a recipe is dropped or shortened
STILL_IMPROVING = 1 / 2  # the best stage, from which a recipe is tried for longer
LONGER = 3  # by this factor
MOST_LONGER, MOST_ROWS_SEEN = 9, 7e6  # in all; both shrink at a low effort
# In nats for each row: the pool's gain for which the longer run is kept, and that for which it is
# tried longer still; and the loss for which recipes are dropped.
WORTHWHILE, PROMISING, DISPENSABLE = 0.003, 0.015, 0.003
MOST_EVIDENCE_WORK = 1e8  # rows times weights squared; less at a low effort

# Stacking.
WIDENING_STEP = 0.1  # of a log scale, or of a softmax's log temperature
WIDENING_PRIOR = 0.5  # its standard deviation, for when there are few rows
SPLITS, WIDE_SHARE = (0, 6, 12, 18), 0.2  # further steps, for this share of the members
OPTIMISM = 4.0  # nats in all, by which choosing a stage flatters a recipe
N_SHARES = 12  # in which the weight is dealt out
MOST_SCORED = 8000  # rows

# Rows in order. They are held out in blocks if neighbours' errors, and some input, correlate so.
SHARED_ERROR, SHARED_INPUT, LAGS_PER_BLOCK = 0.15, 0.5, 10
FEWEST_ORDERED, MOST_SURVEYED = 50, 5000  # rows

# Stand-ins, which answer for rows with a gap or a level that training had fewer of than this.
ROWS_TO_LEARN = 15
MOST_HIDDEN = 0.4  # a row's columns are hidden at this rate, times the square of a uniform draw
STAND_IN_FOLDS, STAND_IN_LENGTH = 0.4, 2  # their share of the folds; their length, in first tries
LATE_EVENTS = 0.25  # the share of events that gives the hazard at the end of a study

# Doubt.
LAGS = (1 / 32, 1 / 8, 1 / 2)  # of a column's range
TREND_DOUBT = 0.8  # the spread, for each unit by which the trend would move the answer
TIME_DOUBT = 0.7  # the share of a change over time that the other columns may fail to explain
MOVING_TOGETHER = 0.7  # a correlation between columns
MOST_GAUGED, MOST_MOVED = 3000, 600  # rows; the second at each end, over all the columns
MOST_AXES, MOST_CLUSTERS, ROWS_PER_CLUSTER, N_QUANTILES = 32, 32, 5, 201
