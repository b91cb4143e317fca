"""Reading tables as users hold them. Nothing here trains a network."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from mixlet.data.dataset import Dataset, Given
from mixlet.data.schema import UNSEEN, Schema
from mixlet.data.table import Table

N = 40
NUMBERS = np.where(np.arange(N) % 7 == 3, np.nan, np.arange(N) * 1.25)
WORDS = [["b", "a", None, "c"][i % 4] for i in range(N)]
CODES = np.tile([1, 0, np.nan, 2], N // 4)
TIMES = pd.date_range("1969-12-20", periods=N, freq="37h1s")
SECONDS = np.array([(time - pd.Timestamp(0)).total_seconds() for time in TIMES])
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}


def infer(X, declared=None):
    return Schema.infer(Table(X, "X"), declared)


def read(X, schema=None):
    """Read all the rows, and check that a few of them, which take another way, come out alike."""
    schema = schema or infer(X)
    matrix = schema.read(Table(X, "X"))
    np.testing.assert_array_equal(schema.read(Table(X[:5], "X")), matrix[:5])
    return matrix


def one(column):
    return pd.DataFrame({"c": column})


@pytest.mark.parametrize("make", LIBRARIES.values(), ids=LIBRARIES)
def test_every_library_gives_the_same_matrix(make):
    times = list(TIMES.to_pydatetime())
    columns = {
        "number": [None if np.isnan(x) else float(x) for x in NUMBERS],
        "flag": [i % 2 == 0 for i in range(N)],
        "word": WORDS,
        "moment": times,
        "day": [time.date() for time in times],
        "clock": [time.time() for time in times],
        "wait": [time - times[0] for time in times],
        "price": [Decimal(i) / 4 for i in range(N)],
        "id": [f"row {i}" for i in range(N)],
    }
    kinds = [column.kind for column in infer(make(columns)).columns]
    assert kinds == "number number levels date date time duration number unused".split()  # noqa: SIM905
    i, clock = np.arange(N), SECONDS % 86400
    expected = [NUMBERS, 1 - i % 2, CODES, SECONDS, SECONDS - clock, clock, SECONDS - SECONDS[0]]
    np.testing.assert_array_equal(read(make(columns)).T, [*expected, i / 4, i * np.nan])


@pytest.mark.parametrize(
    "X",
    [
        one(pd.Series(WORDS, dtype=object)),
        one(pd.Series(WORDS, dtype="string")),
        one(pd.Categorical(WORDS, ["c", "z", "b", "a"])),
        pl.DataFrame({"c": pl.Series(WORDS, dtype=pl.Enum(["c", "b", "a"]))}),
        pa.table({"c": pa.array(WORDS).dictionary_encode()}),
        [[word] for word in WORDS],
        np.ma.masked_equal([[word or "?"] for word in WORDS], "?"),
    ],
    ids=lambda X: type(X).__name__,
)
def test_text_of_any_type_becomes_levels(X):
    np.testing.assert_array_equal(read(X)[:, 0], CODES)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_the_same_instant_reads_alike_in_any_zone_and_unit(unit):
    utc = TIMES.tz_localize("UTC")
    for column in utc, utc.tz_convert("Asia/Kathmandu"), utc.tz_convert("-03:30"):
        np.testing.assert_array_equal(read(one(column.as_unit(unit)))[:, 0], SECONDS)
        np.testing.assert_array_equal(read(one(column.astype(str)))[:, 0], SECONDS)
    np.testing.assert_array_equal(read(TIMES.as_unit(unit).to_numpy()[:, None])[:, 0], SECONDS)
    with pytest.raises(ValueError, match=r"column 'c'.*expected dates with a time zone"):
        read(one(TIMES), infer(one(utc)))


def test_numbers_and_dates_as_text_read_as_the_clean_columns():
    text = [" n/a" if np.isnan(x) else f" {x} " for x in NUMBERS]
    np.testing.assert_array_equal(read(one(text))[:, 0], NUMBERS)
    np.testing.assert_array_equal(read(one(TIMES.astype(str)))[:, 0], SECONDS)
    np.testing.assert_array_equal(
        read(one([dt.date(1970, 1, 2), None] * 4))[:2, 0], [86400, np.nan]
    )


@pytest.mark.parametrize(
    ("column", "odd"),
    [
        ([*map(str, range(30)), "broken", "7"], "'broken' in row 30"),
        ([f"{i},5" for i in range(30)], "'0,5' in row 0"),
        (["999", *(f"${i},000" for i in range(30))], r"'\$0,000' in row 1"),
        ([f"{i + 1}/2/2020" for i in range(20)], "'1/2/2020' in row 0"),
        ([f"Mar {i + 1}, 2020" for i in range(20)], "'Mar 1, 2020' in row 0"),
    ],
)
def test_text_that_is_nearly_numbers_or_dates_is_refused(column, odd):
    with pytest.raises(ValueError, match=f"column 'c' has {odd}.*categorical_features"):
        read(one(column))
    assert infer(one(column), ["c"]).columns[0].has_levels


def test_a_few_labels_that_look_like_numbers_are_levels():
    assert infer(one(["0", "1", "2", "3+"] * 5)).columns[0].levels == ["0", "1", "2", "3+"]


def test_levels_are_matched_whatever_type_holds_them():
    schema = infer(one(pd.Categorical([0.1, 0.7, 12.0])))
    for column in np.float32([0.7, 12, 0.1]), ["0.7", "12", "0.1"]:
        assert read(one(column), schema)[:, 0].tolist() == [1, 2, 0]
    assert read(one([5.5, np.nan]), schema)[0, 0] == UNSEEN


def test_another_spelling_of_a_level_is_named():
    with pytest.warns(UserWarning, match=r"column 'c' has 'B ' in row 1.*training had 'b'"):
        assert read(one(["a", "B "]), infer(one(WORDS)))[1, 0] == UNSEEN


@pytest.mark.parametrize("labels", [[1, 2, 3], ["a", "b", "c"]])
def test_codes_in_place_of_labels_are_refused(labels):
    column = pd.Categorical(labels * 9)
    with pytest.raises(ValueError, match=r"column 'c' has 0 in row 0.*not their codes"):
        read(one(column.codes), infer(one(column)))


def test_declared_columns_hold_codes():
    X = pd.DataFrame({"a": [3, 1, 3], "b": [3, 1, 3]})
    for declared in ["b"], [1], [-1], "b", [False, True]:
        assert [column.kind for column in infer(X, declared).columns] == ["number", "codes"]
    assert read(X - 1, infer(X, ["b"])).tolist() == [[2, UNSEEN], [0, UNSEEN], [2, UNSEEN]]
    with pytest.raises(ValueError, match="categorical_features names 'z'"):
        infer(X, ["z"])


def test_floats_are_not_copied():
    X = np.ones((50, 3), dtype=np.float32)
    assert read(X) is X
    assert np.shares_memory(read(pd.DataFrame(X, copy=False)), X)


def test_rows_with_the_same_labels_in_another_order_are_refused():
    X, y = one(NUMBERS), pd.Series(SECONDS)

    def dataset(*others):
        return Dataset.read(infer(X), Table(X, "X"), Given(X, *others))

    with pytest.raises(ValueError, match="X and y have the same index labels in another order"):
        dataset(y[::-1], None)
    with pytest.raises(ValueError, match="X and groups have the same"):
        dataset(y, None, y[::-1])
    assert len(dataset(y.set_axis(y.index + 100), None)) == N
