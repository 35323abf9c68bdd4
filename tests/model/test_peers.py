"""Conversions and files, against the real packages."""

import math
import warnings

import margmap as mm
import numpy as np
import pytest
from pytest import approx

gum = pytest.importorskip("pyagrum")
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    inference = pytest.importorskip("pgmpy.inference")
    readwrite = pytest.importorskip("pgmpy.readwrite")


@pytest.fixture
def models(random_model):
    return [random_model(seed, size=5, counts=[2, 3, 4]) for seed in range(8)]


def test_the_peers_give_the_same_answers_on_converted_models(models):
    for model, joint in models:
        expected = joint.sum((0, 1, 2, 3)) / joint.sum()
        in_pgmpy, in_agrum = model.to_pgmpy(), model.to_pyagrum()
        found = inference.VariableElimination(in_pgmpy).query(["v4"], show_progress=False).values
        assert found / found.sum() == approx(expected)
        engine = gum.LazyPropagation if model.bayesian else gum.ShaferShenoyMRFInference
        assert engine(in_agrum).posterior("v4").tolist() == approx(expected)
        for back in (mm.from_pgmpy(in_pgmpy), mm.from_pyagrum(in_agrum)):
            assert (back.states, back.bayesian) == (model.states, model.bayesian)
            best = model.mpe()
            assert back.log_value(best.assignment) == approx(best.log_value)
            assert back.log_evidence() == approx(math.log(joint.sum()))


def test_pgmpy_tables_may_order_a_parents_states_differently(garden, same_model):
    network = garden.to_pgmpy()
    table = network.get_cpds("path")
    table.values, table.state_names["rain"] = np.flip(table.values, 1), ["yes", "no"]
    same_model(mm.from_pgmpy(network), garden)


@pytest.mark.parametrize("extension", ["bif", "xmlbif", "net", "xdsl"])
def test_files_pass_between_the_programs(tmp_path, models, same_model, extension):
    model, _ = max(models[::2], key=lambda pair: max(map(len, pair[0].scopes)))
    path = str(tmp_path / f"model.{extension}")
    getattr(readwrite, f"{extension.upper()}Writer")(model.to_pgmpy()).write(path)
    same_model(mm.read(path), model, tolerance=1e-4)
    model.write(path)
    reader = getattr(readwrite, f"{extension.upper()}Reader")
    same_model(mm.from_pgmpy(reader(path).get_model()), model, tolerance=1e-4)

    path = path.replace("xmlbif", "bifxml")
    gum.saveBN(model.to_pyagrum(), path)
    same_model(mm.read(path), model, tolerance=1e-5)
    if extension != "xdsl":
        model.write(path)
        same_model(mm.from_pyagrum(gum.loadBN(path)), model, tolerance=1e-6)


@pytest.mark.parametrize(
    ("writer", "extension"), [("pyagrum", "uai"), ("pyagrum", "xdsl"), ("pgmpy", "uai")]
)
def test_a_deviant_file_is_read_rightly_or_refused(tmp_path, models, writer, extension):
    path, refusals = tmp_path / f"model.{extension}", 0
    for model, joint in models[::2]:
        if writer == "pgmpy":
            readwrite.UAIWriter(model.to_pgmpy()).write(str(path))
        else:
            gum.saveBN(model.to_pyagrum(), str(path))
        text = path.read_text()
        for edited in (text, text.replace("  ", " ").replace("3.3.1", "9.0").replace("\n", "\n\n")):
            path.write_text(edited)
            try:
                back = mm.read(path)
            except mm.FileError as error:
                assert f'dialect="{writer}"' in str(error)
                back, refusals = mm.read(path, dialect=writer), refusals + 1
            assert back.mpe().log_value == approx(math.log(joint.max()), abs=1e-4)
    assert refusals


def test_networkx(garden, lattice):
    assert set(garden.to_networkx().predecessors("lawn")) == {"rain", "sprinkler"}
    assert lattice(3).to_networkx().degree[4] == 4
