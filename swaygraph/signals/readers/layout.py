"""Where the rows of numbers stand in a text, and what separates their cells."""

import collections
import csv
import dataclasses
import itertools
import re
from typing import Self

from swaygraph.errors import Error
from swaygraph.signals.readers.source import GROUPED, MAX_COLUMNS, NUMBER, split_numbers, to_number
from swaygraph.signals.units import hertz

is_number = re.compile(f"{NUMBER}|{GROUPED}", re.ASCII).fullmatch
_SHEET_ERROR = r"#[^\s#]+[!?]|#\w/\w"  # in any language, as in #DIV/0! and #N/A
_is_gap = re.compile(
    rf"(?i)|[-+]?(nan|inf(inity)?)|n/?a|null|none|#[a-z/0]+|(?-i:#[A-Z_\xc0-\xde\u0391-\u042f]+)|{_SHEET_ERROR}|-+|\?"
).fullmatch
COMMENTS = ("#", "%", "//", "!")
NO_SAMPLE = re.compile(
    r"(?i)\b(min|max|mean|av|median|st\.?d|sd|rms|sum|total|peak|range|offset|gain|scale|factor|unit|ch|col)"
)
_MAX_HEADER = 10_000


@dataclasses.dataclass(frozen=True)
class RowFormat:
    """What a usual row looks like: its separator, its number of cells, which are numbers, and how it starts."""

    separator: str
    width: int
    numeric: list[int]
    leads: frozenset[str]

    @classmethod
    def of(cls, rows: list[list[str]], separator: str) -> Self:
        if not rows:
            raise Error("no table of numbers was found in it. Check that this is the right file and that it is whole.")
        width = max(collections.Counter(map(len, rows)).most_common(), key=lambda item: item[::-1])[0]
        check_width(width)
        votes = collections.Counter(j for row in rows for j, cell in enumerate(row) if is_number(cell))
        most = max(votes.values())
        leads = collections.Counter(_lead(row[0]) for row in rows)
        usual = frozenset(lead for lead in leads if 4 * leads[lead] >= max(leads.values()))
        return cls(separator, width, sorted(j for j in votes if 2 * votes[j] >= most), usual)

    def is_data(self, line: str) -> bool:
        cells = cells_of(line, self.separator)
        if len(cells) > self.width and self.separator == " " and not all(map(is_number, cells)):
            return False  # a title that starts with a number
        if self.numeric[0] and cells and _lead(cells[0]) not in {"other", "empty", *self.leads}:
            return False  # a setting or a comment, above rows that start with a time stamp or an empty cell
        lead = next((cell for j in self.numeric[: len(cells)] if j < len(cells) and (cell := cells[j])), "")
        if lead.startswith("###") and not lead.strip("#"):  # Excel shows this for a number too wide for its column
            return len(cells) == self.width and any(map(is_number, cells))
        return bool(is_number(lead) or (lead and _is_gap(lead) and "--" not in lead and not line.startswith("# ")))

    def is_filled(self, line: str) -> bool:
        """Whether a line has the cells of a row, with a number wherever the rows have one."""
        cells = cells_of(line, self.separator)
        return self.numeric[-1] < len(cells) <= self.width and all(is_number(cells[j]) for j in self.numeric)

    def is_noted(self, line: str) -> bool:
        """Whether a line is a row with a note such as "#1 crack" in a first column that is mostly empty."""
        noted = self.numeric[0] and "empty" in self.leads and cells_of(line, self.separator)[0].strip("#%/! ")
        return bool(noted) and self.is_filled(line)

    def is_damaged(self, line: str) -> bool:
        """Whether a line at either end is a row with a spoilt first number, and so must not pass for a remark."""
        cells, (lead, *others) = cells_of(line, self.separator), self.numeric
        if not len(cells) == self.width > self.numeric[-1] or not all(is_number(cells[j]) for j in others):
            return False
        if lead and not self.is_data(self.separator.join(["0" if j == lead else x for j, x in enumerate(cells)])):
            return False
        if not others:
            return bool(re.fullmatch(r"[^\w#%]{0,2}\d*[.,]\d\S*", cells[lead][:100]))
        return bool(re.search(r"(?<![^\W\d])\d", cells[lead])) and not line.startswith(COMMENTS)

    def span(self, lines: list[str]) -> tuple[int, int]:
        """Where the rows of numbers start and end."""
        starts = (
            i for i, line in enumerate(lines[:_MAX_HEADER]) if self.is_data(line) and _begins(line, self.separator)
        )
        if (start := next(starts, None)) is None:
            raise Error(f"no row of numbers was found in its first {_MAX_HEADER:,} lines.")
        while start and self.is_damaged(lines[start - 1]):
            start -= 1
        end = len(lines)
        while end > max(start + 1, len(lines) - 100) and _is_remark(last := lines[end - 1]):
            stray = self.width == 1 and re.fullmatch(r"(?i)\s*(?!end|eof)\w+\s*", last[:100])
            if stray or self.is_data(last) or self.is_damaged(last):
                break
            end -= 1
        if start > 1 and not any(map(is_number, cells_of(lines[start - 2], self.separator))):
            headed = len(cells_of(lines[start - 2], self.separator)) >= self.width
            start -= headed and self._is_labelled_sample(lines[start - 1], lines[start : min(end, start + 50)])
        if end < len(lines) and (self.width > 2 or self.is_noted(lines[end])):
            end += self._is_labelled_sample(lines[end], lines[max(start, end - 50) : end][::-1])
        return start, end

    def _is_labelled_sample(self, line: str, beside: list[str]) -> bool:
        """Whether a row with a word for its step, such as "Initial", is a sample. One that only may be is an error."""
        cells, *rows = [cells_of(one, self.separator) for one in [line, *beside]]
        rows, others = [row for row in rows if len(row) == self.width], [j for j in self.numeric if j]
        if len(cells) != self.width or len(rows) < 2 or not others or others[-1] >= self.width:
            return False
        if not all(re.fullmatch(NUMBER, row[j]) for row in [cells, *rows] for j in others):
            return False
        noted = self.is_noted(line)
        if not noted and not (all(re.fullmatch(r"\w+", row[0]) for row in rows) and cells[0][:1].isalpha()):
            return False  # the first column holds no steps
        if re.fullmatch(r"(?i)(init(ial)?|start|final|end)( (step|state))?|#\d.*", cells[0]):
            return True
        columns = [[to_number(row[j]) for row in [cells, *rows]] for j in others]
        jumps = [[abs(b - a) for a, b in itertools.pairwise(column)] for column in columns]
        if NO_SAMPLE.search(cells[0]) or (not noted and any(first > 2 * max(later) for first, *later in jumps)):
            return False
        raise Error(
            f"the row {line.strip()[:40]!r} may be a sample. If so, start it like the others, or else delete it."
        )

    def count_lines(self, body: list[str]) -> int:
        """How many of the first lines give the number of samples and perhaps their step, and are not samples."""
        first, second, *_ = [cells_of(line, self.separator) for line in [*body[:2], ""]]
        if self._heads_wrapped(first, body):
            return 1
        if not (first and second and first[0].isdecimal() and len(first[0]) < 12 and is_number(first[-1])):
            return 0
        if len(first) == 2 != self.width and self.separator == " ":
            return 1
        extra = len(body) - int(first[0])
        fits = len(first) <= 2 and 1 <= extra <= 3 - len(first) and int(first[0]) > 2
        if fits and extra == 2 and not _is_round_step(second[0], body[2]):
            return 0  # the count is one short, and the second line is a sample
        return extra if fits and (len(first) == 2 or "." in second[0]) and second[0][:1] in "0.-+" else 0

    def _heads_wrapped(self, first: list[str], body: list[str]) -> bool:
        """Whether a row of another length than the others holds their count, a step, and then only their peak or 0."""
        if self.separator != " " or len(first) in (0, 1, self.width) or not all(re.fullmatch(NUMBER, x) for x in first):
            return False
        size, step, *others = map(to_number, first)
        if size < len(body) - 1 or size % 1 or not 0 < step < 1:
            return False
        cells = [cell for line in body[1:] for cell in cells_of(line, " ")]
        if size not in (len(cells), len(body) - 1) or not all(re.fullmatch(NUMBER, cell) for cell in cells):
            return False
        peak = max(abs(to_number(cell)) for cell in cells)
        return all(other == 0 or abs(abs(other) - peak) <= 0.01 * peak for other in others)


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise Error(f"it has more than the limit of {MAX_COLUMNS:,} columns. Put each sample on its own line.")


