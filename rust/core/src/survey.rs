//! How hard a query is, from the scopes alone.

use crate::Problem;
use crate::bound::{Capacity, Partition};
use crate::limits::{Budget, Limited};
use crate::structure::{Graph, Order};

/// The most work to spend on each order.
const ORDER_EFFORT: u64 = 50_000_000;
/// No table can hold more variables than this.
const MOST_IBOUND: usize = 32;

/// What one kind of elimination order would cost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cost {
    /// The induced width of the best order found.
    pub width: usize,
    /// The bytes of one pass of mini-buckets at each i-bound from 1 on. The list ends where the
    /// bound becomes exact, or before a table would be too large.
    pub bytes: Vec<usize>,
}

/// The costs of the orders that the solver can follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survey {
    /// With the query last, as for AND/OR search.
    pub constrained: Cost,
    /// In any order, as for OR search.
    pub unconstrained: Cost,
    /// The induced width among the summed variables, once the query is fixed.
    pub sum_width: usize,
}

impl Survey {
    /// Looks for good orders, with `seed` breaking ties.
    pub fn new(problem: &Problem, seed: u64, budget: &mut Budget) -> Limited<Self> {
        let Problem { states, maximised, .. } = problem;
        let (graph, sums) = (Graph::new(problem), Graph::among(problem, |v| !maximised[v]));
        let mut find = |graph, late| Order::find(graph, states, late, ORDER_EFFORT, seed, budget);
        let none = vec![false; states.len()];
        let (constrained, free) = (find(&graph, maximised)?, find(&graph, &none)?);
        let sum_width = find(&sums, maximised)?.tree.width;
        let free = if free.tree.width > constrained.tree.width { &constrained } else { &free };
        Ok(Self {
            constrained: Cost::new(problem, &constrained, budget)?,
            unconstrained: Cost::new(problem, free, budget)?,
            sum_width,
        })
    }
}

impl Cost {
    fn new(problem: &Problem, order: &Order, budget: &mut Budget) -> Limited<Self> {
        let mut bytes = Vec::new();
        for ibound in 1..=MOST_IBOUND {
            let partition = Partition::new(problem, order, Capacity::Variables(ibound), budget)?;
            bytes.extend(Some(partition.bytes).filter(|&bytes| bytes < usize::MAX));
            if bytes.len() < ibound || partition.is_exact() {
                break;
            }
        }
        Ok(Self { width: order.tree.width, bytes })
    }
}
