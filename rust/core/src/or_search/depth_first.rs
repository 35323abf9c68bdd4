//! BBBT: depth-first branch and bound, best state first.

use super::{Guide, Leaves};
use crate::Solution;
use crate::limits::{Budget, Limited};
use crate::search::{Counts, Search};
use crate::summation::Sums;
use crate::table::{IMPOSSIBLE, best_state};

/// BBBTi with a [`crate::cluster_tree::Incremental`] guide, and BBBTd with a [`super::Dynamic`].
#[derive(Debug)]
pub struct DepthFirst<'a, G> {
    guide: G,
    leaves: Leaves<'a>,
    /// The bound of the node at the end of the path, until that node is expanded.
    tip: Option<f64>,
    /// The bound of each state of each variable on the path, or impossible once it has been tried.
    bounds: Vec<f64>,
    /// For each node on the path, where its states' bounds start, and its own bound. Split
    /// clusters can make that the lower.
    path: Vec<(usize, f64)>,
}

impl<'a, G: Guide> DepthFirst<'a, G> {
    /// Stands at the root, whose bound is `bound`. Without `sums`, the guide's last bounds must be exact.
    pub fn new(guide: G, sums: Option<Sums<'a>>, bound: f64) -> Self {
        let leaves = Leaves::new(sums);
        Self { guide, leaves, tip: Some(bound), bounds: Vec::new(), path: Vec::new() }
    }

    fn expand(&mut self, bound: f64, budget: &mut Budget) -> Limited<()> {
        let (depth, start) = (self.path.len(), self.bounds.len());
        if depth == self.guide.depth() {
            return self.leaves.evaluate(self.guide.assignment(), bound, budget);
        }
        let all = (self.guide.branch(depth, self.leaves.floor, &mut self.bounds, budget))
            .inspect_err(|_| self.bounds.truncate(start))?;
        self.path.push((start, bound.min(all)));
        self.leaves.counts.or_nodes += 1;
        Ok(())
    }
}

impl<G: Guide> Search for DepthFirst<'_, G> {
    fn advance(&mut self, floor: f64, until: u64, budget: &mut Budget) -> Limited<bool> {
        self.leaves.floor = self.leaves.floor.max(floor);
        while budget.work() < until {
            if let Some(bound) = self.tip.filter(|&bound| self.leaves.is_promising(bound)) {
                self.expand(bound, budget)?;
            }
            self.tip = None;
            let Some(&(start, own)) = self.path.last() else { return Ok(true) };
            let state = best_state(&self.bounds[start..]);
            let bound = std::mem::replace(&mut self.bounds[start + state], IMPOSSIBLE).min(own);
            if self.leaves.is_promising(bound) {
                self.guide.assign(self.path.len() - 1, state);
                self.tip = Some(bound);
                self.leaves.counts.and_nodes += 1;
            } else {
                self.bounds.truncate(start);
                self.path.pop();
            }
        }
        Ok(false)
    }

    fn upper_bound(&self) -> f64 {
        let (mut highest, mut end) = (self.tip.unwrap_or(IMPOSSIBLE), self.bounds.len());
        for &(start, own) in self.path.iter().rev() {
            highest = self.bounds[start..end].iter().copied().fold(highest, f64::max).min(own);
            end = start;
        }
        highest.max(self.leaves.floor)
    }

    fn solution(&mut self, _budget: &mut Budget) -> Limited<Solution> {
        Ok(self.leaves.solution(self.guide.assignment()))
    }

    fn counts(&self) -> Counts {
        self.leaves.counts
    }
}
