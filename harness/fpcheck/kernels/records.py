"""The memory layouts and constants that Python shares with the compiled kernels."""

from typing import Any

import numpy as np

# Each compiled function, with its number of (64-bit integer) arguments. They are compiled in these
# parts, so that a first run waits only for those that it needs.
PARTS = {
    "inputs": {"fill_consecutive": 3, "draw_strata": 6, "draw_partners": 6, "widen_results": 5},
    "points": {"estimate_inputs": 4, "judge_points": 6, "judge_cases": 4},
    "consecutive": {"judge_consecutive": 4},
    "pairs": {"judge_row": 5, "judge_pairs": 5},
    "doubles": {"estimate_doubles": 2, "judge_inputs64": 4},
}

# Inputs per call of the target: enough to hide Python's overhead, and still cached.
BATCH_SIZE = 1 << 17
TILE = 2048  # The most inputs that the judge holds at once. Its hot arrays fit a level-1 cache.
WAVE_TILE = 1024  # The longest tile of a periodic op.
DOUBLE_TILE = 1024  # The longest tile of float64 inputs.
# On a GPU, a group of threads takes a strip, and each warp of the group takes whole tiles.
STRIP_THREADS = 256  # The most in a group. Short strips have a warp for each TILE inputs.
WARP = 32
SHORTEST_TILE = 256  # A GPU has room to plan tiles down to this length.
TERMS = 22  # Coefficients of a piece's polynomial.
REGIONS = 1024
BUCKETS = 4608  # The most that `inputs.buckets` makes.
WORST = 10  # How many of the largest errors a summary lists.
EXAMPLES = 5  # How many inputs it lists for each class of fault.

# An estimate that may be further off than this many ULP is refined, which keeps every reported
# error within 1e-5 ULP.
MAX_SLACK = 2.0**-17
RESOLUTION = 1e6  # Errors are ranked and stored in millionths of an ULP.
MOST_MILLIONTHS = 2.0**51  # Only a smaller error, in those units, is added to a sum rightly.
# This stands for a remainder that is too small to matter in anything but its sign.
STICKY = 2.0**-400

# The upper edges of the histogram's bins, in ULP. The last bin has none.
HISTOGRAM_EDGES = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 8.0, 16.0, 256.0, 65536.0)

# What the judge found for one input, as flags.
FAULTS = ("accuracy", "nan", "overflow", "zero_sign", "flush", "crash")
ACCURACY, NAN, OVERFLOW, ZERO_SIGN, FLUSH, CRASH = (1 << i for i in range(len(FAULTS)))
FAULT_CLASSES = len(FAULTS)
ANY_FAULT = (1 << FAULT_CLASSES) - 1
MISROUNDED, FLUSHED, EXCUSED, INEXACT, UNMEASURED, UNDECIDED = (
    1 << FAULT_CLASSES + i for i in range(6)
)

# For the pairs of a tile: no argument is subnormal; one is, and the right result with a zero in its
# place is known; or the estimate of that result is too rough to round.
NOT_FLUSHABLE, FLUSHABLE, FLUSH_UNDECIDED = range(3)

# The ways to spare the classifier. Each constant is named for its module in `shortcuts`.
SHORTCUTS: tuple[str, ...] = (
    "none",
    "constant_run",
    "surely_passing",
    "surely_right",
    "many_failures",
)
NO_SHORTCUT, CONSTANT_RUN, SURELY_PASSING, SURELY_RIGHT, MANY_FAILURES = range(len(SHORTCUTS))
SHORTCUTS += ("scattered", "exact64")  # These have no counterpart on a GPU.
SCATTERED, EXACT64 = range(MANY_FAILURES + 1, len(SHORTCUTS))

# The kinds of piece.
POLYNOMIAL, SINUSOID, MODULATED, TANGENT, FORMULA, CONSTANT, LINEAR = range(7)

# A record that names an input holds a pattern for each argument. Those that an op lacks are 0.
# Regions, and the tiles that a kernel makes for itself, have only the first two.
MAX_ARGUMENTS, PAIR = 4, 2
X, Y, Z, W = range(MAX_ARGUMENTS)
PATTERNS = ("u8", MAX_ARGUMENTS)


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def _tile_arrays(kind: str, *names: str) -> dict[str, tuple[str, int]]:
    """Fields with an element for each input of a tile, and some padding after those.

    The padding keeps the arrays from sharing cache sets, and holds the shortcuts' specimens.
    """
    return dict.fromkeys(names, (kind, TILE + 80))


