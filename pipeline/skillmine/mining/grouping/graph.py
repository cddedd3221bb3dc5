"""Communities in the graph of nearest neighbours."""

import graspologic_native
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skillmine.mining.grouping.sampling import unit
from skillmine.model.vectors import Vectors


def graph_labels(
    texts: list[str], vectors: Vectors, counts: NDArray[np.int64], granularity: float
) -> NDArray[np.int64]:
    size = len(texts)
    k = min(30, size)
    nearest = np.concatenate(
        [np.argpartition(-(b @ vectors.T), k - 1)[:, :k] for b in np.array_split(vectors, size // 1000 + 1)]
    )
    links = sparse.csr_array((np.ones(size * k), nearest.ravel(), np.arange(size + 1) * k), shape=(size, size))
    links = links.multiply(np.ones(1)).maximum(links.T).multiply(links @ links.T / k).tocsr()
    links.data[np.einsum("ij,ij->i", unit(vectors)[links.tocoo().row], vectors[links.indices]) < 0.5] = 1e-9
    _, found = graspologic_native.leiden_csr(
        links.indptr.astype(np.int64),
        links.indices.astype(np.int32),
        links.data,
        size,
        0.02 * granularity,
        use_modularity=False,
        seed=1,
    )
    return np.array([found[row] for row in range(size)])
