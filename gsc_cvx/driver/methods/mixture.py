"""The exact method for a regression with several prices, or a ridge."""

from gsc_cvx.certificate.mixture.form import Mixture
from gsc_cvx.certificate.sphere.reduction import ReducedForm
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.problem.reduction.mixture import model_of


def search(form: Mixture, control: Control) -> Attempt:
    """The best model and the intervals, as far as the search over them got."""
    from gsc_cvx.sphere.interval_search import IntervalSearch

    if (needed := 8 * 8 * form.design.width**2) > control.max_memory:
        raise InvalidInput(
            f"several prices, or a ridge, need XᵀX and about {needed / 2**30:.2g} GiB for "
            f"{form.features:,} columns; raise {option('max_memory')}"
        )
    intervals = IntervalSearch(form, control)
    try:
        intervals.run()
        stop, certificate = _rounding_stop(form), intervals.certificate
    except Stop as error:
        stop, certificate = error, intervals.strongest
    except KeyboardInterrupt:
        stop, certificate = Stop(Reason.INTERRUPTED), intervals.strongest
    details = {"nodes": len(certificate.knots) + len(certificate.edges) + 1}
    return Attempt(*model_of(form, intervals.best.weights), certificate, stop, details=details)


def column_name(form: ReducedForm, column: int) -> str | int:
    """A column's name if it has one, else its index."""
    return form.feature_names[column] if form.feature_names else column


def _rounding_stop(form: Mixture) -> Stop:
    suspects = [] if form.ridge else [(form.free, Reason.DEPENDENT_COLUMN)]
    if not form.ridge and len(form.finite_prices) < len(form.prices):
        suspects.append((form.every_column, Reason.DEPENDENT_FEATURE))
    for free, reason in suspects:
        if free.doubtful is not None:
            return Stop(reason, column=column_name(form, free.doubtful))
    return Stop(Reason.ILL_CONDITIONED)
