"""A run's histories as a pandas table, CSV or MAT."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from swaygraph.errors import Error, caution
from swaygraph.files import as_path, replacing
from swaygraph.solvers.diagnosis import Unresolved

if TYPE_CHECKING:
    import pandas

    from swaygraph.simulation.run import Run

Selection = Sequence[str] | str | None
_CELLS_A_WRITE = 100_000
_MATLAB_NAME = 63


def histories(run: "Run", ports: Selection) -> dict[str, np.ndarray]:
    """`t`, and the ports asked for or else all outputs. A vector port gives a column for each entry."""
    if not isinstance(ports, Iterable | None):
        raise Error(f"ports must be a list of names, such as ['floor1.x'], not {ports!r:.60}.")
    columns = {"t": run.t}
    for name in run.ports if ports is None else [ports] if isinstance(ports, str) else ports:
        try:
            values = run[name]
        except Unresolved:
            if ports is not None:
                raise
            caution(f"{name} is left out, since the run cannot give it to the accuracy that was asked for.")
            continue
        columns |= {name: values} if values.ndim == 1 else {f"{name}[{i}]": part for i, part in enumerate(values.T)}
    return columns


def to_pandas(run: "Run", ports: Selection = None) -> "pandas.DataFrame":
    import pandas

    columns = histories(run, ports)
    return pandas.DataFrame(columns, index=pandas.Index(columns.pop("t"), name="t", copy=True))


def as_text(cell: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"[\t\r]|\s*[-=+@]", cell) else cell


def csv_rows(rows: Iterable[Iterable[Any]]) -> bytes:
    """Rows that may hold users' names, as CSV in UTF-8."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    return text.getvalue().encode("utf-8", "backslashreplace")


def to_csv(run: "Run", path: Any, ports: Selection = None) -> None:
    if (suffix := as_path(path).suffix.lower()) in (".xlsx", ".xls", ".mat"):
        raise Error(f"{path}: to_csv writes text, not {suffix}. Use to_mat, or run.to_pandas().to_excel(...).")
    columns = histories(run, ports)
    step = max(256, _CELLS_A_WRITE // len(columns))
    with replacing(path) as file:
        file.write(csv_rows([columns]))
        for start in range(0, len(run.t), step):
            rows = np.column_stack([values[start : start + step] for values in columns.values()])
            file.writelines((",".join(map(repr, row.tolist())) + "\n").encode("ascii") for row in rows)


def matlab_names(names: Iterable[str]) -> list[str]:
    """A valid variable name for each, all different, and none of them `ports`."""
    taken, repeats = {"ports": None}, dict[str, int]()
    for name in names:
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode("ascii")
        stem = re.sub(r"\W+", "_", plain.rstrip("]"))
        variable = stem = (stem if stem[:1].isalpha() else f"x{stem}")[:_MATLAB_NAME]
        while variable in taken:
            repeats[stem] = repeats.get(stem, 1) + 1
            suffix = f"_{repeats[stem]}"
            variable = stem[: _MATLAB_NAME - len(suffix)] + suffix
        taken[variable] = None
    return list(taken)[1:]


def to_mat(run: "Run", path: Any, ports: Selection = None) -> None:
    from scipy.io import savemat

    columns = histories(run, ports)
    variables = matlab_names(columns)
    legend = np.array(list(zip(variables, columns)), dtype=object)
    with replacing(path) as file:
        savemat(file, dict(zip(variables, columns.values()), ports=legend), oned_as="column")
