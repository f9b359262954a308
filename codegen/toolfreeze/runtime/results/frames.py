"""Read data frames as rows, and arrays as items, without importing their libraries."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def rows_of(table: Any) -> list[Any] | None:
    """Return the rows of a pandas, Polars or Arrow table as dicts, or None for anything else."""
    kind = type(table)
    if hasattr(kind, "to_dicts"):
        return list(table.to_dicts())
    if hasattr(kind, "to_pylist"):
        return list(table.to_pylist())
    if not (hasattr(kind, "to_dict") and hasattr(table, "columns")):
        return None
    if len(set(table.columns)) < len(table.columns):
        raise TypeError(f"the {kind.__name__} has two columns of one name")
    if _has_labels(table):
        table = table.reset_index()
    if not hasattr(table, "dtypes"):
        return list(table.to_dict(orient="records"))
    # A column at a time is several times faster than pandas' own `to_dict`.
    rows: list[dict[Any, Any]] = [{} for _ in range(len(table))]
    for name, column in table.items():
        for row, cell in zip(rows, _cells(column), strict=True):
            row[name] = cell
    return rows


def _cells(column: Any) -> Any:
    """Return a pandas column's values in Python's types, with None for those that are missing."""
    if hasattr(column.array, "to_pydatetime"):
        cells = column.array.to_pydatetime()
    else:
        cells = column.to_numpy(object, copy=True)
    cells[column.isna().to_numpy()] = None
    return cells.tolist()


def items_of(array: Any) -> Any:
    """Return the content of a NumPy value or of a pandas or Polars series, in Python's types."""
    if _has_labels(array):
        return array.to_dict() if array.index.is_unique else rows_of(array.to_frame())
    if type(array).__module__ == "numpy" and array.dtype.name == "datetime64[ns]":
        # `tolist` would give counts of nanoseconds, which a datetime cannot hold.
        array = array.astype("datetime64[us]")
    return array.tolist() if hasattr(array, "tolist") else array.to_list()


def _has_labels(table: Any) -> bool:
    """Whether a pandas object's index is data, as after `groupby`, and not just row numbers."""
    index: Any = getattr(table, "index", None)
    if not hasattr(index, "names"):
        return False
    if any(name is not None for name in index.names):
        return not set(index.names) <= set(getattr(table, "columns", ()))
    return len(index) > 0 and index.dtype.kind not in "iu"


def is_keyed(value: object) -> bool:
    """Whether `dict` can read `value`, as it can a mapping or an `sqlite3.Row`."""
    return hasattr(type(value), "keys") and hasattr(type(value), "__getitem__")
