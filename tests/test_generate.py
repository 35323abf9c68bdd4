import json

import margmap as mm
import numpy as np
import pytest
from click.testing import CliRunner
from margmap import generate
from margmap.cli import main


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def grid_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("grid") / "grid.uai"
    run("generate", "grid", 14, "--deterministic", 0.75, "--seed", 3, "--out", path)
    return path


def test_a_grid_has_its_share_of_functions_and_none_is_constant(grid_file):
    model = mm.read(grid_file)
    functions = [table for _, table in model.factors if np.isin(table, (0, 1)).all()]
    assert len(functions) == 147
    assert all(0 < table[..., 1].mean() < 1 for table in functions)
    assert model.scopes[15] == (1, 14, 15)
    assert model.log_evidence() == pytest.approx(0, abs=1e-9)


def test_a_seed_fixes_grids_and_queries():
    def drawn(seed):
        tables = [table.tolist() for _, table in generate.grid(6, seed=seed).factors]
        model = generate.grid(9)
        return [tables, *(generate.query(model, kind, seed=seed) for kind in ("easy", "hard"))]

    assert drawn(1) == drawn(1)
    assert all(first != second for first, second in zip(drawn(1), drawn(2), strict=True))


def test_an_easy_query_is_much_narrower_than_a_hard_one(grid_file, tmp_path):
    facts = {}
    for kind in ("easy", "hard"):
        run("generate", "query", grid_file, "--kind", kind, "--out", tmp_path / kind)
        facts[kind] = json.loads(run("info", grid_file, "--query", tmp_path / kind, "--json"))
        assert (facts[kind]["variables"], facts[kind]["query_variables"]) == (196, 98)
    easy, hard = facts["easy"], facts["hard"]
    assert 14 <= easy["unconstrained_width"] <= easy["constrained_width"] <= 24
    assert hard["constrained_width"] > 30


@pytest.mark.parametrize("kind", ["easy", "hard"])
def test_queries_leave_out_observed_and_one_state_variables(kind):
    factors = [(["a", "b"], np.ones((2, 3))), (["b", "fixed"], np.ones((3, 1)))]
    model = mm.Model({"a": 2, "b": 3, "fixed": 1, "alone": 2}, factors)
    assert generate.query(model, kind, 1, {"a": 0}) == ["b", "alone"]


def test_info_gives_the_memory_that_a_run_takes(grid_file, tmp_path):
    run("generate", "query", grid_file, "--kind", "hard", "--out", tmp_path / "query")
    arguments = ["info", grid_file, "--query", tmp_path / "query"]
    needed = json.loads(run(*arguments, "--json"))["memory"][17]
    query = mm.read_query(tmp_path / "query")
    result = mm.read(grid_file).marginal_map(
        query, algorithm="aobb", ibound=needed["ibound"], presolve=False, cache_limit=0
    )
    assert needed["wmb_bytes"] / 3 < result.stats.peak_bytes < 3 * needed["wmb_bytes"]
    assert "unconstrained width" in run(*arguments)


def test_bad_requests_are_refused_by_name(grid_file, tmp_path):
    out = tmp_path / "grid.uai"
    assert "size must be" in run("generate", "grid", 10**6, "-o", out, status=2)
    assert "from 0 to 1" in run("generate", "grid", 5, "--deterministic", 75, "-o", out, status=2)
    assert "seed" in run("generate", "query", grid_file, "--kind", "easy", "--seed", -1, status=2)
    assert "no variable" in run("info", grid_file, "--query", "196", status=2)
    assert not out.exists()
