//! Elimination orders, and the search for a cheap one.

use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::min_fill::min_fill;
use super::{Graph, PseudoTree};
use crate::Problem;
use crate::limits::{Budget, Limited};

/// The noise of min-fill, attempt by attempt.
const NOISES: [f32; 3] = [0.0, 0.3, 1.0];
/// The most attempts that threads share out at once.
const LARGEST_BATCH: u64 = 16;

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

    /// The variables of `problem` by their `ranks`, with the maximised ones last.
    pub fn by_rank(
        ranks: &[usize],
        problem: &Problem,
        graph: &Graph,
        budget: &mut Budget,
    ) -> Limited<Self> {
        let mut variables: Vec<usize> = (0..problem.variable_count()).collect();
        variables.sort_by_key(|&variable| (problem.maximised[variable], ranks[variable]));
        Self::new(variables, graph, &problem.states, budget)
    }

    /// About the work of exact elimination. Every message is kept, and fresh memory costs more to
    /// touch than to fill.
    pub fn exact_work(&self) -> f64 {
        /// About what the processor's caches hold.
        const CACHED_ENTRIES: f64 = 4e6;
        self.tree.entries + 2.0 * (self.tree.entries - CACHED_ENTRIES).max(0.0)
    }

    /// This order, or `other` if that has smaller tables.
    pub fn or(self, other: Option<Self>) -> Self {
        other.filter(|other| other.tree.entries < self.tree.entries).unwrap_or(self)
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
        let attempt = |number: u64, budget: &mut Budget| {
            let mut random = SmallRng::seed_from_u64(seed.wrapping_add(number << 32));
            let variables = match number {
                1 => sweep(graph, late),
                _ => {
                    min_fill(graph, states, late, NOISES[number as usize % 3], &mut random, budget)?
                }
            };
            Self::new(variables, graph, states, budget)
        };
        let started = budget.work();
        let (mut best, mut tried) = (attempt(0, budget)?, 1);
        loop {
            let spent = budget.work() - started;
            let each = (spent / tried).max(1);
            let affordable =
                effort.min((best.tree.entries / 2.0) as u64).saturating_sub(spent) / each;
            let mut batch = vec![None; affordable.min(tried).min(LARGEST_BATCH) as usize];
            if batch.is_empty() || spent == 0 {
                return Ok(best);
            }
            budget.each((tried..).zip(&mut batch), each as usize, |(number, order), budget| {
                attempt(number, budget).map(|found| *order = Some(found))
            })?;
            tried += batch.len() as u64;
            best = batch.into_iter().fold(best, Self::or);
        }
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
