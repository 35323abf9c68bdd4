//! The missing cells of one row that depend on each other, given the cells that are filled.

use std::ops::Range;

use smallvec::SmallVec;

use crate::limits::{Budget, Halt, Limited};
use crate::solve::{Options, Status, marginal_map};
use crate::table::math::ln_add;
use crate::table::{Grid, IMPOSSIBLE, Scope, best_state, entries, offset, strides};
use crate::{Error, Evidence, Factor, Model, Problem};

/// A component whose products have more entries than this, for each of its variables, goes to the
/// solver, which simplifies it and finds an order of its own.
const ENTRIES_A_VARIABLE: usize = 4096;

/// A table of logarithms that lies elsewhere.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub scope: &'a [usize],
    pub values: &'a [f64],
}

/// The product of `tables` at each state of `variable`, with the others as in `assignment`.
pub fn score_states<'a>(
    variable: usize,
    tables: impl Iterator<Item = View<'a>>,
    assignment: &[usize],
    states: &[usize],
    scores: &mut Vec<f64>,
) {
    scores.clear();
    scores.resize(states[variable], 0.0);
    for View { scope, values } in tables {
        let (mut start, mut step) = (0, 0);
        for (member, stride) in strides(scope, states) {
            match member == variable {
                true => step = stride,
                false => start += assignment[member] * stride,
            }
        }
        for (state, score) in scores.iter_mut().enumerate() {
            *score += values[start + state * step];
        }
    }
}

/// Variables, in the order of elimination and with the maximised ones last, and their tables.
#[derive(Default)]
pub struct Component {
    pub variables: Vec<usize>,
    pub tables: Vec<usize>,
}

/// A table of the problem or a message, as a bucket holds it.
#[derive(Clone)]
enum Member {
    Table(usize),
    Message(Scope, Range<usize>),
}

/// Solves components on one thread, and keeps its buffers between them.
pub struct Solver<'a> {
    problem: &'a Problem,
    /// How many solvers share the memory.
    threads: usize,
    /// The place of each variable in the component at hand; `OUTSIDE` for all others.
    places: Vec<usize>,
    buckets: Vec<Vec<Member>>,
    messages: Vec<f64>,
    scores: Vec<f64>,
}

const OUTSIDE: usize = usize::MAX;

impl<'a> Solver<'a> {
    pub fn new(problem: &'a Problem, threads: usize) -> Self {
        let places = vec![OUTSIDE; problem.variable_count()];
        Self { problem, threads, places, buckets: vec![], messages: vec![], scores: vec![] }
    }

    /// The value of `component`, whose variables are at state 0 in `assignment`. The maximised
    /// ones are moved to their best states.
    pub fn solve(
        &mut self,
        component: &Component,
        assignment: &mut [usize],
        budget: &mut Budget,
    ) -> Limited<f64> {
        let Problem { states, maximised, .. } = self.problem;
        if let [only] = component.variables[..] {
            let tables = component.tables.iter().map(|&table| view(self.problem, table));
            score_states(only, tables, assignment, states, &mut self.scores);
            if !maximised[only] {
                return Ok(self.scores.iter().copied().fold(IMPOSSIBLE, ln_add));
            }
            assignment[only] = best_state(&self.scores);
            return Ok(self.scores[assignment[only]]);
        }
        let variables = component.variables.iter().enumerate();
        variables.for_each(|(place, &variable)| self.places[variable] = place);
        let value = match self.eliminate(component, assignment, budget)? {
            Some(value) => value,
            None => self.search(component, assignment, budget)?,
        };
        component.variables.iter().for_each(|&variable| self.places[variable] = OUTSIDE);
        Ok(value)
    }

