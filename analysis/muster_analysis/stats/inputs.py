"""Turns what callers pass into checked arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muster_station.errors import MusterError

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Codes = NDArray[np.integer]
Flags = NDArray[np.bool_]
Label = str | int | float

SMALLEST = 1e-15


class BadInput(MusterError, ValueError):
    """Data or a parameter that no statistic can be computed from."""


def probability(name: str, value: float) -> float:
    if not 0 < value < 1:
        raise BadInput(f"{name} must lie between 0 and 1 (5% is 0.05), not {value:g}.")
    if value < SMALLEST:
        raise BadInput(f"{name} is too small to work with: the least is {SMALLEST:g}.")
    return value


def tail(confidence: float, sides: int) -> float:
    """The chance left beyond one limit of an interval."""
    if sides not in (1, 2):
        raise BadInput(f"sides must be 1 or 2, not {sides}.")
    if not 0.5 <= confidence < 1:
        raise BadInput(
            f"confidence must be at least 0.5 and below 1 (95% is 0.95), not {confidence:g}."
        )
    return (1 - confidence) / sides


def floats(values: ArrayLike) -> Floats:
    """What a masked array hides is missing: NumPy would hand over the number beneath."""
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return np.asarray(values, np.float64)


def numbers(name: str, values: ArrayLike) -> Floats:
    """One list of numbers, none of them missing."""
    try:
        array = floats(values)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{name} must be numbers: {error}.") from error
    if array.ndim != 1:
        raise BadInput(f"{name} must be one list, not an array of shape {array.shape}.")
    if array.size and np.isnan(array.min()):
        raise BadInput(
            f"{name} has {np.isnan(array).sum()} missing (NaN) of {array.size} values. "
            "Count those apart, as failures to acquire, and leave them out."
        )
    return array


def outcomes(errors: ArrayLike, trials: ArrayLike | None = None) -> tuple[Floats, Floats]:
    """Errors and trials per entry. Without `trials`, each entry is one trial."""
    wrong = numbers("errors", errors)
    tried = np.ones(wrong.size) if trials is None else numbers("trials", trials)
    same_length(errors=wrong, trials=tried)
    whole = (wrong == np.floor(wrong)) & (tried == np.floor(tried))
    if not (whole & (wrong >= 0) & (wrong <= tried)).all():
        raise BadInput(
            "errors must be true or false (1 or 0) for each trial; "
            "or, with trials given, a whole count from 0 to that entry's trials."
        )
    return wrong, tried


def same_length(**arrays: NDArray[np.generic] | None) -> None:
    sizes = {name: len(array) for name, array in arrays.items() if array is not None}
    if len(set(sizes.values())) > 1:
        found = ", ".join(f"{size} {name}" for name, size in sizes.items())
        raise BadInput(f"Each list needs one entry per trial, but there are {found}.")


def levels(labels: ArrayLike) -> tuple[list[Label], Ints]:
    """The distinct labels in order, and each entry's index among them."""
    entries = _labels(labels).tolist()
    try:
        names = sorted(set(entries))
    except TypeError as error:
        raise BadInput("Labels must be all text or all numbers, with none missing.") from error
    if any(name is None or name != name for name in names):
        raise BadInput("A label is missing (None or NaN). Give every trial one.")
    index = {name: code for code, name in enumerate(names)}
    return names, np.fromiter(map(index.__getitem__, entries), np.intp, len(entries))


def codes(*columns: ArrayLike) -> tuple[int, list[Ints]]:
    """How many people there are, and each column with those people numbered from 0."""
    arrays = [_labels(column) for column in columns]
    filled = [array for array in arrays if array.size]
    if not filled:
        return 0, [np.zeros(0, np.intp) for _ in arrays]
    if len({array.dtype.kind in "iufb" for array in filled}) > 1:
        filled = [array.astype(object) for array in filled]  # NumPy would turn 1 into "1".
    joined = np.concatenate(filled) if len(filled) > 1 else filled[0]
    if joined.dtype.kind in "iu" and joined.min() >= 0 and joined.max() < 4 * joined.size + 4096:
        joined = joined.astype(np.intp, copy=False)
        present = np.bincount(joined) > 0
        count = int(present.sum())
        coded = joined if count == present.size else (np.cumsum(present) - 1)[joined]
    else:
        names, coded = levels(joined)
        count = len(names)
    return count, np.split(coded, np.cumsum([array.size for array in arrays[:-1]], dtype=np.intp))


def _labels(labels: ArrayLike) -> NDArray[np.generic]:
    array = np.asarray(labels)
    if array.ndim != 1:
        raise BadInput("Subjects, targets and groups must each be one list, one entry per trial.")
    return array
