"""The map's geometry.

A flat projection of the requests piles 150 topics on top of each other. Here only the topics' centres are projected;
each then gets a disc that overlaps no other, and its members are spread inside it.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

ASPECT = 1.45  # width over height
_FILL = 0.36  # the share of the map that the discs cover
_GAP = 0.42  # between discs, in mean radii
_NEIGHBOURS = 3
_PROJECTION_STEPS = 120
_PACKING_STEPS = 60
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def place_discs(centres: Array, radii: Array) -> Array:
    """Positions in the radii's unit: similar centres lie close, and no discs overlap."""
    if len(centres) < 2:
        return np.zeros((len(centres), 2))
    points = _principal_axes(_project(centres))
    # Ranks even out the empty stretches that the projection leaves between groups.
    evened = (points.argsort(axis=0).argsort(axis=0) + 0.5) / len(points) - 0.5
    points = 0.5 * evened + 0.5 * points / (np.ptp(points, axis=0) + 1e-9)
    height = np.sqrt(np.pi * np.square(radii).sum() / _FILL / ASPECT)
    return _separate(points * (ASPECT * height, height), radii + _GAP * radii.mean() / 2)


def place_members(vectors: Array) -> Array:
    """Positions in the unit disc, along the members' two main differences. Equal texts still get a spot each."""
    wanted = _principal_axes(vectors)
    lengths = np.hypot(*wanted.T)
    depth = np.sqrt((lengths.argsort(kind="stable").argsort() + 0.5) / len(wanted))
    wanted *= (depth / (lengths + 1e-9))[:, None]
    spots = _sunflower(2 * len(wanted))
    costs = _squared_distances(wanted, spots)
    for row, cost in zip(wanted, costs, strict=True):
        row[:] = spots[spot := cost.argmin()]
        costs[:, spot] = np.inf
    return wanted


def place_strays(vectors: Array, centres: Array, positions: Array, radii: Array) -> Array:
    """Requests of no topic lie outside every disc: the free spot nearest to the topic that they resemble most."""
    reach = radii.mean()
    span = np.abs(positions).max(axis=0) + radii.max() + reach / 2
    spots = _scatter(12 * len(vectors) + 200) * span
    gaps = np.sqrt(_squared_distances(spots, positions)) - radii
    free = gaps.min(axis=1) > 0.08 * reach
    spots, gaps = spots[free], gaps[free]
    placed = np.empty((len(vectors), 2))
    for row, nearest in zip(placed, (vectors @ centres.T).argmax(axis=1), strict=True):
        row[:] = spots[spot := gaps[:, nearest].argmin()]
        gaps[spot] = np.inf
    return placed


def _project(centres: Array) -> Array:
    """t-SNE, exact and from a fixed start. scikit-learn's takes longer to import than a whole report to write."""
    count = len(centres)
    # Rounded, so that the last bits of a matrix product cannot send the descent elsewhere.
    distances = _squared_distances(centres, centres).round(5)
    np.fill_diagonal(distances, np.inf)
    ordered = np.sort(distances, axis=1)
    nearest, reach = ordered[:, :1], ordered[:, [min(_NEIGHBOURS, count - 2)]]
    affinity = np.exp(-2 * (distances - nearest) / (reach - nearest + 0.05))
    affinity /= affinity.sum(axis=1, keepdims=True)
    affinity = ((affinity + affinity.T) / (2 * count)).astype(np.float32)
    start = _principal_axes(centres).round(4) + 1e-3 * _sunflower(count)
    points = (start / start.std() * 0.1).astype(np.float32)
    speed = np.zeros_like(points)
    for step in range(_PROJECTION_STEPS):
        x, y = points.T
        closeness = 1 / (1 + np.square(x[:, None] - x) + np.square(y[:, None] - y))
        np.fill_diagonal(closeness, 0)
        exaggeration = 4 if step < _PROJECTION_STEPS // 4 else 1
        pull = (exaggeration * affinity - closeness / closeness.sum()) * closeness
        speed = 0.8 * speed + count / 3 * (pull @ points - pull.sum(axis=1, keepdims=True) * points)
        points += speed
    return np.asarray(points, dtype=np.float64)


def _separate(points: Array, radii: Array) -> Array:
    wanted = radii[:, None] + radii
    np.fill_diagonal(wanted, 0)
    # A small disc gives way to a large one.
    give = np.square(radii) / (np.square(radii)[:, None] + np.square(radii))
    for _ in range(_PACKING_STEPS):
        distances = np.sqrt(_squared_distances(points, points)) + 1e-9
        push = give * np.maximum(wanted / distances - 1, 0)
        points = points + push.sum(axis=1, keepdims=True) * points - push @ points
    # Whatever overlap is left goes by moving everything apart.
    stretch = (wanted / (np.sqrt(_squared_distances(points, points)) + 1e-9)).max()
    return np.asarray((points - points.mean(axis=0)) * max(stretch, 1))


def _principal_axes(vectors: Array) -> Array:
    centred = vectors - vectors.mean(axis=0)
    values, axes = np.linalg.eigh(centred @ centred.T)
    points = np.zeros((len(vectors), 2))
    points[:, : len(values)] = (axes * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :2]
    # An axis's sign is arbitrary, and differs between linear algebra libraries.
    return points * np.where((points**3).sum(axis=0) < 0, -1, 1)


def _squared_distances(these: Array, those: Array) -> Array:
    squares = np.square(these).sum(axis=1)[:, None] + np.square(those).sum(axis=1)
    return np.asarray(np.maximum(squares - 2 * these @ those.T, 0))


def _sunflower(count: int) -> Array:
    """Evenly spread spots in the unit disc."""
    order = np.arange(count)
    angles, depths = order * _GOLDEN_ANGLE, np.sqrt((order + 0.5) / count)
    return np.column_stack([depths * np.cos(angles), depths * np.sin(angles)])


def _scatter(count: int) -> Array:
    """Evenly spread spots in the square from -1 to 1, by the plastic number's sequence."""
    return np.asarray(np.outer(np.arange(count) + 0.5, (0.7548776662, 0.5698402910)) % 1 * 2 - 1)
