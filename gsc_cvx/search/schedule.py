"""Which bound to aim for next, while the full proof is out of reach.

The work grows about exponentially with the bound, and both classes count on that.
"""

import math

import numpy as np

from gsc_cvx.search.tree import Tree

_NEGLIGIBLE = 5e7  # flops: a trial that takes fewer counts as this many
_TELLING = 2e9  # flops: a trial that takes more is large enough to forecast from
_TRIAL_GROWTH = 4.0  # of the flops, from one trial to the next
_GROWTH, _LEAST_GROWTH = 3.0, 1.05  # of the tree, in one pass
_LAST_GROWTH = 8.0  # allowed to a pass that ends the proof, rather than leave a little for another
_OVERRUN = 3.0  # a trial or a pass is given up at this many times its expected work
_LEAST_STEP, _LONGEST_STEP = 0.002, 0.25  # of the gap
_LOOKAHEAD = 2.0  # steps beyond a pass's target, as far as which its boxes are solved
_SAMPLE = 20_000  # leaves, from which the next target is chosen


class Forecast:
    """The flops that it takes to close a share of the gap, from small trials."""

    def __init__(self) -> None:
        self.share, self.flops = 0.0, _NEGLIGIBLE  # of the last trial that finished
        self._rate = math.log(_TRIAL_GROWTH) / _LONGEST_STEP  # of log flops, per unit of share

    def reach(self, flops: float) -> float:
        """The share that `flops` should close; 1 or more for the full proof."""
        return self.share + math.log(max(flops / self.flops, 1.0)) / self._rate

    @property
    def is_telling(self) -> bool:
        """Whether the trials were large enough to go by."""
        return self.flops > _TELLING

    @property
    def is_near(self) -> bool:
        """Whether the full proof is so near that a further trial would be much of its cost."""
        is_within_two_trials = self.reach(_TRIAL_GROWTH**2 * self.flops) >= 1
        return self.next_trial()[0] >= 1 or (self.is_telling and is_within_two_trials)

    def next_trial(self) -> tuple[float, float]:
        """A share, and the flops at which to give it up."""
        step = np.clip(math.log(_TRIAL_GROWTH) / self._rate, _LEAST_STEP, _LONGEST_STEP)
        return self.share + float(step), _OVERRUN * _TRIAL_GROWTH * self.flops

    def learn(self, share: float, flops: float, finished: bool) -> None:
        """Note a trial. One that was given up may have been far from its end."""
        flops = max(flops if finished else _TRIAL_GROWTH * flops, _NEGLIGIBLE)
        self._rate = max(math.log(flops / self.flops) / (share - self.share), self._rate / 2)
        if finished:
            self.share, self.flops = share, flops

    def learn_of_full_proof(self, flops: float) -> None:
        """Note that `flops` did not finish it. Trials can be trivial up to the last few steps."""
        growth = max(_TRIAL_GROWTH * flops / self.flops, 1.0)
        self._rate = max(self._rate, math.log(growth) / (1 - self.share))


class Passes:
    """A best-first search in passes, each of which is depth first below one target.

    A pass that opens all but a share 1/g of the leaves makes the tree about g times larger. Short
    passes raise the bound steadily, but each leaf that is opened again must be solved again.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree, self._longest_step = tree, 0.0

    def next(self, cutoff: float, affordable: float) -> tuple[float, float, float]:
        """A pass's target, how far to solve its boxes, and the nodes at which to give it up.

        The limits let the tree grow by the share `affordable`.
        """
        tree, least = self._tree, self._tree.least_open
        growth = min(max(1 + affordable / 2, _LEAST_GROWTH), _GROWTH)
        bounds = np.append(tree.sample_bounds(_SAMPLE), least).clip(max=cutoff)
        step = float(np.quantile(bounds, 1 - 1 / growth, method="higher")) - least
        self._longest_step = max(self._longest_step, _LONGEST_STEP * (cutoff - least))
        step = max(min(step, self._longest_step), _LEAST_STEP * (cutoff - least))
        if least + 2 * step >= cutoff and affordable > _LAST_GROWTH:
            return cutoff, cutoff, tree.nodes * _LAST_GROWTH
        target = least + step if least + step > least else cutoff
        horizon = target + _LOOKAHEAD * max(self._longest_step / 2, target - least)
        return target, horizon, tree.nodes * (1 + _OVERRUN * (growth - 1))
