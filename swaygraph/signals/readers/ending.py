"""Telling a text file that was cut off inside its last number from one that only lacks a final line break."""

import re

from swaygraph.errors import Error
from swaygraph.signals.readers.layout import cells_of
from swaygraph.signals.readers.source import split_numbers, to_number

TAIL = 50_000  # characters
_PARTS = re.compile(r"[-+]?(?P<mantissa>(?=[.,]?\d)\d*(?:[.,](?P<decimals>\d*))?)(?:[eEdD][-+]?(?P<exponent>\d+))?")


def check_ending(text: str, separator: str | None = None) -> None:
    """Refuse a text that stops in a number which lacks the exponent or the digits of those above it in its column.

    Without a `separator`, the numbers are one series that runs along the lines.
    """
    if not re.match(r"[\d.,]", text[-1:]):
        return
    if separator is None:
        cells = split_numbers(text[-2000:])[-40:]
    else:
        rows = [cells_of(line, separator) for line in text[-TAIL:].split("\n")[1:][-200:]]
        if not rows or not rows[-1] or text.endswith(separator):
            return
        cells = [row[len(rows[-1]) - 1] for row in rows if len(row) >= len(rows[-1])]
    *others, last = map(_PARTS.fullmatch, cells)
    above = [number for number in others if number]
    if last and len(above) >= 5 and _is_cut(last, above):
        raise Error(
            f"the file is truncated inside its last number, {last[0]!r}, which is shorter than those before it. "
            "Get a complete copy or delete that line. If the number is whole, end the line with a line break."
        )


def _is_cut(last: re.Match[str], above: list[re.Match[str]]) -> bool:
    if all(number["exponent"] for number in above):
        if last["exponent"]:
            return all(len(last["exponent"]) < len(number["exponent"]) for number in above) and any(
                number["exponent"].startswith("0") for number in above
            )
        # The general format drops the exponent of 0, 0.0001 and 999999, but none of those looks like a mantissa.
        return 1 <= to_number(last["mantissa"]) < 1000 or all(to_number(number["mantissa"]) < 1 for number in above)
    decimals = [number["decimals"] or "" for number in above]
    # Only a zero at the end shows that the writer keeps a fixed number of decimals.
    fixed = len(set(map(len, decimals))) == 1 and any(digits.endswith("0") for digits in decimals)
    significant = {len(re.sub(r"\D", "", number["mantissa"]).lstrip("0")) for number in [*above, last]}
    return fixed and not last["exponent"] and len(last["decimals"] or "") < len(decimals[0]) and len(significant) > 1
