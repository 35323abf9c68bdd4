//! Decomposable graphs and structure learning, as `_core.decomposable`.

mod extension;
mod learning;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(learning::learn, module)?)?;
    module.add_function(wrap_pyfunction!(learning::bdeu_problem, module)?)?;
    module.add_class::<learning::Learned>()?;
    module.add_class::<extension::Graph>()?;
    module.add_class::<extension::Problem>()?;
    module.add_class::<extension::Extension>()
}
