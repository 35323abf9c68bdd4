//! What follows from the scopes alone: the graph, elimination orders and pseudo trees.

mod dissection;
mod graph;
mod min_fill;
mod order;
mod pseudo_tree;

pub use dissection::dissection_order;
pub use graph::Graph;
pub use order::Order;
pub use pseudo_tree::{Context, PseudoTree};
