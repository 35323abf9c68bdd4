//! What follows from a model's scopes: widths, memory, and the order of an easy query.

use margmap::limits::{Budget, Limited, Memory};
use margmap::structure::dissection_order as dissect;
use margmap::survey::Survey;
use margmap::{Error, Problem};
use pyo3::prelude::*;

use crate::interrupt;
use crate::model::{self, Findings, Model};

/// A width, and the bytes of each i-bound.
type Cost = (usize, Vec<usize>);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(survey, module)?)?;
    module.add_function(wrap_pyfunction!(dissection_order, module)?)
}

/// The costs of a constrained and of an unconstrained order, and the width of a sum.
#[pyfunction]
fn survey(
    py: Python<'_>,
    model: &Model,
    query: Vec<usize>,
    findings: Findings,
    seed: u64,
) -> PyResult<(Cost, Cost, usize)> {
    let Survey { constrained, unconstrained, sum_width } =
        inspect(py, model, &query, findings, |problem, budget| Survey::new(problem, seed, budget))?;
    Ok((
        (constrained.width, constrained.bytes),
        (unconstrained.width, unconstrained.bytes),
        sum_width,
    ))
}

#[pyfunction]
fn dissection_order(
    py: Python<'_>,
    model: &Model,
    findings: Findings,
    seed: u64,
) -> PyResult<Vec<usize>> {
    inspect(py, model, &[], findings, |problem, budget| dissect(problem, seed, budget))
}

fn inspect<T: Send>(
    py: Python<'_>,
    model: &Model,
    query: &[usize],
    findings: Findings,
    work: impl FnOnce(&Problem, &mut Budget) -> Limited<T> + Send,
) -> PyResult<T> {
    let evidence = model::evidence(findings);
    interrupt::run_whole(py, None, |stop| {
        model.0.check_variables(query, "query")?;
        evidence.check(&model.0)?;
        let problem = Problem::new(&model.0, query, &evidence);
        work(&problem, &mut Budget::new(stop, Memory::new(None)))
            .map_err(|_| Error::Invalid("the model's graph does not fit in memory".into()))
    })
}