# A polynomial in t = (bits - centre) * inverse_radius, which goes from -1 to 1 over its piece.
CURVE = _record(
    coefficients=("f8", TERMS),
    terms="i8",
    centre="f8",
    inverse_radius="f8",
    bound="f8",  # On the absolute error, its evaluation in float64 included.
    fifth_order="f8",  # Bounds |fifth derivative in t| / 5!.
)

# An op over consecutive float32 inputs of one binade.
#   POLYNOMIAL  an anchor, (constant + linear x + quadratic x^2) / divisor, plus `curve`
#   SINUSOID    sin(phase)
#   MODULATED   curve sin(phase) + cosine_curve cos(phase)
#   TANGENT     tan(phase)
#   FORMULA     whatever the op's formula gives
PIECE = _record(
    first="u8",
    last="u8",
    kind="i8",
    formula="i8",  # Its place among the op's estimates.
    precision="i8",  # The working precision at which the op's expression proved stable here.
    trivial="i8",  # The anchor is a or b x, and the remainder is under 2^-47 of it.
    constant="f8",
    linear="f8",
    quadratic="f8",
    divisor="f8",
    curve=CURVE,
    cosine_curve=CURVE,
    # The phase of the input with significand m is shift + m (turn + turn_tail), in 2^-64 turns.
    shift="u8",
    turn="u8",
    turn_tail="f8",
)

# A curve for float64. Its first `long_terms` coefficients have two parts. The kernel takes
# LONG_STRIDE of those in a pass, and SHORT_STRIDE of the others.
DOUBLE_TERMS, LONG_TERMS, LONG_STRIDE, SHORT_STRIDE = 20, 12, 2, 4
DOUBLE_CURVE = _record(
    highs=("f8", DOUBLE_TERMS + LONG_STRIDE),
    lows=("f8", LONG_TERMS),
    terms="i8",
    long_terms="i8",
    bound="f8",
)

# An op over 2^width float64 inputs of one binade, divided by 2^scale. With m for an input's
# significand, t = (m - centre) * inverse_radius, and phase = shift + m * turn in turns:
#   CONSTANT, LINEAR              constant + slope m, and a remainder with the sign of `sticky`
#   POLYNOMIAL                    curve (t - root)^order, where the order is 0, 1 or -1
#   SINUSOID, MODULATED, TANGENT  as in a PIECE
DOUBLE_PIECE = _record(
    first="u8",
    **dict.fromkeys(("width", "kind", "scale", "order"), "i8"),
    halvings="i8",  # Not 0 only in the cache, for a cell that has no piece.
    **dict.fromkeys(("hidden_bit", "centre", "inverse_radius"), "f8"),
    **dict.fromkeys(("constant", "slope", "sticky", "root_high", "root_low"), "f8"),
    **dict.fromkeys(("shift", "turn", "turn_low", "turn_lowest"), "f8"),  # The turn is a sum.
    curve=DOUBLE_CURVE,
    cosine_curve=DOUBLE_CURVE,
)

# So many patterns from `first` on, of which a sample takes `count`.
STRATUM = _record(first="u8", size="i8", count="i8")

# Where the second arguments of some pairs lie. Each is first + (x & follows) + a random offset
# under `size`, with only the `kept` bits, and held from `lowest` to `highest`.
PATCH = _record(
    size="i8", **dict.fromkeys(("seed", "first", "follows", "kept", "lowest", "highest"), "u8")
)

# The exact value is within `bound` of anchor + remainder.
ESTIMATE = _record(anchor="f8", remainder="f8", bound="f8")

# The addresses of arrays of 64-bit numbers, for an op's compiled formula. It uses only some.
FORMULA_CALL = _record(
    **dict.fromkeys(("x_at", "y_at", "z_at", "w_at", "results_at"), "i8"),
    **dict.fromkeys(("anchors_at", "remainders_at", "bounds_at", "exponents_at"), "i8"),
    **dict.fromkeys(("im_anchors_at", "im_remainders_at", "im_bounds_at"), "i8"),
)

