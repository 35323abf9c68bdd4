//! What a cluster's workers run: dividing a query, and solving a part of it against a rising floor.

use std::sync::Mutex;

use margmap::Problem;
use margmap::limits::Stop;
use margmap::solve::{self, Progress, Subproblem};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::to_exception;
use crate::model::{self, Findings, Model};
use crate::options;
use crate::solve::outcome_fields;

/// Query variables with their states, and an upper bound.
type Part = (Vec<(usize, usize)>, f64);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(solve_above, module)?)?;
    module.add_function(wrap_pyfunction!(subproblems, module)?)
}

/// Runs `work` without the interpreter lock. Now and then `watch` is told the last bounds reported,
/// and gives the floor, or `None` to stop.
fn watched<T: Send>(
    watch: &Bound<'_, PyAny>,
    floor: f64,
    time_limit: Option<f64>,
    work: impl FnOnce(&Stop, &(dyn Fn(Progress) + Sync)) -> margmap::Result<T> + Send,
) -> PyResult<T> {
    const HEALTHY: &str = "nothing panics while it holds the lock";
    let (py, watch) = (watch.py(), watch.as_unbound());
    let (floor, raised) = (Mutex::new(floor), Mutex::new(None));
    let bounds = Mutex::new((f64::NEG_INFINITY, f64::INFINITY));
    let is_stopped = || {
        let bounds = *bounds.lock().expect(HEALTHY);
        let answer = Python::attach(|py| watch.call1(py, bounds)?.extract::<Option<f64>>(py));
        let answer = answer.unwrap_or_else(|exception| {
            *raised.lock().expect(HEALTHY) = Some(exception);
            None
        });
        let mut floor = floor.lock().expect(HEALTHY);
        answer.map(|higher| *floor = floor.max(higher)).is_none()
    };
    let read_floor = || *floor.lock().expect(HEALTHY);
    let note = |now: Progress| *bounds.lock().expect(HEALTHY) = (now.lower_bound, now.upper_bound);
    let result = py
        .detach(|| work(&Stop::after(time_limit)?.or_when(&is_stopped).above(&read_floor), &note));
    raised.into_inner().expect(HEALTHY).map_or(result.map_err(to_exception), Err)
}

/// Marginal MAP in which nothing at or below the floor is of interest.
#[pyfunction]
fn solve_above<'py>(
    model: &Model,
    query: Vec<usize>,
    findings: Findings,
    keywords: &Bound<'py, PyDict>,
    floor: f64,
    watch: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyDict>> {
    let (options, time_limit) = options::parse(keywords)?;
    let evidence = model::evidence(findings);
    let outcome = watched(watch, floor, time_limit, |stop, report| {
        solve::marginal_map(&model.0, &query, &evidence, &options, stop, report)
    })?;
    outcome_fields(watch.py(), outcome)
}

/// About `count` parts of a query, or `None` if a limit is reached first.
#[pyfunction]
fn subproblems(
    model: &Model,
    query: Vec<usize>,
    findings: Findings,
    keywords: &Bound<'_, PyDict>,
    floor: f64,
    watch: &Bound<'_, PyAny>,
    count: usize,
) -> PyResult<Option<Vec<Part>>> {
    let (options, time_limit) = options::parse(keywords)?;
    let evidence = model::evidence(findings);
    let parts = watched(watch, floor, time_limit, |stop, _| {
        model.0.check_variables(&query, "query")?;
        evidence.check(&model.0)?;
        Ok(solve::subproblems(Problem::new(&model.0, &query, &evidence), count, &options, stop)
            .ok())
    })?;
    let flatten = |Subproblem { fixed, upper_bound }| (fixed, upper_bound);
    Ok(parts.map(|parts| parts.into_iter().map(flatten).collect()))
}