    /// Bucket elimination, unless its tables grow too large.
    fn eliminate(
        &mut self,
        Component { variables, tables }: &Component,
        assignment: &mut [usize],
        budget: &mut Budget,
    ) -> Limited<Option<f64>> {
        let Self { problem, places, buckets, messages, scores, .. } = self;
        let Problem { states, maximised, .. } = problem;
        buckets.resize(buckets.len().max(variables.len()), Vec::new());
        buckets[..variables.len()].iter_mut().for_each(Vec::clear);
        messages.clear();
        for &table in tables {
            let places = problem.tables[table].scope.iter().map(|&variable| places[variable]);
            buckets[places.fold(OUTSIDE, usize::min)].push(Member::Table(table));
        }
        let (mut room, mut value) = (ENTRIES_A_VARIABLE * variables.len().min(256), 0.0);
        for (place, &variable) in variables.iter().enumerate() {
            let mut kept: Scope = (buckets[place].iter())
                .flat_map(|member| member.view(problem, messages).scope)
                .copied()
                .filter(|&other| other != variable && places[other] != OUTSIDE)
                .collect();
            kept.sort_unstable_by_key(|&other| places[other]);
            kept.dedup();
            let size = entries(&kept, states);
            let Some(left) = room.checked_sub(size.saturating_mul(states[variable])) else {
                return Ok(None);
            };
            room = left;
            let (grid, start) = (Grid::new(Some(variable), &kept, states), messages.len());
            messages.resize(start + size, 0.0);
            let (earlier, message) = messages.split_at_mut(start);
            let views = buckets[place].iter().map(|member| member.view(problem, earlier));
            let weight = if maximised[variable] { 0.0 } else { 1.0 };
            combine(&grid, views, weight, message, assignment, states, budget)?;
            match kept.first() {
                Some(&next) => {
                    buckets[places[next]].push(Member::Message(kept, start..start + size))
                }
                None => value += message[0],
            }
        }
        for (place, &variable) in variables.iter().enumerate().rev() {
            if maximised[variable] {
                let views = buckets[place].iter().map(|member| member.view(problem, messages));
                score_states(variable, views, assignment, states, scores);
                assignment[variable] = best_state(scores);
            }
        }
        Ok(Some(value))
    }

    /// Hands the component to the solver, as a model of its own.
    fn search(
        &self,
        Component { variables, tables }: &Component,
        assignment: &mut [usize],
        budget: &mut Budget,
    ) -> Limited<f64> {
        let Problem { states, maximised, .. } = self.problem;
        let (mut factors, mut scale) = (Vec::with_capacity(tables.len()), 0.0);
        for table in tables.iter().map(|&table| view(self.problem, table)) {
            let is_inside = |variable: &usize| self.places[*variable] != OUTSIDE;
            let kept: Scope = table.scope.iter().copied().filter(is_inside).collect();
            let (grid, mut values) =
                (Grid::new(None, &kept, states), vec![0.0; entries(&kept, states)]);
            combine(&grid, [table].into_iter(), 1.0, &mut values, assignment, states, budget)?;
            // Only entries at the very top of the range could round up to infinity.
            let shift = f64::from(values[best_state(&values)] > 700.0);
            scale += shift;
            values.iter_mut().for_each(|entry| *entry = (*entry - shift).exp());
            factors.push(Factor { scope: kept.iter().map(|&v| self.places[v]).collect(), values });
        }
        let model = Model::new(variables.iter().map(|&v| states[v]).collect(), factors)
            .expect("slices of a checked model are sound");
        let query: Vec<_> = (0..variables.len()).filter(|&at| maximised[variables[at]]).collect();
        let memory_limit = Some(budget.memory.available() / self.threads);
        let options = Options { threads: Some(1), memory_limit, ..Options::default() };
        let evidence = Evidence::default();
        let outcome = match marginal_map(&model, &query, &evidence, &options, budget.stop, &drop) {
            Err(Error::ImpossibleEvidence) => return Ok(IMPOSSIBLE),
            outcome => outcome.expect("the query and the options are sound"),
        };
        if outcome.status != Status::Optimal {
            return budget.stop.check().and(Err(Halt::MemoryLimit));
        }
        for (place, state) in query.into_iter().zip(outcome.assignment.into_iter().flatten()) {
            assignment[variables[place]] = state;
        }
        Ok(scale + outcome.lower_bound)
    }
}

impl Member {
    fn view<'a>(&'a self, problem: &'a Problem, messages: &'a [f64]) -> View<'a> {
        match self {
            Self::Table(table) => view(problem, *table),
            Self::Message(scope, range) => View { scope, values: &messages[range.clone()] },
        }
    }
}

fn view(problem: &Problem, table: usize) -> View<'_> {
    View { scope: &problem.tables[table].scope, values: &problem.tables[table].values }
}

/// Eliminates over `grid`, with the variables outside it as in `assignment`.
fn combine<'a>(
    grid: &Grid,
    tables: impl Iterator<Item = View<'a>> + Clone,
    weight: f64,
    output: &mut [f64],
    assignment: &[usize],
    states: &[usize],
    budget: &mut Budget,
) -> Limited<()> {
    let maps: SmallVec<[_; 8]> =
        tables.clone().map(|table| grid.map(table.scope, states)).collect();
    let values = tables.map(|table| &table.values[offset(table.scope, assignment, states)..]);
    let terms: SmallVec<[_; 8]> = maps.iter().zip(values).collect();
    grid.eliminate(&terms, weight, output, budget)
}
