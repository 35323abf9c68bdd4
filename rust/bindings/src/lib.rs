//! The private extension module: it converts, releases the interpreter lock and calls.

mod decomposable;
mod errors;
mod interrupt;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let decomposable = PyModule::new(module.py(), "decomposable")?;
    decomposable::register(&decomposable)?;
    module.add_submodule(&decomposable)
}
