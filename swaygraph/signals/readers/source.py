"""What every reader shares: the file's bytes, its limits, and numbers as text."""

import contextlib
import importlib
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from swaygraph.errors import Error

MAX_BYTES = 1_000_000_000
"""The most that a file may hold, before or after decompression."""
MAX_COLUMNS = 16_384
NUMBER = r"[-+]?(?:\d{1,400}(?:[.,]\d{0,400})?|[.,]\d{1,400})(?:[eEdD][-+]?\d{1,4})?"
GROUPED = (
    r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3}){1,9}\.\d{0,99}|(?:,\d{3}){2,9}|(?:\.\d{3}){1,9},\d{0,99}|(?:\.\d{3}){2,9}"
    r"|(?:[ '\u2019]\d{3}){1,9}(?:[.,]\d{0,99})?)"
)
"""A number with its thousands set apart, in a way that cannot be taken for decimals."""
is_ambiguous = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}").fullmatch
# A wider choice makes the detector take a lone µ or ² for a letter of another script.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "latin-1"]


@contextlib.contextmanager
def reading(path: Path) -> Iterator[bytes]:
    """The content of a file. An `Error` raised meanwhile is given the file's name."""
    try:
        if not path.is_file():
            raise Error("this is not a file." if path.exists() else "there is no such file. Check the path.")
        check_size(path.stat().st_size)
        yield path.read_bytes()
    except OSError as error:
        raise Error(f"{path}: it cannot be read ({error.strerror or error}).") from None
    except Error as error:
        raise Error(f"{path}: ", error) from None


@contextlib.contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Report any failure of a binary format's decoder as a damaged file."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        raise Error(f"this {kind} file is damaged or truncated ({error!s:.100}). Get a fresh copy.") from None


def check_size(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise Error(f"it holds more than the limit of {limit // 10**6:,} MB of data. Split it, or keep fewer columns.")


def optional(module: str, kind: str, extra: str) -> Any:
    """The library that reads files of this `kind`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return importlib.import_module(module)
    except ImportError:
        raise Error(f'reading {kind} needs {module}: pip install "swaygraph[{extra}]".') from None


def text_of(content: bytes) -> str:
    import chardet

    content = content.removesuffix(b"\x1a")  # DOS ends a file with this
    encoding = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    try:
        text = content.decode(encoding) if encoding else "\0"
    except UnicodeDecodeError as error:
        raise Error(f"byte {error.start} is not {encoding} text like the rest. It is damaged or truncated.") from None
    if "\0" in text:
        raise Error("this is not text or a known binary format. Save it as CSV, as XLSX or as MAT.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    for mark, plain in zip("\u2212\xa0\u2009\u202f\ufeff\x1a", ["-", " ", " ", " ", "", ""]):
        text = text.replace(mark, plain)
    return text


def ungrouped(text: str, decimal: str) -> str:
    """A number whose decimals follow the mark `decimal`, without the marks between its thousands."""
    if decimal == "." and text.count(".") > 1:
        decimal = ","
    return re.sub(r"[ '\u2019.]" if decimal == "," else r"[ '\u2019,]", "", text)


def to_number(text: str) -> float:
    """A match of NUMBER, with a decimal point or comma, as a float."""
    return float(text.lower().replace("d", "e").replace(",", "."))


def split_numbers(text: str) -> list[str]:
    """Words between spaces. A minus sign also starts a word where fixed-width numbers touch."""
    return re.sub(r"-(?<=\d-)(?=\d{0,20}\.)", " -", text).split()
