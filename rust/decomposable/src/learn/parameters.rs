//! Smoothed conditional tables for a structure, with missing cells summed out by
//! expectation-maximisation.

use margmap::limits::{Budget, Limited};
use rand::RngExt;

use super::Random;
use super::counts::{Column, Counter, MISSING};
use super::score::Score;
use crate::chordal::Chordal;

/// Each column's table given its parents: the column changes fastest, then its last parent.
pub(super) struct Parameters<'a> {
    graph: &'a Chordal,
    families: Vec<Vec<usize>>,
    states: Vec<usize>,
    ess: f64,
    /// The counts, or expected counts, that the tables were made from.
    counts: Vec<Vec<f64>>,
    tables: Vec<Vec<f64>>,
}

/// One row's view of a table: only the entries that agree with its observed cells.
#[derive(Clone, Default)]
struct Slice {
    entries: Vec<usize>,
    /// For each entry, first the chance of what was observed below it, then its posterior.
    beliefs: Vec<f64>,
    /// For each entry of the last parent's slice, the state of this column's missing parents.
    contexts: Vec<usize>,
}

impl<'a> Parameters<'a> {
    /// The posterior means under the BDeu prior, for a table without missing cells.
    pub fn new(graph: &'a Chordal, counter: &mut Counter, ess: f64) -> Self {
        let states = Vec::from_iter(counter.columns().iter().map(|column| column.states));
        let families = Vec::from_iter((0..states.len()).map(|column| graph.family(column)));
        let count =
            |family: &Vec<usize>| counter.table(family).into_iter().map(f64::from).collect();
        let counts = families.iter().map(count).collect();
        let mut parameters = Self { graph, families, states, ess, counts, tables: Vec::new() };
        parameters.smooth();
        parameters
    }

    pub fn into_tables(self) -> Vec<Vec<f64>> {
        self.tables
    }

    /// The score of the structure on the counts.
    pub fn score(&self, score: Score) -> f64 {
        let tables = self.counts.iter().zip(&self.states);
        tables.map(|(counts, &states)| score.of_table(counts, states, self.ess)).sum()
    }

    /// One round of expectation-maximisation. Returns the most that an expected count moved, as a
    /// share of the rows. With `draws`, it also fills a copy of the table from the posterior.
    pub fn refit(
        &mut self,
        observed: &[Column],
        mut draws: Option<(&mut [Column], &mut Random)>,
        budget: &mut Budget,
    ) -> Limited<f64> {
        let rows = observed[0].codes.len();
        let mut counts = Vec::from_iter(self.counts.iter().map(|table| vec![0.0; table.len()]));
        let mut slices = vec![Slice::default(); observed.len()];
        let (mut row, mut unsure) = (vec![0; observed.len()], Vec::new());
        for index in 0..rows {
            row.iter_mut().zip(observed).for_each(|(cell, column)| *cell = column.codes[index]);
            unsure.clear();
            for &v in self.graph.order() {
                let entry = self.families[v].iter().try_fold(0, |entry, &member| {
                    (row[member] != MISSING)
                        .then(|| entry * self.states[member] + usize::from(row[member]))
                });
                match entry {
                    Some(entry) => counts[v][entry] += 1.0,
                    None => unsure.push(v),
                }
            }
            budget.spend(8 * row.len())?;
            for &v in &unsure {
                self.slice(v, &row, &mut slices[v]);
                budget.spend(100 + 10 * slices[v].entries.len())?;
            }
            unsure.iter().rev().for_each(|&v| self.pass_up(v, &row, &mut slices));
            for &v in &unsure {
                self.pass_down(v, &row, &mut slices);
                let Slice { entries, beliefs, .. } = &slices[v];
                entries.iter().zip(beliefs).for_each(|(&entry, belief)| counts[v][entry] += belief);
                if let (MISSING, Some((completed, random))) = (row[v], &mut draws) {
                    let unknown = self.graph.parents(v).iter().filter(|&&p| row[p] == MISSING);
                    let context = unknown.fold(0, |context, &p| {
                        context * self.states[p] + usize::from(completed[p].codes[index])
                    });
                    let chances = &beliefs[context * self.states[v]..][..self.states[v]];
                    completed[v].codes[index] = draw(chances, random);
                }
            }
        }
        let pairs = counts.iter().flatten().zip(self.counts.iter().flatten());
        let moved = pairs.fold(0.0, |most, (new, old)| f64::max(most, (new - old).abs()));
        self.counts = counts;
        self.smooth();
        Ok(moved / rows as f64)
    }

