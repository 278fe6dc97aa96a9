"""Split R-hat and effective sample size (Gelman et al. 2013), for draws by chain and time."""

import numpy as np


def rhat_and_ess(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NaN for a quantity that never varies."""
    n = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :n], draws[:, -n:]], dtype=float)
    means = halves.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(halves - means, 2 * n, axis=1)) ** 2
    covariance = np.fft.irfft(power.mean(axis=0), axis=0)[:n] / n
    within = covariance[0] * n / (n - 1)
    within = np.where(within > 0, within, np.nan)
    pooled = covariance[0] + means[:, 0].var(axis=0, ddof=1)
    correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1
    # Geyer's rule: sums of neighbouring lags count while they are positive, and may only fall.
    pairs = correlation[0 : n - 1 : 2] + correlation[1:n:2]
    lag = 2 * np.minimum.accumulate(pairs.clip(0), axis=0).sum(axis=0) - 1
    return np.sqrt(pooled / within), len(halves) * n / lag.clip(1)
