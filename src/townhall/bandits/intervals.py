"""Intervals for a mean, and for the difference of two means that can be looked at again and again."""

from typing import Any, NamedTuple

import numpy as np

TAIL = 0.025  # of a 95% interval, on each side
# The repeated-looks bound is tightest at about eight times this sample size, and widens only slowly after that.
MIXTURE_SIZE = 50.0
FEW = 5.0  # sales, below which a sample has probably missed most of its tail


class Interval(NamedTuple):
    """An estimate with its 95% interval. NaN where the data cannot tell."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        """With enough digits to tell the ends apart."""
        estimate, low, high = self
        if np.isnan(estimate):
            return "no data"
        if np.isnan(high - low):
            return f"{estimate:.6g}"
        if np.isinf(high - low):
            limit = "no limit" if low == -high else "no upper limit" if high == np.inf else "no lower limit"
            return f"{estimate:.3g} ({limit} known)"
        digits = int(np.clip(np.log10(max(abs(low), abs(high)) / (high - low)) + 3, 3, 15)) if high > low else 6
        return f"{estimate:.{digits}g} ({low:.{digits}g} to {high:.{digits}g})"


UNKNOWN = Interval(np.nan, np.nan, np.nan)


def quantile(freedom: Any, level: Any = 1 - TAIL) -> Any:
    """Student's t; NaN without any degrees of freedom."""
    from scipy.special import stdtrit

    return stdtrit(freedom, level)


class RewardSummary(NamedTuple):
    """Samples of `size` rewards from `least` to `most`, whose squared deviations average `variance`.

    Each field has an entry per sample. `binary` rewards are all one end or the other of a range of 1.
    """

    mean: np.ndarray
    variance: np.ndarray
    size: np.ndarray
    least: np.ndarray
    most: np.ndarray
    binary: bool

    def pick(self, samples: Any) -> "RewardSummary":
        return RewardSummary(*(field[samples] for field in self[:-1]), self.binary)  # type: ignore[call-arg]

    def interval(self, tail: Any = TAIL) -> tuple[np.ndarray, np.ndarray]:
        """The ends that the mean lies beyond with the chance `tail` each. NaN where the rewards are too few to tell.

        Rewards of 0 and 1 get Wilson's interval (1927). Others get the wider of Student's and Gaffke's, since
        Student's alone is far too short where a few large rewards make up the mean.
        """
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if self.binary:
                return self._wilson(tail)
            margin = -quantile(self.size - 1, tail) * np.sqrt(self.variance / (self.size - 1))
            low, high = self._with_unseen_tail()._gaffke(tail)
            # Where 0 is the limit of the rewards, no tail lies beyond it for Student's interval to allow for.
            low = np.minimum(low, self.mean - margin * (self.least != 0))
            return low, np.maximum(high, self.mean + margin * (self.most != 0))

    def _wilson(self, tail: Any) -> tuple[np.ndarray, np.ndarray]:
        rate, pull = np.clip(self.mean - self.least, 0, 1), quantile(np.inf, tail) ** 2 / self.size
        centre = (rate + pull / 2) / (1 + pull)
        margin = np.sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
        return self.least + np.clip(centre - margin, 0, rate), self.least + np.clip(centre + margin, rate, 1)

    def _with_unseen_tail(self) -> "RewardSummary":
        """In a long tail, the largest reward so far is not the largest to come, so the range is stretched on that side.

        It grows by the extreme's distance from the size-weighted mean, which is 0 where sales have one size, and by no
        more than one side is longer than the other; and further while a few sales among zeros make up the mean.
        """
        below, above = self.mean - self.least, self.most - self.mean

        def stretch(near: np.ndarray, far: np.ndarray) -> np.ndarray:
            sales = self.size / (1 + self.variance / near / near)  # Kish's count of those that make up the mean
            doubt = 1 + FEW / sales * ((self.least == 0) | (self.most == 0))
            return np.where(near > 0, np.maximum(far - np.maximum(self.variance / near, near), 0) * doubt, 0)

        least, most = self.least - stretch(above, below), self.most + stretch(below, above)
        return self._replace(least=least * (self.least != 0), most=most * (self.most != 0))  # 0 stays a limit

    def _gaffke(self, tail: Any) -> tuple[np.ndarray, np.ndarray]:
        """Gaffke's bound (2005): a quantile of the Dirichlet-weighted mean of the rewards and one more extreme one.

        That mean is taken to have the Beta distribution with the same two moments.
        """
        from scipy.special import betaincinv

        reach, size = self.most - self.least, self.size

        def nearest(distance: np.ndarray) -> np.ndarray:
            """How near the mean can be to the end of the range that it is `distance` from."""
            part = np.clip(distance / reach, 0, 1)
            mean = size * part / (size + 1)
            variance = (size * self.variance / reach / reach + mean * part) / (size + 1) / (size + 2)
            strength = np.maximum(mean * (1 - mean) / variance - 1, size + 1)
            return np.where(part > 0, reach * betaincinv(strength * mean, strength * (1 - mean), tail), 0.0)

        return self.least + nearest(self.mean - self.least), self.most - nearest(self.most - self.mean)


def difference(first: RewardSummary, second: RewardSummary, alpha: float) -> tuple[np.ndarray, ...]:
    """first − second, and ends that hold it at every look at once, but for a chance of about `alpha`.

    In the time n = n₁n₂ / (n₁ + n₂) the scaled difference is a Brownian motion, however the samples are allotted, as
    long as that does not go by their common level (Robbins and Siegmund 1974). Robbins's mixture bound (1970) then
    allows z² = (1 + m/n) (log(1 + n/m) − 2 log alpha) standard errors, with m = MIXTURE_SIZE. The two samples' own
    lopsided intervals at that z are combined as Newcombe (1998) does.
    """
    from scipy.special import ndtr

    with np.errstate(divide="ignore", invalid="ignore"):
        time = 1 / (1 / first.size + 1 / second.size) / MIXTURE_SIZE
        tail = ndtr(-np.sqrt((1 + 1 / time) * (np.log1p(time) - 2 * np.log(alpha))))
    tail = np.maximum(tail, 1e-100)
    (first_low, first_high), (second_low, second_high) = first.interval(tail), second.interval(tail)
    gap = first.mean - second.mean
    low = gap - np.hypot(first.mean - first_low, second_high - second.mean)
    return gap, low, gap + np.hypot(first_high - first.mean, second.mean - second_low)
