//! Dividing a query among the workers of a cluster.

use margmap::Problem;
use margmap::solve::{self, Subproblem};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::model::{self, Findings, Model};
use crate::{interrupt, options};

/// Query variables with their states, and an upper bound.
type Part = (Vec<(usize, usize)>, f64);

/// About `count` parts of a query, or `None` if a limit is reached first.
#[pyfunction]
pub fn subproblems(
    model: &Model,
    query: Vec<usize>,
    findings: Findings,
    keywords: &Bound<'_, PyDict>,
    count: usize,
) -> PyResult<Option<Vec<Part>>> {
    let (options, until) = options::parse(keywords)?;
    let evidence = model::evidence(findings);
    let parts = interrupt::run_whole(keywords.py(), until, |stop| {
        model.0.check_variables(&query, "query")?;
        evidence.check(&model.0)?;
        let problem = Problem::new(&model.0, &query, &evidence);
        Ok(solve::subproblems(problem, count, &options, stop).ok())
    })?;
    let flatten = |Subproblem { fixed, upper_bound }| (fixed, upper_bound);
    Ok(parts.map(|parts| parts.into_iter().map(flatten).collect()))
}