    fn smooth(&mut self) {
        self.tables.clone_from(&self.counts);
        for (table, &states) in self.tables.iter_mut().zip(&self.states) {
            let prior = self.ess / table.len() as f64;
            table.iter_mut().for_each(|count| *count += prior);
            table.chunks_mut(states).for_each(normalise);
        }
    }

    fn slice(&self, v: usize, row: &[u16], slice: &mut Slice) {
        let reset = |indices: &mut Vec<usize>| {
            indices.clear();
            indices.push(0);
        };
        reset(&mut slice.entries);
        for &member in &self.families[v] {
            let states = self.states[member];
            match row[member] {
                MISSING => {
                    branch(&mut slice.entries, states, |entry, state| entry * states + state)
                }
                code => {
                    branch(&mut slice.entries, 1, |entry, _| entry * states + usize::from(code))
                }
            }
        }
        slice.beliefs.clear();
        slice.beliefs.extend(slice.entries.iter().map(|&entry| self.tables[v][entry]));
        reset(&mut slice.contexts);
        if let Some(above) = self.above(v, row) {
            for member in self.families[above].iter().filter(|&&member| row[member] == MISSING) {
                let (states, shared) = (self.states[*member], self.families[v].contains(member));
                let extend =
                    |context, state| if shared { context * states + state } else { context };
                branch(&mut slice.contexts, states, extend);
            }
        }
    }

    /// The last missing parent of `v`, whose family holds the others.
    fn above(&self, v: usize, row: &[u16]) -> Option<usize> {
        self.graph.parents(v).iter().copied().rfind(|&parent| row[parent] == MISSING)
    }

    /// Sums `v` out into the slice above, and leaves its own conditional on its parents.
    fn pass_up(&self, v: usize, row: &[u16], slices: &mut [Slice]) {
        let Some(above) = self.above(v, row) else { return normalise(&mut slices[v].beliefs) };
        let [own, above] = slices.get_disjoint_mut([v, above]).expect("a parent is another column");
        let width = if row[v] == MISSING { self.states[v] } else { 1 };
        for (belief, context) in above.beliefs.iter_mut().zip(&own.contexts) {
            *belief *= own.beliefs[context * width..][..width].iter().sum::<f64>();
        }
        normalise(&mut above.beliefs);
        own.beliefs.chunks_mut(width).for_each(normalise);
    }

    /// Multiplies the conditional of `v` by the posterior of its parents.
    fn pass_down(&self, v: usize, row: &[u16], slices: &mut [Slice]) {
        let Some(above) = self.above(v, row) else { return };
        let [own, above] = slices.get_disjoint_mut([v, above]).expect("a parent is another column");
        let width = if row[v] == MISSING { self.states[v] } else { 1 };
        let mut posterior = vec![0.0; own.beliefs.len() / width];
        own.contexts.iter().zip(&above.beliefs).for_each(|(&c, belief)| posterior[c] += belief);
        for (beliefs, chance) in own.beliefs.chunks_mut(width).zip(posterior) {
            beliefs.iter_mut().for_each(|belief| *belief *= chance);
        }
    }
}

/// Replaces each index by one for each of `states`, in place.
fn branch(indices: &mut Vec<usize>, states: usize, extend: impl Fn(usize, usize) -> usize) {
    let before = indices.len();
    indices.resize(before * states, 0);
    for old in (0..before).rev() {
        let index = indices[old];
        (0..states).for_each(|state| indices[old * states + state] = extend(index, state));
    }
}

fn normalise(weights: &mut [f64]) {
    let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    weights.iter_mut().for_each(|weight| *weight /= total);
}

fn draw(chances: &[f64], random: &mut Random) -> u16 {
    let mut left = random.random::<f64>() * chances.iter().sum::<f64>();
    let passed = chances[..chances.len() - 1].iter().take_while(|&chance| {
        left -= chance;
        left >= 0.0
    });
    passed.count() as u16
}
