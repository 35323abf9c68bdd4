//! The part of a problem that is a Bayesian network below the evidence.
//!
//! A variable that is last in its only table, whose rows sum to 1, sums out to nothing. Peeling
//! such variables one after another leaves a core. A question needs only the core and the
//! ancestors of the variables that it is about.

use crate::Problem;
use crate::limits::{Budget, Limited};
use crate::table::Table;
use crate::table::math::exp;

/// Rows sum to 1 only up to the rounding of their logarithms.
const ROUNDING: f64 = 1e-12;

pub struct Ancestry {
    /// Each peeled variable with its table, children before parents.
    pub peeled: Vec<(usize, usize)>,
}

impl Ancestry {
    pub fn new(problem: &Problem, budget: &mut Budget) -> Limited<Self> {
        // Once a variable is in one table, the sum of its tables' numbers is that table's.
        let mut tables_of = vec![(0usize, 0usize); problem.variable_count()];
        for (number, table) in problem.tables.iter().enumerate() {
            for &variable in &table.scope {
                let (count, sum) = &mut tables_of[variable];
                (*count, *sum) = (*count + 1, *sum + number);
            }
        }
        let mut ready: Vec<_> = (0..tables_of.len()).filter(|&v| tables_of[v].0 == 1).collect();
        let mut peeled = Vec::new();
        while let Some(variable) = ready.pop() {
            let (1, number) = tables_of[variable] else { continue };
            let Table { scope, values } = &problem.tables[number];
            let sums_to_one = |row: &[f64]| {
                let sum: f64 = row.iter().map(|&entry| exp(entry.min(1.0))).sum();
                (sum - 1.0).abs() <= ROUNDING
            };
            if scope.last() != Some(&variable) {
                continue;
            }
            budget.spend(50 + 4 * values.len())?;
            if values.chunks(problem.states[variable]).all(sums_to_one) {
                peeled.push((variable, number));
                for &member in scope {
                    let (count, sum) = &mut tables_of[member];
                    (*count, *sum) = (*count - 1, *sum - number);
                    ready.extend((*count == 1).then_some(member));
                }
            }
        }
        Ok(Self { peeled })
    }

    /// Given the variables that are `needed`, marks the rest that are, and the `live` tables.
    pub fn spread(&self, problem: &Problem, needed: &mut [bool], live: &mut [bool]) {
        live.fill(true);
        for &(variable, table) in &self.peeled {
            live[table] = needed[variable];
            if needed[variable] {
                problem.tables[table].scope.iter().for_each(|&parent| needed[parent] = true);
            }
        }
    }

    /// What is left of `problem` for a question about `variables`. The others that were peeled
    /// keep their numbers and have one state.
    pub fn prune(&self, problem: &Problem, variables: &[usize]) -> Problem {
        let mut needed = vec![false; problem.variable_count()];
        variables.iter().for_each(|&variable| needed[variable] = true);
        let mut live = vec![true; problem.tables.len()];
        self.spread(problem, &mut needed, &mut live);
        let mut states = problem.states.clone();
        for &(variable, _) in self.peeled.iter().filter(|&&(variable, _)| !needed[variable]) {
            states[variable] = 1;
        }
        let tables = problem.tables.iter().zip(live).filter(|&(_, live)| live);
        Problem {
            states,
            maximised: problem.maximised.clone(),
            tables: tables.map(|(table, _)| table.clone()).collect(),
            constant: problem.constant,
        }
    }
}
