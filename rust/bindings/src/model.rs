//! A model by numbers, and evidence about it. Names live in Python.

use margmap::formats::{Network, Variable};
use margmap::{Evidence, Factor};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::errors::to_exception;

/// A variable's name, the names of its states, and their types.
pub type Names = (String, Vec<String>, String);
/// Observed states, and likelihoods of single variables.
pub type Findings = (Vec<(usize, usize)>, Vec<(usize, Vec<f64>)>);
type Tables<'py> = Vec<(Vec<usize>, Bound<'py, PyArray1<f64>>)>;

#[pyclass(frozen, module = "margmap._core")]
pub struct Model(pub margmap::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(
        cardinalities: Vec<usize>,
        factors: Vec<(Vec<usize>, PyReadonlyArray1<f64>)>,
    ) -> PyResult<Self> {
        let factors = (factors.into_iter())
            .map(|(scope, values)| Factor { scope, values: values.as_array().to_vec() });
        margmap::Model::new(cardinalities, factors.collect()).map(Self).map_err(to_exception)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (&[usize], Tables<'py>) {
        (self.cardinalities(), self.factors(py))
    }

    fn cardinalities(&self) -> &[usize] {
        self.0.cardinalities()
    }

    fn scopes(&self) -> Vec<&[usize]> {
        self.0.factors().iter().map(|factor| &factor.scope[..]).collect()
    }

    fn factors<'py>(&self, py: Python<'py>) -> Tables<'py> {
        let copy =
            |factor: &Factor| (factor.scope.clone(), PyArray1::from_slice(py, &factor.values));
        self.0.factors().iter().map(copy).collect()
    }

    fn normalised(&self, names: Vec<Names>) -> PyResult<Self> {
        let network = Network::bayesian(self.0.clone(), variables(names)).map_err(to_exception)?;
        Ok(Self(network.model))
    }
}

pub fn variables(names: Vec<Names>) -> Vec<Variable> {
    names.into_iter().map(|(name, states, types)| Variable { name, states, types }).collect()
}

pub fn evidence((observed, likelihoods): Findings) -> Evidence {
    let factor = |(variable, values)| Factor { scope: vec![variable], values };
    Evidence { observed, likelihoods: likelihoods.into_iter().map(factor).collect() }
}