# An exact value among the result format's floats: within `slack` of units + offset + tail, in ULP.
# `units` is the rounded integer; it is NaN for NaN and infinite from the format's limit on.
# `offset` is short enough to add exactly, so a tiny `tail` still decides a tie.
OFFSET_BITS = 20
# What a formula may write, in the order of a FORMULA_CALL's arrays.
ESTIMATED = "anchor", "remainder", "bound", "exponent", "im_anchor", "im_remainder", "im_bound"
TRUTH_FIELDS = ("expected", "units", "offset", "tail", "ulp", "slack")
TRUTH = _record(**dict.fromkeys(TRUTH_FIELDS, "f8"))

# One input with the target's result, as a float32 pattern if its format is narrower.
# The judge fills in the last two fields. An outcome of CRASH beforehand says there is no result.
CASE = _record(
    input=PATTERNS,
    result="u8",
    imaginary="u8",  # The other part of a complex result.
    x="f8",
    got="f8",
    im_got="f8",
    flushable="i8",  # Whether an argument is subnormal.
    if_flushed="f8",  # The correctly rounded result with zeros in the place of those.
    error="f8",
    outcome="i8",
)

# A complex case has so many truths: of its two parts, and the same with its arguments flushed.
COMPLEX_TRUTHS = 4

# What the judge needs to know of the formats and the op.
FORMAT_PARAMS = _record(
    precision="i8",
    epsilon="f8",  # The ULP of 1.
    smallest_normal="f8",
    flush_limit="f8",  # Results below this may have been flushed. Integers never are.
    largest="f8",
    top_binade="f8",  # The largest power of two.
    half_limit="f8",  # Halved so that float64's fits.
    overflow_result="f8",
    positive_direction="f8",  # See `Format.rounding_direction`.
    negative_direction="f8",
    smallest_normal_input="f8",
    at_positive_zero="f8",
    at_negative_zero="f8",
    wide="i8",  # Whether inputs or results have more than 32 bits.
    scaled="i8",  # Whether results are float64, so that estimates have exponents.
    integers="i8",  # Whether inputs and results are integers.
    arity="i8",
    paired="i8",  # Whether the arity is above 1.
    column="i8",  # Which of two results is judged.
    complex="i8",  # Whether results are complex.
    by_norm="i8",  # Whether their tolerance is for the distance, and not for each part.
    listed_zero_signs="i8",  # See `Op.lists_zero_signs`.
)

# What is demanded of a span of inputs. A result passes if it meets any bound; an absent one is -1.
RULE = _record(
    first=PATTERNS,
    last=PATTERNS,
    judged="i8",
    reserved="i8",  # Whether tiles pass over these inputs, because each comes as a CASE.
    ulp="f8",
    ulp_growth="f8",
    steps="f8",
    steps_growth="f8",
    atol="f8",
    rtol="f8",
    flush_inputs="i8",  # Whether a subnormal argument may be taken for zero.
    flush_results="i8",  # Whether a subnormal result may be given as zero.
    signed_zeros="i8",
    exact="i8",  # Whether to look for results that miss a representable value.
    excused_ulp="f8",
    paired_ulp="f8",  # An error up to this is excused too, if it is also within `paired_absolute`.
    paired_absolute="f8",
    excused_faults="i8",
)

# How many inputs fell under a rule, and what became of them.
RULE_COUNTS = _record(left_out="u8", excused="u8")

# The ends of each argument's range mean nothing while `count` is 0.
FAILURES = _record(count="u8", first=PATTERNS, last=PATTERNS, faults="u8")

REGION = _record(
    checked="u8", misrounded="u8", digest="u4", max_error="f8", failures=FAILURES, excused=FAILURES
)

# The signed errors of some inputs. See `tally.signed` for the forms of their sum and extremes.
BUCKET = _record(measured="u8", total="i8", max_outward="u8", max_inward="u8")

EXAMPLE = _record(rank="f8", input=PATTERNS, result="u8", imaginary="u8", column="i8")

# One result with its exact value, and its error, which here is positive above that value.
TRACE = _record(named=EXAMPLE, exact="f8", error="f8")

TOTALS = _record(
    flushed="u8",
    unexcused="u8",
    in_buckets="u8",  # The results that the buckets account for. Earlier releases had none.
    max_absolute_error="f8",
    max_norm_error="f8",  # These two are the measures of a complex result.
    max_parts_error="f8",
    faults=("u8", FAULT_CLASSES),
    histogram=("u8", len(HISTOGRAM_EDGES) + 1),
)

