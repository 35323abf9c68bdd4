//! Exact elimination of a problem in which everything is summed.

use crate::Problem;
use crate::bound::{Capacity, MiniBuckets, Partition, Tuning};
use crate::limits::{Budget, Halt, Limited};
use crate::presolve::{Piece, Reducer, Rules, compact};
use crate::structure::{Graph, Order};
use crate::table::{IMPOSSIBLE, Scope, Table};

/// A problem without its idle variables, and an order for it.
pub struct Elimination {
    pub piece: Piece,
    pub order: Order,
    constant: f64,
    /// The states that each variable has left, once impossible ones are deleted.
    kept: Option<Vec<Scope>>,
}

impl Elimination {
    /// Takes the first order that comes.
    pub fn new(problem: Problem, budget: &mut Budget) -> Limited<Self> {
        let constant = problem.constant;
        let piece = compact(problem);
        let order = find_order(&piece.problem, 0, budget)?;
        Ok(Self { piece, order, constant, kept: None })
    }

    /// Uses the zeros and looks for a better order, if there is enough to save.
    pub fn improve(&mut self, budget: &mut Budget) -> Limited<()> {
        const MOST_EFFORT: u64 = 200_000_000;
        const WORK_A_VARIABLE: f64 = 4000.0;
        if self.entries() > WORK_A_VARIABLE * self.piece.variables.len() as f64 {
            self.kept = Some(delete_impossible_states(&mut self.piece.problem, budget)?);
            self.order = find_order(&self.piece.problem, MOST_EFFORT, budget)?;
            // With their axes in the order of the messages', tables are read in long runs.
            let Problem { tables, states, .. } = &mut self.piece.problem;
            for table in tables {
                let mut scope = table.scope.clone();
                scope.sort_unstable_by_key(|&variable| self.order.positions[variable]);
                *table = Table::eliminate(&[table], None, scope, 1.0, states, budget)?;
            }
        }
        Ok(())
    }

    /// The model's number for a `state` of the piece's `variable`.
    pub fn original_state(&self, variable: usize, state: usize) -> usize {
        self.kept.as_ref().map_or(state, |kept| kept[variable][state])
    }

    /// The entries of all products, to which the time is proportional.
    pub fn entries(&self) -> f64 {
        self.order.tree.entries
    }

    /// The buckets with their messages, and the logarithm of the whole sum.
    pub fn run(&self, budget: &mut Budget) -> Limited<(MiniBuckets, f64)> {
        let problem = &self.piece.problem;
        let partition =
            Partition::new(problem, &self.order, Capacity::Entries(usize::MAX), budget)?;
        if !partition.is_exact() {
            return Err(Halt::MemoryLimit);
        }
        let mut buckets = MiniBuckets::new(problem, partition, budget)?;
        let total = buckets.forward(Tuning::KEEP, None, budget)?;
        Ok((buckets, self.constant + total))
    }
}

/// Simplifies `problem` without eliminating a variable, and returns the states left to each.
fn delete_impossible_states(problem: &mut Problem, budget: &mut Budget) -> Limited<Vec<Scope>> {
    // Presolve keeps track of maximised variables, and these rules leave them in place.
    problem.maximised.fill(true);
    let mut reducer = Reducer::new(std::mem::take(problem), None);
    reducer.run(Rules { maximise: false, functions: false, ..Rules::default() }, budget)?;
    let (reduced, trail, _) = reducer.finish();
    *problem = reduced;
    problem.maximised.fill(false);
    if problem.constant == IMPOSSIBLE {
        problem.tables.clear();
    }
    Ok(trail.kept_states(&problem.states))
}

pub fn find_order(problem: &Problem, effort: u64, budget: &mut Budget) -> Limited<Order> {
    let late = vec![false; problem.variable_count()];
    Order::find(&Graph::new(problem), &problem.states, &late, effort, 0, budget)
}
