import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
"""A row for each text."""
