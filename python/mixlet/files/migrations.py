"""Records of older format versions, as those of the next. They work on the header's JSON."""

from collections.abc import Callable
from typing import Any

_NAN = {"type": "float", "value": "nan"}


def _from_version_1(record: Any) -> Any:
    """Gather a model's fields into a schema and a head. Its members' answers stay as they were."""
    if "model_" not in record:
        return record
    old = record["model_"]
    categories = dict(old["categories"]["items"])
    if not set(categories) <= set(range(n_columns := _count(old["n_columns"]))):
        raise ValueError("its categories are not those of its columns")
    # In version 1, an unseen level counted as a gap.
    columns = [
        {"type": "Column", "kind": "levels", "levels": categories[j], "unseen": _NAN}
        if j in categories
        else {"type": "Column"}
        for j in range(n_columns)
    ]
    members = [
        member | {"features": {"type": "Features", "table": member["features"]}}
        for member in old["members"]
    ]
    head = {"loss": members[0]["network"]["loss"], "center": old["center"], "scale": old["scale"]}
    if record["type"] == "MDNRegressor":
        head |= {"type": "Densities", "families": old["families"]}
    elif record["type"] == "NetClassifier":
        head |= {"type": "Classes", "classes": record.pop("classes_")}
    else:
        head |= {"type": "Points"}
    schema = {"type": "Schema", "columns": columns}
    model = {"type": "Model", "schema": schema, "members": members, "head": head}
    return record | {"model_": model | {"seed": old["seed"]}}


def _count(n_columns: int) -> int:
    """Keep a small file from claiming more columns than memory holds."""
    if not 0 < n_columns <= 10**6:
        raise ValueError(f"it claims {n_columns} columns")
    return n_columns


#: From each version to the next.
MIGRATIONS: dict[int, Callable[[Any], Any]] = {1: _from_version_1}
