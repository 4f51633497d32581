"""Fuzz the record and measurement readers: anything but a result or an `sg.Error` is a fault, and so is a hang.

    pip install atheris
    python benchmarks/fuzz_readers.py -max_total_time=120

Other options go to libFuzzer. The first byte of an input picks the file's name and the arguments, and the rest is its
content. A failing input is saved in the current folder; pass its path to run it again.
"""

import io
import runpy
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["swaygraph"]):
    from swaygraph import Error, read_measurement, read_record

SAMPLES = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "signals" / "samples.py"))
SHEET = "xl/worksheets/sheet1.xml"
NAMES = ["a.txt", "a.mat", "a.xlsx", "a.mseed", "a.sac", "sheet.xlsx"]
CALLS = [
    (read_record, {}),
    (read_record, {"units": "g", "dt": 0.01, "channel": 0}),
    (read_measurement, {}),
    (read_measurement, {"d": 0, "force": 1, "units": "SI"}),
]


def seeds():
    import obspy

    for name, content in (SAMPLES["RECORDS"] | SAMPLES["MEASUREMENTS"]).items():
        kind = "a" + Path(name).suffix
        yield kind if kind in NAMES else "a.txt", content.encode() if isinstance(content, str) else content
    yield "sheet.xlsx", zipfile.ZipFile(io.BytesIO(SAMPLES["RECORDS"]["book.xlsx"])).read(SHEET)
    yield "a.txt", SAMPLES["MEASUREMENTS"]["lab.csv"].encode("utf-16")
    for name, kind, options in [
        ("a.sac", "f4", {}),
        ("a.mseed", "f4", {"reclen": 256}),
        ("a.mseed", "i4", {"reclen": 256}),
    ]:
        trace = obspy.Trace(SAMPLES["VALUES"].astype(kind), {"delta": 0.01})
        trace.write(file := io.BytesIO(), format=name[2:].upper(), **options)
        yield name, file.getvalue()


def around(sheet):
    """A sound workbook around a mutated sheet, so that mutations get past the checksums."""
    source = zipfile.ZipFile(io.BytesIO(SAMPLES["RECORDS"]["book.xlsx"]))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        for member in source.namelist():
            book.writestr(member, sheet if member == SHEET else source.read(member))
    return file.getvalue()


def main():
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus")
        corpus.mkdir()
        for i, (name, content) in enumerate(seeds()):
            for call in range(len(CALLS)):
                (corpus / f"{i}-{call}").write_bytes(bytes([NAMES.index(name) * len(CALLS) + call]) + content)

        def read(data):
            kind, call = divmod(data[0] if data else 0, len(CALLS))
            path, (reader, options) = Path(folder, NAMES[kind % len(NAMES)]), CALLS[call]
            path.write_bytes(around(data[1:]) if path.stem == "sheet" else data[1:])
            try:
                result = reader(path, **options)
            except Error:
                return
            assert np.isfinite(result.values if reader is read_record else result.force).all()

        replay = any(not argument.startswith("-") for argument in sys.argv[1:])
        atheris.Setup([sys.argv[0], "-timeout=10", *sys.argv[1:], *([] if replay else [str(corpus)])], read)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
