//! The guide of BBBTd: a full update at every node, which deletes states and picks the variable.

use super::Guide;
use crate::Problem;
use crate::bound::{Capacity, MiniBuckets, Partition, Tuning};
use crate::cluster_tree::{Clusters, is_choice, state_bounds};
use crate::limits::{Budget, Limited};
use crate::presolve::{self, Reducer, Rules};
use crate::search::TIE;
use crate::structure::{Graph, Order};
use crate::table::math::ln_add;
use crate::table::{IMPOSSIBLE, Scope, best_state};

const NOT_DELETED: usize = usize::MAX;

/// Bounds the problem anew under each partial assignment.
#[derive(Debug)]
pub struct Dynamic<'a> {
    problem: &'a Problem,
    order: &'a Order,
    capacity: Capacity,
    /// The maximised variables, with those on the path first.
    variables: Vec<usize>,
    /// For each state of each maximised variable, the depth of the node that ruled it out.
    deleted_at: Vec<Vec<usize>>,
    assignment: Vec<usize>,
}

impl<'a> Dynamic<'a> {
    /// Every update eliminates along `order`, in mini-clusters of `capacity`.
    pub fn new(problem: &'a Problem, order: &'a Order, capacity: Capacity) -> Self {
        let count = problem.variable_count();
        let variables: Vec<usize> =
            order.variables.iter().rev().copied().filter(|&v| is_choice(problem, v)).collect();
        let mut deleted_at = vec![Vec::new(); count];
        variables.iter().for_each(|&v| deleted_at[v] = vec![NOT_DELETED; problem.states[v]]);
        Self { problem, order, capacity, variables, deleted_at, assignment: vec![0; count] }
    }

    fn live_states(&self, variable: usize) -> impl Iterator<Item = usize> {
        let deleted_at = &self.deleted_at[variable];
        (0..deleted_at.len()).filter(|&state| deleted_at[state] == NOT_DELETED)
    }

    /// For each variable from `depth` on, a bound for each of its states.
    fn update(&self, depth: usize, budget: &mut Budget) -> Limited<Vec<Vec<f64>>> {
        let _copy = budget.memory.reserve(self.problem.bytes())?;
        budget.spend(self.problem.bytes())?;
        let mut reducer = Reducer::new(self.problem.clone(), None);
        let (assigned, free) = self.variables.split_at(depth);
        assigned.iter().for_each(|&v| reducer.restrict(v, &[self.assignment[v]]));
        free.iter().for_each(|&v| reducer.restrict(v, &self.live_states(v).collect::<Scope>()));
        // What the assignment determines would otherwise fill the clusters with zeros.
        reducer.run(Rules { maximise: false, functions: false, ..Rules::default() }, budget)?;
        let (restricted, trail, _) = reducer.finish();
        let (constant, states) = (restricted.constant, restricted.states.clone());
        let mut all: Vec<_> =
            free.iter().map(|&v| vec![IMPOSSIBLE; self.problem.states[v]]).collect();
        if constant == IMPOSSIBLE {
            return Ok(all);
        }
        let presolve::Piece { problem, variables } = presolve::compact(restricted);
        let problem = Problem { constant, ..problem };

        let mut order: Vec<usize> = (0..variables.len()).collect();
        order.sort_unstable_by_key(|&number| self.order.positions[variables[number]]);
        let order = Order::new(order, &Graph::new(&problem), &problem.states, budget)?;
        let partition = Partition::new(&problem, &order, self.capacity, budget)?;
        let mut buckets = MiniBuckets::new(&problem, partition, budget)?;
        let whole = buckets.forward(Tuning::MATCH, None, budget)?;
        let clusters = Clusters::new(&order, budget)?;
        let bounds = state_bounds(&problem, &clusters, &buckets, self.capacity, budget)?;
        let left =
            |v| variables.binary_search(v).map_or(std::slice::from_ref(&whole), |n| &bounds[n]);
        for state in 0..free.iter().map(|&v| states[v]).max().unwrap_or(0) {
            budget.spend(10 * states.len())?;
            let mut original: Vec<_> = states.iter().map(|count| state.min(count - 1)).collect();
            trail.lift(&mut original);
            for (variable, all) in free.iter().zip(&mut all) {
                if let Some(&bound) = left(variable).get(state) {
                    all[original[*variable]] = bound;
                }
            }
        }
        Ok(all)
    }
}

impl Guide for Dynamic<'_> {
    fn depth(&self) -> usize {
        self.variables.len()
    }

    fn branch(
        &mut self,
        depth: usize,
        floor: f64,
        bounds: &mut Vec<f64>,
        budget: &mut Budget,
    ) -> Limited<f64> {
        budget.spend(10 * self.variables.len())?;
        for &variable in &self.variables[depth..] {
            let stale = self.deleted_at[variable].iter_mut().filter(|at| **at >= depth);
            stale.for_each(|at| *at = NOT_DELETED);
        }
        let free = &self.variables[depth..];
        let mut least_peak = f64::INFINITY;
        // A variable with one state left needs no update: the node's own bound holds for it.
        let (place, live_bounds) = match free.iter().position(|&v| self.live_states(v).count() < 2)
        {
            Some(place) => (place, vec![f64::INFINITY]),
            None => {
                let mut all = self.update(depth, budget)?;
                let peaks = all.iter().map(|bounds| bounds[best_state(bounds)]);
                least_peak = peaks.fold(least_peak, f64::min);
                for (&variable, bounds) in free.iter().zip(&mut all) {
                    for (at, bound) in self.deleted_at[variable].iter_mut().zip(&*bounds) {
                        if bound.min(least_peak) <= floor + TIE {
                            *at = depth.min(*at);
                        }
                    }
                    bounds.retain(|bound| bound.min(least_peak) > floor + TIE);
                }
                let scores: Vec<f64> = all.iter().map(|bounds| decisiveness(bounds)).collect();
                let place = best_state(&scores);
                (place, all.swap_remove(place))
            }
        };
        self.variables[depth..=depth + place].rotate_right(1);
        let (variable, start) = (self.variables[depth], bounds.len());
        bounds.resize(start + self.problem.states[variable], IMPOSSIBLE);
        self.live_states(variable)
            .zip(live_bounds)
            .for_each(|(s, bound)| bounds[start + s] = bound);
        Ok(least_peak)
    }

    fn assign(&mut self, depth: usize, state: usize) {
        self.assignment[self.variables[depth]] = state;
    }

    fn assignment(&self) -> &[usize] {
        &self.assignment
    }
}

/// Park and Darwiche's rule: the share that a variable's best state has of all its live bounds.
fn decisiveness(bounds: &[f64]) -> f64 {
    if bounds.is_empty() {
        return f64::INFINITY;
    }
    let total = bounds.iter().copied().fold(IMPOSSIBLE, ln_add);
    bounds[best_state(bounds)] - total
}
