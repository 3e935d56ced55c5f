"""The options that choose a classifier's cut-off."""

from itertools import combinations

from gsc_cvx.cli.options import FINITE, FRACTION, POSITIVE, Options, bundle, exclude, option
from gsc_cvx.evaluation.cutoff import Cutoff

NAMES = ("error_costs", "approve", "cutoff", "cutoff_points")

flags = bundle(
    option(
        "--error-costs",
        nargs=2,
        metavar="FALSE_APPROVAL FALSE_REFUSAL",
        type=POSITIVE,
        help="What each error costs. The cut-off costs least once the fit's users respond.",
    ),
    option(
        "--approve",
        metavar="SHARE",
        type=FRACTION,
        help="The cut-off approves this share of the fit's users, once they respond.",
    ),
    option("--cutoff", metavar="SCORE", type=FINITE, help="Approve from this score up."),
)


def rule_of(options: Options) -> Cutoff | None:
    """The rule of --error-costs, --approve or --cutoff, if one is given."""
    for pair in combinations(NAMES, 2):
        exclude(options, *pair)
    error_costs, approve, score = (options.get(name) for name in NAMES[:3])
    if error_costs is None and approve is None and score is None:
        return None
    return Cutoff(error_costs=error_costs, approve=approve, score=score)
