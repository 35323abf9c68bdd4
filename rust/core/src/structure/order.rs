//! Elimination orders, and the search for a cheap one.

use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::min_fill::min_fill;
use super::{Graph, PseudoTree};
use crate::limits::{Budget, Limited};

/// An order in which to eliminate all variables, with the tree that it gives.
#[derive(Clone, Debug)]
pub struct Order {
    /// The variables, first eliminated first.
    pub variables: Vec<usize>,
    /// The place of each variable in `variables`.
    pub positions: Vec<usize>,
    /// Which variables depend on which, in this order.
    pub tree: PseudoTree,
}

impl Order {
    /// The order `variables`, which lists every variable of `graph` once.
    pub fn new(
        variables: Vec<usize>,
        graph: &Graph,
        states: &[usize],
        budget: &mut Budget,
    ) -> Limited<Self> {
        let mut positions = vec![0; variables.len()];
        variables.iter().enumerate().for_each(|(place, &variable)| positions[variable] = place);
        let tree = PseudoTree::new(&variables, &positions, graph, states, budget)?;
        Ok(Self { variables, positions, tree })
    }

    /// The order with the smallest tables among several that put the `late` variables last.
    ///
    /// It tries once, then goes on until it has spent `effort`, or a fraction of what eliminating
    /// along the best order would cost.
    pub fn find(
        graph: &Graph,
        states: &[usize],
        late: &[bool],
        effort: u64,
        seed: u64,
        budget: &mut Budget,
    ) -> Limited<Self> {
        let mut random = SmallRng::seed_from_u64(seed);
        let started = budget.work();
        let first = min_fill(graph, states, late, 0.0, &mut random, budget)?;
        let mut best = Self::new(first, graph, states, budget)?;
        for attempt in 1.. {
            let spent = budget.work() - started;
            if spent + spent / attempt >= effort.min((best.tree.entries / 2.0) as u64) {
                break;
            }
            let variables = match attempt {
                1 => sweep(graph, late),
                _ => {
                    let noise = [0.0, 0.3, 1.0][attempt as usize % 3];
                    min_fill(graph, states, late, noise, &mut random, budget)?
                }
            };
            let order = Self::new(variables, graph, states, budget)?;
            if order.tree.entries < best.tree.entries {
                best = order;
            }
        }
        Ok(best)
    }
}

/// Crosses each component from one far end to the other. On lattices, where min-fill starts in
/// many places whose fronts then meet, one front is much narrower.
fn sweep(graph: &Graph, late: &[bool]) -> Vec<usize> {
    let mut seen = vec![false; graph.variable_count()];
    let mut variables: Vec<usize> = (graph.components())
        .flat_map(|component| graph.breadth_first(component[component.len() - 1], &mut seen))
        .collect();
    variables.sort_by_key(|&variable| late[variable]);
    variables
}
