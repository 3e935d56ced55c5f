"""Which weaker bound to prove next, while the full proof is out of reach."""

import math

_GROWTH = 4.0  # in effort, from one rung to the next
_OVERRUN = 3.0
_NEGLIGIBLE = 5e7  # effort
_LONGEST_STEP, _SHORTEST_STEP = 0.25, 0.001


class Ladder:
    """Rungs are shares of the way from the relaxation's bound to the full proof.

    Effort grows about exponentially with the share, so the last two rungs predict the next.
    """

    def __init__(self) -> None:
        self._share, self._flops = 0.0, _NEGLIGIBLE
        self._rate = math.log(_GROWTH) / _LONGEST_STEP  # of log effort, per unit of share

    def next_rung(self, affordable: float) -> tuple[float, float]:
        """The next share, 1 for the full proof, and the effort at which to give it up.

        `affordable` is the effort that there is still time for.
        """
        growth = _GROWTH
        if affordable < _GROWTH**2 * self._flops:
            growth = max(0.7 * affordable / self._flops, 1.0)
        step = max(math.log(growth) / self._rate, _SHORTEST_STEP)
        is_last = self._share + 1.3 * step >= 1
        share = 1.0 if is_last else self._share + min(step, _LONGEST_STEP)
        return share, _OVERRUN * growth * self._flops

    def climbed(self, share: float, flops: float) -> None:
        """Note a finished rung."""
        flops = max(flops, _NEGLIGIBLE)
        measured = math.log(flops / self._flops) / (share - self._share)
        self._share, self._flops, self._rate = share, flops, max(measured, self._rate / 2)

    def fell_short(self, share: float, flops: float) -> None:
        """Note a rung that was given up, which may have been far from its end."""
        self._rate = math.log(_GROWTH * max(flops / self._flops, _GROWTH)) / (share - self._share)
