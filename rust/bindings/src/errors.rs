//! Rust errors as the exceptions of `margmap.errors`.

use margmap::Error;
use pyo3::prelude::*;

pyo3::import_exception!(margmap.errors, FileError);
pyo3::import_exception!(margmap.errors, ImpossibleEvidence);
pyo3::import_exception!(margmap.errors, InvalidInput);
pyo3::import_exception!(margmap.errors, LimitReached);

pub fn to_exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Io { .. } | Error::Format { .. } => FileError::new_err(message),
        Error::Invalid(_) => InvalidInput::new_err(message),
        Error::ImpossibleEvidence => ImpossibleEvidence::new_err(message),
    }
}
