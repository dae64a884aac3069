"""Platt scaling of a judge's scores."""

from collections.abc import Sequence

import numpy as np

from handicate.evaluation.audit import Calibration, log_odds

FEWEST = 3
"""A fit needs this many right answers, and as many wrong ones."""


def calibrate(right: Sequence[float], wrong: Sequence[float]) -> Calibration | None:
    """Fit the judge's scores of answers known to be right and wrong. None if they do not show it which way is up."""
    from scipy.optimize import minimize  # slow to import

    if min(len(right), len(wrong)) < FEWEST:
        return None
    odds = np.array([log_odds(score) for score in (*right, *wrong)])
    separation = odds[: len(right)].mean() - odds[len(right) :].mean()
    if separation < 1e-6:
        return None
    # Standardised, so that two judges that differ only in scale end with the same scores.
    centre = odds.mean()
    spread = odds.std()
    odds = (odds - centre) / spread
    counts = [len(right), len(wrong)]
    # Each class weighs the same, or a weak policy would put every threshold out of reach.
    weights = np.repeat([1 / count for count in counts], counts)
    # Targets short of 0 and 1 keep a few well-separated points from making a cliff.
    doubt = 1 / (min(counts) + 2)
    targets = np.repeat([1 - doubt, doubt], counts)

    def loss(line: np.ndarray) -> float:
        logits = line[0] * odds + line[1]
        return float(weights @ (np.logaddexp(0, logits) - targets * logits))

    slope, intercept = minimize(loss, np.array([1.0, 0.0])).x
    if slope <= 0:
        return None
    midpoint = centre - intercept / slope * spread
    # Rounded, so that the last bits of a batch's arithmetic do not reach the ledger and every later reward.
    return Calibration(slope=float(f"{slope / spread:.3g}"), midpoint=round(midpoint, 3))