def _is_round_step(cell: str, sample: str) -> bool:
    """Whether a number is a round step or that of a whole rate, or is written in another way than a `sample` is."""
    step = to_number(cell) if re.fullmatch(NUMBER, cell) else 0
    if not 1e-9 < step < 1e9:
        return False
    return (
        step == float(f"{step:.0e}") or abs(1 / step - round(1 / step)) < 0.05 or len(cell) < len(sample.strip(" -+"))
    )


def _lead(cell: str) -> str:
    if cell.startswith(COMMENTS) and not (cell.startswith("###") or _is_gap(cell)):
        return "comment"
    return "word" if re.match(r"[^\W\d]", cell) else "other" if cell else "empty"


def _is_remark(line: str) -> bool:
    return not re.match(r'[\s"]*[-+.\d]*\d', line[:100])


def _begins(line: str, separator: str) -> bool:
    """Whether a line that starts as data does is data, and not a heading such as "-,kN" or "200 SPS"."""
    cells = [cell for cell in cells_of(line, separator) if cell]
    spoilt = rf"(?i)[-+]?(nan|inf)|{_SHEET_ERROR}" + ("|n/?a" if len(cells) == 1 else "")
    return (any(map(is_number, cells)) and not any(map(hertz, cells))) or all(
        re.fullmatch(spoilt, cell) for cell in cells
    )


