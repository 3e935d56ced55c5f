"""Products with a 0/1 matrix that is held as bin numbers, so that each sum is a histogram.

Row i has a one in column `starts[s] + codes[i, s]` for each slot s. A code of 0 stands for a bin
whose score is always zero, and may be skipped.
"""

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import kernel


@kernel
def add_up_scores(codes: Array, starts: Array, scores: Array, totals: Array) -> None:
    """Set each row's total to the sum of its bins' scores."""
    for row in range(codes.shape[0]):
        total = 0.0
        for slot in range(codes.shape[1]):
            total += scores[starts[slot] + codes[row, slot]]
        totals[row] = total


@kernel
def add_to_histograms(
    codes: Array, starts: Array, labels: Array, values: Array, histograms: Array
) -> None:
    """Add each row's value to each of its bins, in the second histogram if its label is +1."""
    for row in range(codes.shape[0]):
        value, histogram = values[row], histograms[(labels[row] + 1) // 2]
        if value != 0:
            for slot in range(codes.shape[1]):
                histogram[starts[slot] + codes[row, slot]] += value


@kernel
def add_to_pair_histogram(
    codes: Array, starts: Array, values: Array, histogram: Array, scratch: Array
) -> None:
    """Add each row's value to each pair of its bins, in the lower triangle."""
    for row in range(codes.shape[0]):
        value = values[row]
        if value != 0:
            count = 0
            for slot in range(codes.shape[1]):
                scratch[count] = starts[slot] + codes[row, slot]
                count += codes[row, slot] != 0
            for first in range(count):
                line = histogram[scratch[first]]
                for second in range(first + 1):
                    line[scratch[second]] += value
