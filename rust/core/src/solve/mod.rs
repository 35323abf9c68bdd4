//! Marginal MAP from a model and options to an outcome.

mod options;
mod outcome;

pub use options::{Algorithm, Heuristic, Options};
pub use outcome::{Outcome, Progress, Stats, Status};
