//! Tables of natural logarithms, and the kernel that combines them.
//!
//! Multiplying tables adds their entries, and probability zero is [`IMPOSSIBLE`].

mod grid;
mod kernel;
pub mod math;

use smallvec::SmallVec;

use crate::limits::{Budget, Limited};
pub use grid::{Grid, Map};
pub use kernel::{Target, Term, take_logarithms};

/// The logarithm of zero.
pub const IMPOSSIBLE: f64 = f64::NEG_INFINITY;

/// The most entries in one table, since a [`Map`] holds offsets in 32 bits.
pub const MAX_ENTRIES: usize = u32::MAX as usize;

/// A list of distinct variables.
pub type Scope = SmallVec<[usize; 6]>;

/// The logarithm of a function of some variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// The variables, of which the last changes fastest.
    pub scope: Scope,
    /// One value a joint state.
    pub values: Vec<f64>,
}

impl Table {
    /// The value at `assignment`, which has a state for every variable of the model.
    pub fn at(&self, assignment: &[usize], states: &[usize]) -> f64 {
        self.values[offset(&self.scope, assignment, states)]
    }

    /// The product of `tables` as a table over `scope`, with `variable` summed out at `weight`.
    pub fn eliminate(
        tables: &[&Self],
        variable: Option<usize>,
        scope: Scope,
        weight: f64,
        states: &[usize],
        budget: &mut Budget,
    ) -> Limited<Self> {
        Self::form(tables, variable, scope, states, |grid, terms, values| {
            grid.eliminate(terms, weight, values, budget)
        })
    }

    /// As [`Table::eliminate`] at weight 0, with the best state for each entry in `choices`.
    pub fn maximise(
        tables: &[&Self],
        variable: usize,
        scope: Scope,
        choices: &mut [u32],
        states: &[usize],
        budget: &mut Budget,
    ) -> Limited<Self> {
        Self::form(tables, Some(variable), scope, states, |grid, terms, values| {
            grid.maximise(terms, values, choices, budget)
        })
    }

    fn form(
        tables: &[&Self],
        variable: Option<usize>,
        scope: Scope,
        states: &[usize],
        fill: impl FnOnce(&Grid, &[Term], &mut [f64]) -> Limited<()>,
    ) -> Limited<Self> {
        let grid = Grid::new(variable, &scope, states);
        let maps: SmallVec<[_; 4]> =
            tables.iter().map(|table| grid.map(&table.scope, states)).collect();
        let terms: SmallVec<[_; 4]> =
            maps.iter().zip(tables.iter().map(|table| &table.values[..])).collect();
        let mut values = vec![0.0; grid.kept_entries()];
        fill(&grid, &terms, &mut values)?;
        Ok(Self { scope, values })
    }

    /// Keeps only the ascending states `kept` of `variable`. With one, the variable leaves the
    /// scope. `states` holds the counts from before.
    pub fn restrict(&mut self, variable: usize, kept: &[usize], states: &[usize]) {
        let Some(axis) = self.scope.iter().position(|&other| other == variable) else { return };
        let stride = entries(&self.scope[axis + 1..], states);
        let (mut start, mut written) = (0, 0);
        while start < self.values.len() {
            for &state in kept {
                for entry in 0..stride {
                    self.values[written + entry] = self.values[start + state * stride + entry];
                }
                written += stride;
            }
            start += stride * states[variable];
        }
        self.values.truncate(written);
        if kept.len() == 1 {
            self.scope.remove(axis);
        }
    }
}

/// The number of joint states of `scope`, or `usize::MAX` if there are more.
pub fn entries(scope: &[usize], states: &[usize]) -> usize {
    scope.iter().fold(1, |entries, &variable| entries.saturating_mul(states[variable]))
}

/// Each variable of a table with the distance between its states, fastest first.
pub fn strides<'a>(
    scope: &'a [usize],
    states: &'a [usize],
) -> impl Iterator<Item = (usize, usize)> + 'a {
    scope.iter().rev().scan(1, |stride, &variable| {
        Some((variable, std::mem::replace(stride, *stride * states[variable])))
    })
}

/// Where `assignment` lies in a table over `scope`.
pub fn offset(scope: &[usize], assignment: &[usize], states: &[usize]) -> usize {
    scope.iter().fold(0, |offset, &variable| offset * states[variable] + assignment[variable])
}

/// The position of the first largest value.
pub fn best_state(values: &[f64]) -> usize {
    (1..values.len()).fold(0, |best, state| if values[state] > values[best] { state } else { best })
}