# Up to BATCH_SIZE inputs with one region, bucket, rule and piece, which one group of GPU threads
# judges. Input i is (first[X] + i // width, first[Y] + i % width).
STRIP = _record(
    first=("i8", PAIR),
    width="i8",
    count="i8",
    rule="i8",
    piece="i8",  # Pairs have none.
    kind="i8",  # The piece's, or FORMULA for pairs.
    formula="i8",  # Its place among the op's, or -1.
    # Where its inputs, its tiles and a wave's rotations begin in the batch's arrays.
    offset="i8",
    first_tile="i8",
    first_rotation="i8",
    # The GPU fills in the rest.
    tile_length="i8",
    classified="i8",  # How many results no shortcut cleared.
    region=REGION,
    bucket=BUCKET,
    totals=TOTALS,
)

PHASE = _record(sine="f8", cosine="f8")
QUARTIC = _record(**dict.fromkeys(("c0", "c1", "c2", "c3", "c4"), "f8"))

# Which of a GPU tile's measured results surely pass. The first three are edges on coarse errors,
# and the rest name results whose error does not tell their outcome.
EDGES = _record(
    under_half="u4", over_half="u4", passing="u4", wrong_zero="u4", at_zero="f4", power_of_two="f4"
)

# What a GPU works out once for a tile, so that its threads have little to do for each input.
TILE_PLAN = _record(
    shortcut="i4",  # NO_SHORTCUT, CONSTANT_RUN or SURELY_PASSING.
    # For CONSTANT_RUN: the rise of the results' patterns, and what the results have in common.
    stride="i4",
    misrounded="i4",
    error="f8",
    ulp="f8",  # A SURELY_PASSING tile of a polynomial has one too.
    scale="f8",  # That tile's `measure.outward_scale`.
    edges=EDGES,
    # A polynomial's exact values in ULP, or a modulated wave's amplitudes and its bound.
    curve=QUARTIC,
    cosine_curve=QUARTIC,
    bound="f8",
    start=PHASE,
)

# What one GPU thread has found. `gpu.tally` packs several counters into each of the i8 fields.
THREAD_TALLY = _record(
    **dict.fromkeys(("checked", "misrounded", "digest", "flushed", "measured"), "u4"),
    **dict.fromkeys(("low_bins", "high_bins", "faults"), "i8"),  # The bins are from 1 on.
    total="i8",  # This and the next two are as in a `tally.signed.Spread`.
    outward="f8",
    inward="f8",
    max_absolute="f8",  # Times RESOLUTION.
    doubtful="i8",  # The mask of what it has not cleared in its current tile.
)
THREAD_FAILURES = _record(
    count="u4", first_x="u4", last_x="u4", first_y="u4", last_y="u4", faults="u4"
)

# An input that needs a better estimate, with its result as a float32 pattern.
UNDECIDED_INPUT = _record(x_bits="u4", y_bits="u4", result="u4")
DEVICE_UNDECIDED_INPUT = _record(x_bits="u4", y_bits="u4", result="u4", strip="u4")

# Strips laid end to end for one call of a GPU target. The addresses are the device's.
DEVICE_BATCH = _record(
    params=FORMAT_PARAMS,
    **dict.fromkeys(("strips_at", "pieces_at", "rules_at"), "i8"),
    **dict.fromkeys(("inputs_at", "y_bits_at", "input_bytes", "input_values_at"), "i8"),
    # The target's results, and the same as float32 patterns. For float32 these are one array.
    **dict.fromkeys(("results_at", "result_bytes", "wide_patterns_at", "wide_results_at"), "i8"),
    # A formula's kernel estimates the strips that have this formula.
    **dict.fromkeys(("formula", "anchors_at", "remainders_at", "bounds_at"), "i8"),
    plans_at="i8",
    rotations_at="i8",
    # A 64-bit mask for each thread of each tile. Bit k is set if no shortcut cleared its input k.
    doubtful_at="i8",
    # A DEVICE_UNDECIDED_INPUT for each close call.
    **dict.fromkeys(("undecided_at", "undecided_capacity", "undecided_count"), "i8"),
)

# 64-bit patterns, one for each input of a tile. Pattern i is base + low[i] + 2^32 high[i].
COLUMN = _record(base="u8", low_at="i8", high_at="i8")

# How one argument's patterns are cut into regions.
CUT = _record(shift="u8", first="u8", count="i8")

