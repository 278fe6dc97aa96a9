"""The usual clustering methods on the same counts, from scikit-learn, SciPy and scikit-bio."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from scipy.special import xlogy

from .mixtures import Gradient

METHODS = ["k-means", "hierarchical", "model-based"]
CHOICES, MOST_GROUPS = range(2, 11), 150


def clustering_trial(
    truth: Gradient, target: float, seeds: list[int], plots: int
) -> dict[str, Any]:
    """Each method's own choice of groups, and the fewest that reach the log-likelihood `target`."""
    from skbio.stats.distance import DistanceMatrix, anosim
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score
    from sklearn.mixture import GaussianMixture

    counts, seed = truth.draw(seeds, plots, 0).tally.counts.toarray().astype(float), seeds[-1]
    distances = pdist(counts, "braycurtis")
    matrix, merges = DistanceMatrix(distances), linkage(distances, "average")

    def mixture(groups: int) -> Any:
        # Counts are whole, so a variance below that of rounding would only reward a constant.
        return GaussianMixture(groups, covariance_type="diag", reg_covar=1 / 12, random_state=seed)

    labellings: list[Callable[[int], np.ndarray]] = [
        lambda groups: KMeans(groups, random_state=seed).fit_predict(counts),
        lambda groups: fcluster(merges, groups, "maxclust") - 1,
        lambda groups: mixture(groups).fit_predict(counts),
    ]
    criteria: list[Callable[[int], float]] = [
        lambda groups: silhouette_score(counts, labellings[0](groups)),
        lambda groups: anosim(matrix, labellings[1](groups), permutations=0)["test statistic"],
        lambda groups: -mixture(groups).fit(counts).bic(counts),
    ]
    chosen = [max(CHOICES, key=criterion) for criterion in criteria]
    labels = [labelling(groups) for labelling, groups in zip(labellings, chosen, strict=True)]

    def needed(labelling: Callable[[int], np.ndarray]) -> float:
        tried = range(2, min(MOST_GROUPS, plots) + 1)
        return next((n for n in tried if _log_likelihood(counts, labelling(n)) >= target), np.nan)

    return {
        "clusters_chosen": chosen,
        "clusters_needed": np.array(list(map(needed, labellings)), float),
        "cluster": np.array(labels) + 1,
        "anosim_p_value": anosim(matrix, labels[1], permutations=99, seed=seed)["p-value"],
    }


def _log_likelihood(counts: np.ndarray, labels: np.ndarray) -> float:
    """LDA's own, with each plot wholly in its group."""
    sums = (labels == np.unique(labels)[:, None]) @ counts
    return float(xlogy(sums, sums / sums.sum(axis=1, keepdims=True)).sum())
