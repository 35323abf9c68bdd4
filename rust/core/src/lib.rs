//! Exact marginal MAP inference in discrete graphical models.
//!
//! Modules import only from those listed before them in `docs/architecture.md`.

mod error;
pub mod formats;
pub mod inference;
pub mod limits;
mod model;
pub mod solve;

pub use error::{Error, Result};
pub use model::{Evidence, Factor, Model};
