//! Running Rust without the interpreter lock while Ctrl-C still works.

use std::sync::OnceLock;

use margmap::limits::Stop;
use pyo3::prelude::*;

use crate::errors::to_exception;

/// The first exception raised during a run, by a signal handler or by a callback.
#[derive(Default)]
pub struct Raised(OnceLock<PyErr>);

impl Raised {
    /// Calls into Python from a run. An exception stops the run at its next check.
    pub fn call(&self, callback: impl FnOnce(Python<'_>) -> PyResult<()>) {
        if self.0.get().is_none()
            && let Err(exception) = Python::attach(callback)
        {
            self.0.get_or_init(|| exception);
        }
    }
}

/// Runs `work` with the lock released. Returns its result and the exception that stopped it, if
/// any, so that the caller can keep the result so far before raising.
pub fn run<T: Send>(
    py: Python<'_>,
    time_limit: Option<f64>,
    work: impl FnOnce(&Stop, &Raised) -> margmap::Result<T> + Send,
) -> PyResult<(T, Option<PyErr>)> {
    let raised = Raised::default();
    let interrupted = || {
        raised.call(|py| py.check_signals());
        raised.0.get().is_some()
    };
    let result = py.detach(|| work(&Stop::after(time_limit)?.or_when(&interrupted), &raised));
    match (result, raised.0.into_inner()) {
        (Ok(value), exception) => Ok((value, exception)),
        (Err(error), exception) => Err(exception.unwrap_or_else(|| to_exception(error))),
    }
}

/// As [`run`], for work whose result is of no use once it is interrupted.
pub fn run_whole<T: Send>(
    py: Python<'_>,
    time_limit: Option<f64>,
    work: impl FnOnce(&Stop) -> margmap::Result<T> + Send,
) -> PyResult<T> {
    let (value, exception) = run(py, time_limit, |stop, _| work(stop))?;
    exception.map_or(Ok(value), Err)
}
