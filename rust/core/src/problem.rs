//! A marginal MAP problem in the form that the solver works on.

use crate::table::math::ln;
use crate::table::{Table, best_state, take_logarithms};
use crate::{Evidence, Model};

/// Tables of logarithms, to be summed over some variables and then maximised over the rest.
///
/// No table has an empty scope or a variable with one state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Problem {
    /// The number of states of each variable.
    pub states: Vec<usize>,
    /// Whether each variable is maximised, and not summed.
    pub maximised: Vec<bool>,
    /// The tables.
    pub tables: Vec<Table>,
    /// What every assignment's value includes.
    pub constant: f64,
}

/// An assignment of a [`Problem`], in which only the states of maximised variables matter.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// A state for every variable.
    pub assignment: Vec<usize>,
    /// A value that it is known to reach.
    pub value: f64,
    /// Whether that is its whole value, and not part of a sum that is too wide.
    pub is_exact: bool,
}

impl Problem {
    /// Conditions `model` on checked `evidence`. Variables keep their numbers, and an observed one
    /// is left with one state.
    pub fn new(model: &Model, query: &[usize], evidence: &Evidence) -> Self {
        let cardinalities = model.cardinalities();
        let mut fixed: Vec<_> = cardinalities.iter().map(|&n| (n == 1).then_some(0)).collect();
        let mut states = cardinalities.to_vec();
        for &(variable, state) in &evidence.observed {
            (fixed[variable], states[variable]) = (Some(state), 1);
        }
        let mut maximised = vec![false; states.len()];
        query.iter().for_each(|&variable| maximised[variable] = true);

        let tables = Vec::with_capacity(model.factors().len());
        let mut problem = Self { states, maximised, tables, constant: 0.0 };
        for factor in model.factors().iter().chain(&evidence.likelihoods) {
            let mut table = Table { scope: factor.scope[..].into(), values: factor.values.clone() };
            for &variable in &factor.scope {
                if let Some(state) = fixed[variable] {
                    table.restrict(variable, &[state], cardinalities);
                }
            }
            take_logarithms(&mut table.values);
            problem.push(table);
        }
        problem
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.states.len()
    }

    /// Multiplies the problem by `table`.
    pub fn push(&mut self, table: Table) {
        match table.scope.is_empty() {
            true => self.constant += table.values[0],
            false => self.tables.push(table),
        }
    }

    /// Whether two assignments give every maximised variable the same state.
    pub fn agree(&self, first: &[usize], second: &[usize]) -> bool {
        (0..self.variable_count()).all(|v| !self.maximised[v] || first[v] == second[v])
    }

    /// An upper bound that takes one look at each table.
    pub fn loose_bound(&self) -> f64 {
        let peaks = self.tables.iter().map(|table| table.values[best_state(&table.values)]);
        let summed = self.states.iter().zip(&self.maximised).filter(|(_, maximised)| !**maximised);
        self.constant + peaks.chain(summed.map(|(&states, _)| ln(states as f64))).sum::<f64>()
    }

    /// The memory that the tables take.
    pub fn bytes(&self) -> usize {
        self.tables.iter().map(|table| size_of::<Table>() + size_of_val(&table.values[..])).sum()
    }
}
