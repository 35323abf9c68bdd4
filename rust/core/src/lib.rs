//! Exact marginal MAP inference in discrete graphical models.
//!
//! Modules import only from those listed before them in `docs/architecture.md`.

pub mod bound;
pub mod cluster_tree;
mod error;
pub mod formats;
pub mod inference;
pub mod limits;
mod model;
pub mod or_search;
pub mod presolve;
mod problem;
pub mod search;
pub mod solve;
pub mod structure;
pub mod summation;
pub mod survey;
pub mod table;

pub use error::{Error, Result};
pub use model::{Evidence, Factor, Model};
pub use problem::{Problem, Solution};
