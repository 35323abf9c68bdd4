import math

import margmap as mm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx


def sums_given(model, joint, row, names):
    """The joint table of `names` at the filled cells of `row`, with the rest summed out."""
    filled = {name: state for name, state in row.items() if state is not None}
    sliced = joint[
        tuple(int(filled[v][1:]) if v in filled else slice(None) for v in model.variables)
    ]
    free = [name for name in model.variables if name not in filled]
    return np.einsum(sliced, range(len(free)), list(map(free.index, names)))


def check_rows(model, joint, random, count, missing):
    columns = [name for name in model.variables if name == "v0" or random.random() < 0.8]
    rows = [
        {
            v: None if random.random() < missing else str(random.choice(model.states[v]))
            for v in columns
        }
        for _ in range(count)
    ]
    targets = [name for name in model.variables if name == "v0" or random.random() < 0.4]
    values = model.log_likelihood(rows, strict=False)
    imputed = model.impute(rows, strict=False)
    predicted = model.predict(rows, targets, strict=False)
    for row, value, whole, best in zip(rows, values, imputed, predicted, strict=True):
        assert math.exp(value) == approx(
            sums_given(model, joint, row, []) / joint.sum(), rel=1e-9, abs=0
        )
        assert all(whole[name] == state for name, state in row.items() if state is not None)
        gaps = [name for name in columns if row[name] is None]
        for names, answer in ((gaps, whole), (targets, best)):
            sums = sums_given(model, joint, row | dict.fromkeys(names), names)
            if sums.any():
                assert sums[tuple(int(answer[v][1:]) for v in names)] == approx(
                    sums.max(), abs=0, rel=1e-9
                )
            else:
                assert all(answer[name] is None for name in names)


def test_rows_agree_with_enumeration(random_model):
    for seed in range(80):
        check_rows(*random_model(seed), np.random.default_rng(seed), count=25, missing=0.5)


def test_rows_too_wide_to_eliminate_go_to_the_solver(random_model):
    for seed in (1, 2):
        model, joint = random_model(seed, size=10, most_parents=9, counts=[4])
        check_rows(model, joint, np.random.default_rng(seed), count=4, missing=0.93)


@pytest.fixture
def typed():
    """Every variable is surest of its second state."""
    states = {"n": [3, 7], "b": [False, True], "s": ["x", "y"], "c": ["p", "q"], "f": [1, 2]}
    return mm.Model(states, [([name], [0.1, 0.9]) for name in states], bayesian=True)


def test_pandas_keeps_its_index_and_types(typed):
    columns = {
        "id": ["one", None],
        "n": pd.array([3, None], "Int16"),
        "b": pd.array([None, False], "boolean"),
        "s": pd.array(["x", None], object),
        "c": pd.Categorical(["p", None], ["q", "p"], ordered=True),
        "f": [1, math.nan],
    }
    frame = pd.DataFrame(columns).astype({"s": object}).set_axis(["k", "k"])
    before, filled = frame.copy(), typed.impute(frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(
        filled, frame.fillna({"n": 7, "b": True, "s": "y", "c": "q", "f": 2})
    )
    predicted = typed.predict(frame.drop(columns="f"), ["f", "n"])
    assert predicted.to_dict("list") == {"f": [2, 2], "n": [7, 7]}
    assert list(map(str, predicted.dtypes)) == ["int64", "Int16"]
    assert list(predicted.index) == list(typed.log_likelihood(frame).index) == ["k", "k"]
    assert typed.impute(frame[:0]).shape == (0, 6) and len(typed.predict(frame[:0], "n")) == 0
    assert typed.impute(frame.assign(s=math.nan))["s"].tolist() == ["y", "y"]


def test_polars_keeps_its_types(typed):
    schema = {
        "n": pl.Int8,
        "b": pl.Boolean,
        "s": pl.Categorical,
        "c": pl.Enum(["q", "p"]),
        "f": pl.Float32,
    }
    frame = pl.DataFrame([(3, False, "x", "p", 1), (None,) * 4 + (math.nan,)], schema, orient="row")
    filled = typed.impute(frame)
    assert filled.schema == frame.schema and filled.rows()[1] == (7, True, "y", "q", 2)
    assert typed.predict(frame, ["n"]).schema == {"n": pl.Int8}
    assert typed.log_likelihood(frame).to_list() == approx([5 * math.log(0.1), 0])


def test_a_column_widens_to_hold_a_state():
    model = mm.Model({"x": [1, 2.5], "y": [1, 300]}, [(["x"], [1, 2]), (["y"], [1, 2])])
    columns = {"x": [1, None], "y": [1, None]}
    for frame in (pd.DataFrame(columns, dtype="Int8"), pl.DataFrame(columns).cast(pl.Int8)):
        assert model.impute(frame).to_numpy().tolist() == [[1, 1], [2.5, 300]]


def test_arrays_come_back_as_arrays():
    model = mm.Model([2, 2], [([0, 1], [[1, 2], [4, 3]])])
    filled = model.impute(np.array([[0, np.nan], [np.nan, np.nan]], np.float32))
    assert filled.dtype == np.float32 and filled.tolist() == [[0, 1], [1, 0]]
    assert model.predict(np.array([[0, 0], [1, 1]]), [1]).tolist() == [[1], [0]]
    assert model.predict(np.array([[0], [1]]), [0]).tolist() == [[1], [1]]
    with pytest.raises(mm.InvalidInput, match="1 unnamed columns, for 2 variables"):
        model.log_likelihood(np.array([[0], [1]]))
    assert model.impute({0: [1, None], 1: [None, 1]})[1].tolist() == [0, 1]


def test_a_faulty_row_is_reported_by_its_number(garden):
    frame = pd.DataFrame({"rain": "no", "sprinkler": ["on", "off", "on"], "lawn": "wet"})
    for ask in (garden.log_likelihood, garden.impute, lambda rows: garden.predict(rows, "path")):
        with pytest.raises(mm.ImpossibleEvidence, match="row 1 "):
            ask(frame)
        with pytest.raises(mm.InvalidInput, match=r"row 2 .* no state 'wett'; did you mean 'wet'"):
            ask(frame.assign(lawn=["wet", "dry", "wett"]))
    values = garden.log_likelihood(frame.assign(lawn=["wet", "wet", "wett"]), strict=False)
    assert values[0] > values[1] == -math.inf and math.isnan(values[2])


def test_a_mistyped_column_is_not_summed_out(garden):
    with pytest.raises(
        mm.InvalidInput, match="column 'lawns' is not a variable, and 'lawn' has no"
    ):
        garden.predict({"path": ["wet"], "lawns": ["wet"]}, "rain")
    assert garden.impute({"RAIN": [None], "Path": ["wet"]})["RAIN"].tolist() == ["yes"]
