//! Search over the OR tree of the maximised variables, guided by [`crate::cluster_tree`].
//!
//! A node is a partial assignment, and a full one costs the evaluation of a sum. Nothing is
//! decomposed or merged, but the bound follows an unconstrained order, and so can be exact where
//! that of AND/OR search has to split its buckets many times.

mod a_star;
mod depth_first;
mod dynamic;

pub use a_star::AStar;
pub use depth_first::DepthFirst;
pub use dynamic::Dynamic;

use crate::Solution;
use crate::cluster_tree::Incremental;
use crate::limits::{Budget, Limited};
use crate::search::{Counts, TIE};
use crate::summation::Sums;
use crate::table::IMPOSSIBLE;

/// Chooses the variable at each node of a path from the root, and bounds its states.
pub trait Guide {
    /// The length of a full path.
    fn depth(&self) -> usize;

    /// Appends a bound for each state of the variable at `depth`. A state that cannot lead above
    /// `floor` may be called impossible. Returns a bound on all of them, if it knows a lower one.
    fn branch(
        &mut self,
        depth: usize,
        floor: f64,
        bounds: &mut Vec<f64>,
        budget: &mut Budget,
    ) -> Limited<f64>;

    /// Gives the variable at `depth` a state.
    fn assign(&mut self, depth: usize, state: usize);

    /// A state for every variable, which agrees with the path.
    fn assignment(&self) -> &[usize];
}

impl Guide for Incremental<'_> {
    fn depth(&self) -> usize {
        self.variables().len()
    }

    fn branch(
        &mut self,
        depth: usize,
        _floor: f64,
        bounds: &mut Vec<f64>,
        budget: &mut Budget,
    ) -> Limited<f64> {
        self.bounds(depth, bounds, budget).map(|()| f64::INFINITY)
    }

    fn assign(&mut self, depth: usize, state: usize) {
        self.assign(depth, state);
    }

    fn assignment(&self) -> &[usize] {
        self.assignment()
    }
}

/// Evaluates full assignments, and keeps the best.
#[derive(Debug)]
struct Leaves<'a> {
    /// None if the bound of a full assignment is its value.
    sums: Option<Sums<'a>>,
    best: Option<Solution>,
    /// The best value that the caller or the search knows.
    floor: f64,
    counts: Counts,
}

impl<'a> Leaves<'a> {
    fn new(sums: Option<Sums<'a>>) -> Self {
        Self { sums, best: None, floor: IMPOSSIBLE, counts: Counts::default() }
    }

    fn is_promising(&self, bound: f64) -> bool {
        bound - 1e-14 * bound.abs() > self.floor + TIE
    }

    fn score(
        &mut self,
        assignment: &[usize],
        bound: f64,
        budget: &mut Budget,
    ) -> Limited<Solution> {
        match &mut self.sums {
            Some(sums) => sums.solution(assignment.to_vec(), budget),
            None => Ok(Solution { assignment: assignment.to_vec(), value: bound, is_exact: true }),
        }
    }

    fn evaluate(&mut self, assignment: &[usize], bound: f64, budget: &mut Budget) -> Limited<()> {
        let solution = self.score(assignment, bound, budget)?;
        self.counts.sum_evaluations += 1;
        if solution.value > self.floor {
            self.floor = solution.value;
            self.best = Some(solution);
        }
        Ok(())
    }

    /// The best so far. Before the first, `assignment` with no claim about its value.
    fn solution(&self, assignment: &[usize]) -> Solution {
        let unknown =
            || Solution { assignment: assignment.to_vec(), value: IMPOSSIBLE, is_exact: false };
        self.best.clone().unwrap_or_else(unknown)
    }
}
