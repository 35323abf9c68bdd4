"""The shared marginal MAP cases: known optima, and assignments rescored without the solver."""

import csv
from itertools import combinations

import margmap as mm
import numpy as np
import pytest


def rescore(model, fixed):
    """ln of the sum over all other variables, by plain variable elimination."""
    tables = [([v], np.zeros(len(model.states[v]))) for v in model.variables if v not in fixed]
    for scope, values in model.factors:
        with np.errstate(divide="ignore"):
            logs = np.log(values[tuple(fixed.get(v, slice(None)) for v in scope)])
        tables.append(([v for v in scope if v not in fixed], logs))
    around = {v: set() for v in model.variables if v not in fixed}
    for scope, _ in tables:
        for v in scope:
            around[v] |= set(scope) - {v}

    def missing_edges(v):
        return sum(b not in around[a] for a, b in combinations(around[v], 2))

    while around:
        variable = min(around, key=missing_edges)
        kept = sorted(around.pop(variable))
        for v in kept:
            around[v] = (around[v] | set(kept)) - {v, variable}
        axes, product = [variable, *kept], 0
        for scope, logs in (table for table in tables if variable in table[0]):
            shape = [len(model.states[v]) if v in scope else 1 for v in axes]
            product = product + logs.transpose(np.argsort([axes.index(v) for v in scope])).reshape(
                shape
            )
        tables = [table for table in tables if variable not in table[0]]
        tables.append((kept, np.logaddexp.reduce(product, axis=0)))
    return float(sum(logs for _, logs in tables))


def read(folder, name):
    with (folder / "cases.tsv").open() as file:
        case = next(row for row in csv.DictReader(file, delimiter="\t") if row["case"] == name)
    evidence = mm.read_evidence(folder / case["evidence"]) if case["evidence"] else {}
    return case, mm.read(folder / case["model"]), mm.read_query(folder / case["query"]), evidence


@pytest.mark.parametrize(
    "name",
    [
        "or_chain_4-hard",
        "or_chain_22-hard",
        "pedigree39-easy",
        "pedigree25-hard",
        "50-16-5-hard",
        "2_28_s-hard",
        "pdb1ctj-easy",
        "bw_p24_5",
        "Promedas_45",
    ],
)
def test_the_default_proves_the_known_optimum(shared, name):
    case, model, query, evidence = read(shared / "mmap", name)
    result = model.marginal_map(query, evidence)
    assert result.status == "optimal"
    assert result.log_value == pytest.approx(float(case["best_known"]), abs=1e-6)
    assert result.log_value == pytest.approx(rescore(model, result.assignment | evidence), abs=1e-8)


@pytest.mark.parametrize("overestimation", [0, 1, 5])
def test_overestimation_does_not_change_the_answer(shared, overestimation):
    case, model, query, _ = read(shared / "mmap", "pdb1ctj-easy")
    options = {"algorithm": "rbfaoo", "ibound": 3, "presolve": False}
    result = model.marginal_map(query, overestimation=overestimation, **options)
    assert result.log_value == pytest.approx(float(case["best_known"]), abs=1e-6)
