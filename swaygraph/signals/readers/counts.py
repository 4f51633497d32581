"""The number of samples that a header promises."""

import re

import numpy as np

from swaygraph.errors import Error
from swaygraph.signals.readers.table import Table

_SAMPLES = r"(?:data[ _]?)?(?:samples|points|values|rows|data)"
_PROMISE = re.compile(
    rf"(?im)(?:^\W*|[,;\t] *|  )(?:(?P<exact>npts|ndata)|(?:total[ _])?(?:n|num|number|no\.?)[ _]?(?:of[ _])?{_SAMPLES}"
    rf'|sample[ _]?count|(?:total[ _])?(?:samples|points)(?= *[:=]))[ \t=:,;"]++(?P<size>\d{{1,12}})'
    r'(?=[ \t,;"]*+$|[,;\t ] *+[^\W\d][\w ]{0,20}[=:])'
)
_AMOUNT = re.compile(
    rf"(?im)(?:^\W*|[,;(] ?|\b(?:length|total|size|count|contains|holds|with)[ =:]+)(?P<size>\d{{1,12}}) {_SAMPLES}"
    r"(?= *(?:$|[,;)]|\.(?!\w)|@|(?:at|in total|of acc\w*|follow)\b))"
)
_A_PART = re.compile(
    r"(?i)block|buffer|trigger|window|fft|averag|smooth|filter|frame|packet|segment|cycle|chunk|delay|skip|overlap"
    r"|orig|raw|max|capacity|memory|missing|lost|dropped|removed|pad|before"
)
"""Words that make "4096 samples" the length of something other than the table."""


def _promises(notes: str) -> list[tuple[int, bool]]:
    """Each count, and whether it is surely that of the whole table."""
    found = [(int(match["size"]), bool(match["exact"])) for match in _PROMISE.finditer(notes[:100_000])]
    for line in notes[:100_000].split("\n"):
        amounts = _AMOUNT.finditer(line[:2000])
        found += [(int(match["size"]), False) for match in amounts if not _A_PART.search(line[: match.start("size")])]
    return found


def promised(notes: str) -> list[int]:
    """The numbers in remarks such as "NPTS = 600", "Number of samples: 600" and "600 samples"."""
    return [size for size, _ in _promises(notes)]


def check_count(table: Table) -> None:
    """Refuse a table that is shorter than its header says. Only NPTS is surely the whole count, and not a block's."""
    for size, exact in _promises(table.notes):
        series = [column.load() for column in table.columns]
        longest = max(series[::-1], key=len)
        if size in map(len, series) or size in range(0, len(longest) * len(series) + 1, len(longest) or 1):
            continue  # it may count the values of several columns together
        if size > len(longest) or (exact and len(series) < 3):
            counted(longest, size)


def counted(values: np.ndarray, size: int) -> np.ndarray:
    """The `size` values that a header promises. Zeros may fill the last line."""
    if len(values) < size:
        raise Error(
            f"the file is truncated: its header promises {size} values, and it holds {len(values)}. Get it again."
        )
    if len(values) > size + 10 or values[size:].any():
        raise Error(f"its header promises {size} values, but it holds {len(values)}. Correct the header.")
    return values[:size]
