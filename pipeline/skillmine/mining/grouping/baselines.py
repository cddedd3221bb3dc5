"""The two methods that users know, on the vectors alone."""

import numpy as np

from skillmine.mining.grouping.sampling import NOISE, Labels
from skillmine.model.vectors import Vectors

_MIN_CLUSTER_SIZE = 15
_MIN_SAMPLES = 5


def kmeans_labels(vectors: Vectors, counts: Labels, k: int) -> Labels:
    from sklearn.cluster import KMeans

    k = min(k, len(np.unique(vectors, axis=0)))
    return np.asarray(KMeans(k, random_state=42).fit_predict(vectors, sample_weight=counts), dtype=np.int64)


def hdbscan_labels(vectors: Vectors, counts: Labels, granularity: float) -> Labels:
    """HDBSCAN takes no weights, so a repeated text is given as many copies as a cluster needs."""
    from hdbscan import HDBSCAN

    least = max(2, round(_MIN_CLUSTER_SIZE / granularity))
    copies = np.minimum(counts, least)
    labels = np.full(len(vectors), NOISE)
    if copies.sum() > max(least, _MIN_SAMPLES):
        points = np.repeat(vectors, copies, axis=0)
        for alone in (False, True):  # it finds one cluster only when asked to
            found = HDBSCAN(least, _MIN_SAMPLES, allow_single_cluster=alone).fit_predict(points)
            labels = found[np.cumsum(copies) - 1]
            if labels.max() >= 0:
                break
    repeated = (labels == NOISE) & (counts >= least)
    labels[repeated] = labels.max() + 1 + np.arange(repeated.sum())
    return labels
