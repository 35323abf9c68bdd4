//! Upper bounds by mini-cluster tree elimination, MCTE (Marinescu, Dechter and Ihler, 2014).
//!
//! Moving a maximum inside a sum can only raise it, so elimination along any order bounds marginal
//! MAP, and an unconstrained order may be far narrower than one with the query last. Messages sent
//! both ways along its tree of clusters give a bound for each state of each query variable. If no
//! cluster has to be split, these are the join-tree bounds of Park and Darwiche (2003).
//!
//! The pass towards the root is that of [`crate::bound::MiniBuckets`]. This module adds the order,
//! and the messages that lead away from the root.

mod circuit;
mod clusters;
mod full;
mod incremental;
mod sparse;
mod tour;

pub use clusters::Clusters;
pub use full::state_bounds;
pub use incremental::Incremental;
pub(crate) use tour::is_choice;
