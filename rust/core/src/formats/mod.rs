//! Models, queries and evidence in files.

mod dialect;
mod file;
mod scanner;
mod uai;

use std::path::Path;

use crate::limits::Stop;
use crate::{Model, Result};

pub use dialect::Dialect;
pub use uai::{read_evidence, read_evidence_samples, read_order, read_query};

/// A model with what its file says about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    /// The variables and factors.
    pub model: Model,
    /// Whether it is declared to be a Bayesian network: one table a variable, the child last.
    pub bayesian: bool,
}

/// Reads a model, which may be compressed with gzip.
pub fn read_model(path: impl AsRef<Path>) -> Result<Network> {
    let stop = Stop::never();
    file::parse(path.as_ref(), &stop, |text| uai::parse(text, Dialect::Auto, &stop))
}
