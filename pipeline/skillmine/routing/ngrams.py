"""Compare every lesson's n-grams with every other's."""

from typing import Any

import numpy as np

from skillmine.model.vectors import Vectors

# An n-gram in more texts than this is cheaper in a dense product.
_DENSE_SHARE = 0.02


def all_cosines(rows: Any) -> Vectors:
    columns = rows.tocsc()
    common = np.diff(columns.indptr) > _DENSE_SHARE * rows.shape[0]
    dense, rare = columns[:, common].toarray(), columns[:, ~common].tocsr()
    cosines: Vectors = dense @ dense.T
    cosines += (rare @ rare.T).toarray()
    return cosines