def cells_of(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in split_numbers(line)]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else None
    except csv.Error as error:
        raise Error(f"the line {line[:40]!r} cannot be split into cells ({error}).") from None
    return [cell.strip() for cell in cells or line.rstrip(separator + " ").split(separator)]


def separator_of(sample: list[str], title: str) -> str:
    """The separator that splits the sample into the most numbers and the least else."""

    def score(separator: str) -> float:
        cells = [cell for line in sample for cell in cells_of(line[:2000], separator) if cell]
        numbers = [cell for cell in cells if is_number(cell) and "," not in cell[0] + cell[-1]]
        return len(numbers) - 0.4 * (len(cells) - len(numbers)) - 0.1 * sum(" " in cell for cell in numbers)

    best = max([mark for mark in ";\t|," if any(mark in line for line in sample)] + [" "], key=score)
    data = [line for line in sample if not _is_remark(line)]
    if best == " " and data and all("\t" in line and all(map(is_number, cells_of(line, "\t"))) for line in data):
        return "\t"  # any spaces only group the thousands
    whole = [line.strip() for line in sample]
    if best == "," and all(map(is_number, whole)) and any("." in x and "," not in x for x in whole):
        return " "  # one column, in which only the large numbers hold a comma
    if best == "," and "," not in re.sub(NUMBER, "", title) and "," not in re.sub(r"\d,\d", "", "".join(sample)):
        words = [word for line in sample for word in line.split()]
        if all(re.fullmatch(NUMBER, word) and "." not in word for word in words):
            if len(words) > len(sample) or any(re.search(r",0\d|^-0,", word) for word in words) or not is_number(title):
                return " "
            raise Error(f"{words[0]!r} may be one number with a decimal comma, or two. Add a line of column names.")
    return best
