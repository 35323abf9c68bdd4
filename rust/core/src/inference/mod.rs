//! The questions beside marginal MAP: marginals, samples, and whole tables of rows.
//!
//! Their answers are exact or absent, so a limit comes back as a [`crate::limits::Halt`].

mod ancestry;
mod component;
mod exact;
mod marginals;
mod rows;
mod sample;
mod workers;

pub use marginals::{Marginals, marginals};
pub use rows::{Answers, Cells, MISSING, Question, answer_rows};
pub use sample::sample;
pub use workers::Workers;
