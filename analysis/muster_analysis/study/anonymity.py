"""Which groups of people are too small to be shown alone."""

from collections.abc import Callable, Mapping, Sequence


def too_few(
    sizes: Mapping[str, int], smallest: int, together: Callable[[list[str]], int] | None = None
) -> list[str]:
    """The groups to hide together, in the order given.

    The total less the groups shown gives the sum of the hidden ones. So the next smallest join
    them until that sum, too, is of at least `smallest` people. Where groups can share people,
    `together` counts the people in some of them.
    """
    together = together or (lambda groups: sum(sizes[group] for group in groups))
    rising = sorted((group for group in sizes if sizes[group]), key=lambda g: (sizes[g], g))
    count = sum(sizes[group] < smallest for group in rising)
    while 0 < count < len(rising) and together(rising[:count]) < smallest:
        count += 1
    hidden = set(rising[:count])
    return [group for group in sizes if group in hidden]


def merged(sizes: Mapping[str, int], smallest: int) -> dict[str, str]:
    """The label to show each group under: its own, or one for several, such as "male or other"."""
    hidden = too_few(sizes, smallest)
    return {group: group for group in sizes} | dict.fromkeys(hidden, either(hidden))


def either(labels: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(labels[:-1]), *labels[-1:])))
