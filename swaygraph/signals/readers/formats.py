"""Telling a file's format from its first bytes, and naming the formats that are not read."""

import re
from pathlib import Path

from swaygraph.errors import Error

_TABLES = {
    "XLSX": rb"PK\x03\x04",
    "MAT": rb"MATLAB [57]\.\d",
    "TDMS": rb"TDSm.\0\0\0",
    "UFF": rb"\s*-1 *\r?\n +(15|18|55|58b?|82|151|164|1858|24\d\d)\b",
}
_SAVE = "Save the series as CSV, XLSX or MAT."
_CORRECTED = "Read the corrected acceleration, which ends in .V2."
_UNREAD = [
    (rb"\xd0\xcf\x11\xe0", "an old Excel workbook (XLS) or one with a password", "Save it as XLSX or CSV."),
    (rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis", "an OpenDocument file", "Save it as XLSX or CSV."),
    (rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{1,200}?\.npy", "a NumPy file", "Load it with numpy.load."),
    (rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a", "a compressed archive", "Unpack it first."),
    (rb"\x89HDF", "an HDF5 file", _SAVE),
    (rb"PAR1\x15", "a Parquet file", _SAVE),
    (rb"%PDF-\d|\x89PNG|\xff\xd8\xff", "a document or a picture", "Check that this is the right file."),
    (rb"TDSh.\0\0\0", "the index of a TDMS file", "Read the file that ends in .tdms."),
    (rb"MS\x03", "a miniSEED 3 file", "Convert it to miniSEED 2."),
    (rb"KMI[\0\1]", "a Kinemetrics EVT file", "Convert it to miniSEED with ObsPy."),
]
_UNREAD_TEXT = [
    (r"\A\s*<(!doctype html|html)", "a web page", "Download the data file itself."),
    (r"\A\s*<\?xml", "an XML file", _SAVE),
    (r'\A\s*(\[\s*)?\{\s*"[^"\n]*"\s*:(?!.*\}\s*\n[^{\]\s])', "a JSON file", _SAVE),
    (r"\A *(un)?corrected accelerogram.*(gns|geological (and|&) nuclear|\nsite )", "a GeoNet V1A or V2A file", _SAVE),
    (r"\A *uncorrected accelerogram", "an uncorrected CSMIP volume 1 (V1) file", _CORRECTED),
    (r"\A *response and fourier amplitude spectra", "a CSMIP volume 3 (V3) file of spectra", _CORRECTED),
    (r"\A *\* *vol\d\w* +file", "a file of Iran's BHRC network", _SAVE),
    (r"^WID2 \d{4}/", "a GSE2 file", "Convert it to miniSEED with ObsPy."),
]


def opening(content: bytes) -> str:
    """The ASCII characters at the start of a file, which hold the marks of text formats in any encoding."""
    return re.sub(rb"\r\n?", b"\n", re.sub(rb"[\0\x80-\xff]", b"", content[:16_000])).decode("ascii").lstrip("\n")


def table_format(path: Path, content: bytes) -> str | None:
    """The name of the format, if the file is a table in anything but plain text. Formats that are not read raise."""
    found = [entry[1:] for entry in _UNREAD if re.match(entry[0], content[:300], re.DOTALL)]
    kind = next((kind for kind, mark in _TABLES.items() if re.match(mark, content[:300], re.DOTALL)), None)
    if not (found or kind) and path.suffix.lower() == ".mat" and b"\0" in content[:20]:
        return "MAT"  # version 4 has no mark
    head = "" if kind else opening(content)
    if not re.search(r"(?i)\A.*\(format v\d", head):  # COSMOS shares its first words with CSMIP
        found += [entry[1:] for entry in _UNREAD_TEXT if re.search(entry[0], head, re.IGNORECASE | re.MULTILINE)]
    if found:
        raise Error(f"this is {found[0][0]}, which is not read. {found[0][1]}")
    return kind
