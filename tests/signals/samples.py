"""Small files of each format, written from the formats' layouts. Each record holds VALUES in cm/s2, 0.01 s apart."""

import io

import numpy as np
import openpyxl
import scipy.io

VALUES = np.round(250 * np.sin(2 * np.pi * np.arange(42) / 42 + 0.3), 3)  # one whole wave, so its mean is zero
TIMES = np.round(0.01 * np.arange(42), 2)


def wrapped(values, spec, across):
    return "".join("".join(f"{x:{spec}}" for x in values[i : i + across]) + "\n" for i in range(0, len(values), across))


def rows(separator, *columns):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns))


def mat(compressed=False, level="5", **variables):
    scipy.io.savemat(file := io.BytesIO(), variables, do_compression=compressed, format=level)
    return file.getvalue()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, table in sheets.items():
        sheet = book.create_sheet(name)
        for row in table:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def csmip(number, name, values):
    return (
        f"Corrected accelerogram   00000-X   Chan  {number}: {name}   from\nA made-up station\n"
        f"    42 points of accel data equally spaced at  .010 sec, in cm/sec2. (8f10.5)\n{wrapped(values, '10.5f', 8)}"
        f"    42 points of veloc data equally spaced at  .010 sec, in cm/sec.  (8f10.5)\n{wrapped(TIMES, '10.5f', 8)}"
        f"/&  ----------  End of data for channel  {number}  ----------\n"
    )


PEER = (
    "PEER NGA STRONG MOTION DATABASE RECORD\nMade up, 1/1/2000, Nowhere, 90\nACCELERATION TIME SERIES IN UNITS OF G\n"
)
IN_G = wrapped(VALUES / 980.665, "15.7E", 5)
RECORDS = {
    "new.AT2": PEER + "NPTS=     42, DT=   .0100 SEC,\n" + IN_G,
    "exponent.AT2": PEER + "NPTS=42, DT=1.0E-02 SEC\n" + IN_G,
    "old.AT2": PEER + "  42    0.0100    NPTS, DT\n" + IN_G,
    "one.V2": csmip(1, "360 Deg", VALUES),
    "cosmos.v2c": "Corrected acceleration    (Format v01.20 with 13 text lines)\nSta Chan  1: 340 deg\n"
    + " 100 Real-header values follow on  17 lines, Format= (6F13.6)\n"
    + wrapped([10.0 if i == 61 else -999.0 for i in range(100)], "13.6f", 6)
    + '   1 Comment line(s) follow, each starting with a "|":\n| made up\n'
    + "     42 acceleration pts, approx    1 secs, units=cm/sec2(04),Format=(8F10.5)\n"
    + wrapped(VALUES, "10.5f", 8)
    + "End-of-data for Chan 1 acceleration\n",
    "usgs.smc": "2 CORRECTED ACCELEROGRAM\n"
    + "*\n" * 10
    + wrapped([{15: 1, 16: 42}.get(i, -32768) for i in range(48)], "10d", 8)
    + wrapped([100 if i == 1 else 1.7e38 for i in range(50)], "15.7E", 5)
    + "| made up\n"
    + wrapped(VALUES, "10.5f", 8),
    "esm.ASC": "EVENT_NAME: MADE UP\nSAMPLING_INTERVAL_S: 0.010000\nNDATA: 42\nSTREAM: HNN\nUNITS: cm/s^2\n"
    + "DATA_TYPE: ACCELERATION\nUSER5: \n"
    + rows("", VALUES),
    "knet.NS": "Origin Time       2000/01/01 00:00:00\nLat.              41.0\nSampling Freq(Hz) 100Hz\n"
    + "Duration Time(s)  0.42\nDir.              N-S\nScale Factor      2(gal)/2000\nMemo.\n"
    + wrapped(np.round(1000 * VALUES).astype(int) + 777, "9d", 8),
    "table.csv": "time (s),acc (cm/s2)\n" + rows(",", TIMES, VALUES),
    "spaces.txt": "Time [s]  Acceleration [gal]\n" + rows("  ", TIMES, VALUES),
    "column.txt": "Made up\ndt = 0.01 s\nUnits: cm/s2\n" + rows("", VALUES),
    "wrapped.dat": "# dt: 10 ms\n# units: gal\n" + wrapped(VALUES, "10.5f", 5),
    "book.xlsx": xlsx(data=[("time (s)", "acc (cm/s²)"), *zip(TIMES, VALUES)]),
    "struct.mat": mat(True, record={"acc": VALUES, "fs": 100, "units": "cm/s2"}),
    "plain.mat": mat(t=TIMES, acc_gal=VALUES),
    "old.mat": mat(level="4", t=TIMES, acc_gal=VALUES),
}
FORCES = np.round(VALUES[::-1] / 7, 4)
MEASUREMENTS = {
    "lab.csv": "Time (s),Displacement (mm),Force (kN),Voltage\n" + rows(",", TIMES, VALUES, FORCES, TIMES + 1),
    "lab.txt": "Specimen 3\nTime\tAxial Load\tStroke\nsec\tkN\tmm\n" + rows("\t", TIMES, FORCES, VALUES),
    "lab.xlsx": xlsx(about=[["Specimen 3"]], data=[("t", "disp_mm", "force_kN"), *zip(TIMES, VALUES, FORCES)]),
    "stamped.csv": "Sampling rate: 100 Hz\nTimestamp,d (mm),F (kN)\n"
    + rows(",", [f"2020-12-31 23:59:{t:05.2f}" for t in TIMES], VALUES, FORCES),
    "lab.mat": mat(time=TIMES, disp_mm=VALUES, force_kN=FORCES),
}


def write(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name