# A batch of inputs for `judge_inputs64`. Each array has 64 bits an input, and an integer's value is
# an int64 or a uint64. The judge sets an input's byte at `open_at` to whether it is a close call.
COLUMN64 = _record(patterns_at="i8", values_at="i8")
BATCH64 = _record(
    **dict.fromkeys(("x", "y", "z", "w", "results", "imaginaries"), COLUMN64), open_at="i8"
)

# Everything that one judge works with. The fields named `*_at` are addresses.
WORKSPACE = _record(
    params=FORMAT_PARAMS,
    pieces_at="i8",
    piece_count="i8",
    rules_at="i8",
    ramp_at="i8",  # The numbers from -TILE / 2 up.
    formulas_at="i8",  # The address of each formula's code.
    formula64_at="i8",  # The code of the op's formula64, if the inputs need that.
    call=FORMULA_CALL,  # On the arrays below.
    batch64=BATCH64,
    input_values_at="i8",  # The value of each pattern, if a pair's format is narrower than float32.
    # The summary so far.
    rows=CUT,
    columns=CUT,
    totals_at="i8",
    regions_at="i8",
    buckets_at="i8",
    bucket_ends_at="i8",  # Each bucket's last pattern. Without those, each region is a bucket.
    bucket_count="i8",
    rule_counts_at="i8",
    worst_at="i8",
    examples_at="i8",
    # An UNDECIDED_INPUT for each input that needs a better estimate.
    undecided_count="i8",
    undecided_at="i8",
    suspect_count="i8",  # How many of all that have been set aside were likely to fail.
    # For a search: the sum over inputs of their tile's largest coarse error, and the largest one.
    sum_of_tops="i8",
    top="i8",
    takes_shortcuts="i8",
    shortcut_counts=("i8", len(SHORTCUTS)),  # How often each shortcut has been taken.
    # An EXAMPLE for each result that missed a representable value.
    inexact_count="i8",
    inexact_at="i8",
    # If asked for, a TRACE of each result that the classifier decides.
    trace_count="i8",
    traces_at="i8",
    # The tile being judged. Its inputs rise.
    count="i8",
    **dict.fromkeys(("x_bits", "y_bits", "z_bits", "w_bits", "results", "imaginaries"), COLUMN),
    first_z="u8",  # The further arguments of the input whose rule is looked for.
    first_w="u8",
    region_at="i8",
    rule_index="i8",
    bucket_index="i8",
    rotation_piece="i8",  # The first input of the piece whose rotations the arrays hold.
    # A result's miss is its distance from the middle of the values that round to it, so it is right
    # if that is under a half. To nearest, this is the address of `coarse_error`.
    misses_at="i8",
    **_tile_arrays("f8", "x", "y", "got", "anchor", "remainder", "bound", *TRUTH_FIELDS),
    **_tile_arrays("f8", "error"),  # It is signed. See `tally.signed`.
    **_tile_arrays("f8", "if_flushed", "rotation_cosine", "rotation_sine"),
    **_tile_arrays("i4", "coarse_error", "coarse_miss", "outcome", "flushable"),
    **_tile_arrays("u4", "counting", "zeros"),  # The numbers from 0 up, and only zeros.
    # The halves of a tile's 64-bit patterns.
    **_tile_arrays("u4", "low_x", "high_x", "low_y", "high_y", "low_result", "high_result"),
    **_tile_arrays("i4", "mark"),  # Which results a pass of the tally counts. See `tally.errors`.
    **_tile_arrays("f8", "flushed_x", "flushed_y"),  # The arguments, with zeros for subnormals.
    **_tile_arrays("f8", "exponent"),  # An estimate for float64 is to be multiplied by 2^exponent.
    **_tile_arrays("f8", "quarters", "sine_high", "sine_low", "cosine_high", "cosine_low"),
    **_tile_arrays("f8", "amplitude_high", "amplitude_low"),  # These seven are for float64 waves.
    # Further arguments, and imaginary parts.
    **_tile_arrays("f8", "z", "w", "flushed_z", "flushed_w"),
    **_tile_arrays("u4", "low_z", "high_z", "low_w", "high_w", "low_imaginary", "high_imaginary"),
    **_tile_arrays("f8", "im_got", "im_anchor", "im_remainder", "im_bound"),
    **_tile_arrays("f8", *(f"im_{name}" for name in TRUTH_FIELDS)),
    **_tile_arrays("f8", "norm_error", "parts_error", "error_ulp"),
)
