//! Marginals, samples and tables of rows.

use margmap::inference::{self, Cells, Question, Workers};
use margmap::limits::{Halt, Limited};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::LimitReached;
use crate::interrupt::run_whole;
use crate::model::{self, Findings, Model};
use crate::options;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(marginals, module)?)?;
    module.add_function(wrap_pyfunction!(sample, module)?)?;
    module.add_function(wrap_pyfunction!(answer_rows, module)?)
}

/// Runs `work` within `limits`. An exact answer has no status, so reaching one raises.
fn within<T: Send>(
    limits: &Bound<'_, PyDict>,
    work: impl FnOnce(&Workers) -> margmap::Result<Limited<T>> + Send,
) -> PyResult<T> {
    let (options, until) = options::parse(limits)?;
    let outcome = run_whole(limits.py(), until, |stop| work(&Workers::new(&options, stop)?))?;
    outcome.map_err(|halt| {
        LimitReached::new_err(match halt {
            Halt::MemoryLimit => "the exact answer needs more memory than memory_limit allows",
            _ => "the exact answer needs more time than time_limit allows",
        })
    })
}

#[pyfunction]
fn marginals(
    model: &Model,
    variables: Vec<usize>,
    findings: Findings,
    limits: &Bound<'_, PyDict>,
) -> PyResult<(Vec<Vec<f64>>, f64)> {
    let evidence = model::evidence(findings);
    let found =
        within(limits, |workers| inference::marginals(&model.0, &variables, &evidence, workers))?;
    Ok((found.probabilities, found.log_evidence))
}

#[pyfunction]
fn sample<'py>(
    model: &Model,
    findings: Findings,
    count: &Bound<'py, PyAny>,
    seed: &Bound<'py, PyAny>,
    limits: &Bound<'py, PyDict>,
) -> PyResult<Array<'py, u32>> {
    let evidence = model::evidence(findings);
    let (count, seed) = (options::count("count", count)?, options::count("seed", seed)? as u64);
    let drawn =
        within(limits, |workers| inference::sample(&model.0, &evidence, count, seed, workers))?;
    Ok(PyArray1::from_vec(limits.py(), drawn))
}

#[pyfunction]
fn answer_rows<'py>(
    model: &Model,
    rows: usize,
    variables: Vec<usize>,
    codes: PyReadonlyArray1<i32>,
    targets: Option<Vec<usize>>,
    limits: &Bound<'py, PyDict>,
) -> PyResult<(Array<'py, f64>, Array<'py, i32>)> {
    let cells = Cells { rows, variables: &variables, codes: codes.as_slice()? };
    let question = targets.as_deref().map_or(Question::Value, Question::Best);
    let answers =
        within(limits, |workers| inference::answer_rows(&model.0, cells, question, workers))?;
    let py = limits.py();
    Ok((PyArray1::from_vec(py, answers.values), PyArray1::from_vec(py, answers.states)))
}
