//! Incremental updates: bounds for one variable after another, in an order fixed by the tree.
//!
//! The order is depth first from the root, so all maximised variables of a cluster are assigned by
//! the time that it is reached. Going on to the next variable sends only the messages on the way
//! there, and these are tables over summed variables alone.

use std::ops::Range;

use super::Clusters;
use super::circuit::{Builder, Circuit};
use super::sparse::Sparse;
use super::tour::tour;
use crate::Problem;
use crate::bound::{Capacity, MiniBuckets};
use crate::limits::{Budget, Limited};
use crate::structure::Order;
use crate::table::best_state;

/// Lists replace tables if one path takes them less work than this for each entry of the tree.
const SPARSE_WORK: f64 = 0.05;

#[derive(Debug)]
struct Level {
    /// The steps that send the messages from the cluster of the level before.
    messages: Range<usize>,
    /// The steps that bound one state, with the result of the last and `constant`.
    probe: Range<usize>,
    constant: f64,
}

#[derive(Debug)]
enum Messages<'a> {
    Dense(Circuit<'a>, Vec<Level>),
    Sparse(Sparse<'a>),
}

/// The bounds below a partial assignment of the maximised variables.
///
/// If no bucket is split, those of the last variable are the values of the full assignments.
#[derive(Debug)]
pub struct Incremental<'a> {
    states: &'a [usize],
    messages: Messages<'a>,
    variables: Vec<usize>,
    assignment: Vec<usize>,
    /// The number of levels whose messages agree with `assignment`.
    current: usize,
}

impl<'a> Incremental<'a> {
    /// `buckets` must have had a forward pass along `order`, with true maxima. If none is split,
    /// tables and lists give the same bounds, and the quicker form is taken.
    pub fn new(
        problem: &'a Problem,
        order: &Order,
        buckets: &'a MiniBuckets,
        capacity: Capacity,
        budget: &mut Budget,
    ) -> Limited<Self> {
        if order.variables.iter().any(|&variable| buckets.outgoing(variable).len() > 1) {
            return Self::with_tables(problem, order, buckets, capacity, budget);
        }
        if let Some(mut lists) = Self::with_lists(problem, order, buckets, budget)?
            && let Messages::Sparse(sparse) = &mut lists.messages
            && is_quick(sparse, problem, SPARSE_WORK * order.tree.entries, budget)?
        {
            return Ok(lists);
        }
        Self::with_tables(problem, order, buckets, Capacity::Entries(usize::MAX), budget)
    }

    /// Sends lists of possible entries, and splits none. Gives `None` if the tree is too wide.
    pub fn with_lists(
        problem: &'a Problem,
        order: &Order,
        buckets: &'a MiniBuckets,
        budget: &mut Budget,
    ) -> Limited<Option<Self>> {
        let start =
            |sparse: Sparse<'a>| Self::start(problem, sparse.variables(), Messages::Sparse(sparse));
        Ok(Sparse::new(problem, order, buckets, budget)?.map(start))
    }

    /// Sends tables, from mini-clusters of `capacity`.
    pub fn with_tables(
        problem: &'a Problem,
        order: &Order,
        buckets: &'a MiniBuckets,
        capacity: Capacity,
        budget: &mut Budget,
    ) -> Limited<Self> {
        let clusters = Clusters::new(order, budget)?;
        let mut builder = Builder::new(problem, &order.positions, capacity);
        let (mut levels, mut variables) = (Vec::<Level>::new(), Vec::new());
        tour(
            problem,
            &clusters,
            buckets,
            &mut builder,
            budget,
            |variable, all, builder, budget| {
                let messages =
                    levels.last().map_or(0, |level| level.probe.end)..builder.step_count();
                builder.assigned[variable] = true;
                let constant = builder.total(all, budget)?;
                levels.push(Level {
                    probe: messages.end..builder.step_count(),
                    messages,
                    constant,
                });
                variables.push(variable);
                Ok(())
            },
        )?;
        Ok(Self::start(problem, variables, Messages::Dense(builder.finish(budget)?, levels)))
    }

    fn start(problem: &'a Problem, variables: Vec<usize>, messages: Messages<'a>) -> Self {
        let assignment = vec![0; problem.variable_count()];
        Self { states: &problem.states, messages, variables, assignment, current: 0 }
    }

    /// The maximised variables that have several states, one for each depth.
    pub fn variables(&self) -> &[usize] {
        &self.variables
    }

    /// The states given so far. Those of deeper levels are left over from earlier paths.
    pub fn assignment(&self) -> &[usize] {
        &self.assignment
    }

    /// Gives the variable at `depth` a state.
    pub fn assign(&mut self, depth: usize, state: usize) {
        if std::mem::replace(&mut self.assignment[self.variables[depth]], state) != state {
            self.current = self.current.min(depth + 1);
        }
    }

    /// Appends a bound for each state of the variable at `depth`, given the states above it.
    pub fn bounds(
        &mut self,
        depth: usize,
        bounds: &mut Vec<f64>,
        budget: &mut Budget,
    ) -> Limited<()> {
        let (variable, assignment) = (self.variables[depth], &mut self.assignment);
        self.current = self.current.min(depth + 1);
        for level in self.current..=depth {
            match &mut self.messages {
                Messages::Dense(circuit, levels) => {
                    circuit.run(levels[level].messages.clone(), assignment, budget)?;
                }
                Messages::Sparse(sparse) => {
                    _ = sparse.reach(level, assignment, u64::MAX, budget)?
                }
            }
            self.current += 1;
        }
        let start = bounds.len();
        bounds.resize(start + self.states[variable], 0.0);
        match &mut self.messages {
            Messages::Dense(circuit, levels) => {
                let Level { probe, constant, .. } = &levels[depth];
                for (state, bound) in bounds[start..].iter_mut().enumerate() {
                    assignment[variable] = state;
                    circuit.run(probe.clone(), assignment, budget)?;
                    *bound = circuit.result(probe.end - 1)[0] + constant;
                }
                Ok(())
            }
            Messages::Sparse(sparse) => {
                sparse.probe(depth, assignment, &mut bounds[start..], budget)
            }
        }
    }
}

/// Whether following the best states to the end takes less than `work`.
fn is_quick(
    sparse: &mut Sparse,
    problem: &Problem,
    work: f64,
    budget: &mut Budget,
) -> Limited<bool> {
    let until = budget.work() + work as u64;
    let mut assignment = vec![0; problem.variable_count()];
    for (depth, variable) in sparse.variables().into_iter().enumerate() {
        if !sparse.reach(depth, &assignment, until, budget)? {
            return Ok(false);
        }
        let mut bounds = vec![0.0; problem.states[variable]];
        sparse.probe(depth, &assignment, &mut bounds, budget)?;
        assignment[variable] = best_state(&bounds);
    }
    Ok(true)
}
