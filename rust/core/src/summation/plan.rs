//! Bucket elimination of one component, compiled so that it can run many times.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Component, Shape, cutset};
use crate::Problem;
use crate::limits::{Budget, Buffer, Limited};
use crate::table::math::ln_add;
use crate::table::{Grid, IMPOSSIBLE, MAX_ENTRIES, Map, Scope, Term, strides};

/// The steps that sum out a component, with their last results.
#[derive(Debug)]
pub struct Plan<'a> {
    steps: Vec<Step<'a>>,
    results: Buffer<f64>,
    /// The number of states, and the current state, of each variable that is fixed to save memory.
    cutset: Vec<(usize, usize)>,
}

/// The elimination of one variable.
#[derive(Debug)]
struct Step<'a> {
    grid: Grid,
    slices: Vec<Slice<'a>>,
    /// The results of earlier steps.
    messages: Vec<(Map, Range<usize>)>,
    result: Range<usize>,
    /// The step that reads the result.
    reader: Option<usize>,
    stale: bool,
}

/// A table of the problem, with its fixed variables at their current states.
#[derive(Debug)]
struct Slice<'a> {
    map: Map,
    values: &'a [f64],
    /// Maximised variables with their strides.
    fixed: SmallVec<[(usize, usize); 4]>,
    /// Places in the cutset with their strides.
    cut: Vec<(usize, usize)>,
    offset: usize,
}

/// What the steps of a plan work on.
pub struct Outline {
    /// The step that reads each table.
    homes: Vec<usize>,
    /// The scope of each step's result.
    pub scopes: Vec<Scope>,
    /// The step that reads each step's result.
    readers: Vec<Option<usize>>,
}

impl Outline {
    pub(super) fn new(
        problem: &Problem,
        shape: &Shape,
        component: &Component,
        budget: &mut Budget,
    ) -> Limited<Self> {
        let Component { variables, tables } = component;
        let position = |&variable: &usize| shape.positions[variable];
        let step_of = |variable| variables.partition_point(|v| position(v) < position(variable));
        let summed = |table: usize| {
            problem.tables[table].scope.iter().filter(|&&variable| !problem.maximised[variable])
        };
        let homes: Vec<usize> = (tables.iter())
            .map(|&table| summed(table).min_by_key(|v| position(v)).map_or(0, step_of))
            .collect();

        let mut scopes = vec![Scope::new(); variables.len()];
        for (&table, &home) in tables.iter().zip(&homes) {
            scopes[home].extend(summed(table).copied());
        }
        let mut readers = Vec::with_capacity(variables.len());
        for (step, &variable) in variables.iter().enumerate() {
            let (done, later) = scopes.split_at_mut(step + 1);
            let scope = &mut done[step];
            scope.sort_unstable_by_key(position);
            scope.dedup();
            scope.retain(|other| *other != variable);
            readers.push(
                scope
                    .first()
                    .map(|next| variables.partition_point(|v| position(v) < position(next))),
            );
            if let Some(reader) = readers[step] {
                later[reader - step - 1].extend_from_slice(scope);
            }
            budget.spend(200 + 20 * scope.len())?;
        }
        Ok(Self { homes, scopes, readers })
    }
}

impl<'a> Plan<'a> {
    pub fn new(
        problem: &'a Problem,
        shape: &Shape,
        component: usize,
        budget: &mut Budget,
    ) -> Limited<Self> {
        let Component { variables, tables } = &shape.components[component];
        let states = &problem.states;
        let Outline { homes, mut scopes, readers } =
            Outline::new(problem, shape, &shape.components[component], budget)?;
        // Half of the memory is left for other components, and for the search.
        let memory = budget.memory.clone();
        let fits = |entries: f64| {
            entries <= MAX_ENTRIES as f64 && memory.fits((2.0 * 8.0 * entries) as usize)
        };
        let cutset = cutset::cut(&mut scopes, states, fits, budget)?;
        let place_in_cutset = |variable| cutset.iter().position(|&other| other == variable);

        let mut used = 0;
        let mut steps: Vec<Step> = Vec::with_capacity(variables.len());
        for ((&variable, scope), &reader) in variables.iter().zip(&scopes).zip(&readers) {
            let grid = Grid::new((!cutset.contains(&variable)).then_some(variable), scope, states);
            let result = used..used + grid.kept_entries();
            used = result.end;
            steps.push(Step {
                grid,
                slices: vec![],
                messages: vec![],
                result,
                reader,
                stale: true,
            });
        }
        for (step, &reader) in readers.iter().enumerate() {
            if let Some(reader) = reader {
                let message =
                    (steps[reader].grid.map(&scopes[step], states), steps[step].result.clone());
                steps[reader].messages.push(message);
            }
        }
        for (&table, &home) in tables.iter().zip(&homes) {
            let table = &problem.tables[table];
            let axes = || strides(&table.scope, states);
            let slice = Slice {
                map: steps[home].grid.map(&table.scope, states),
                values: &table.values,
                fixed: axes().filter(|&(variable, _)| problem.maximised[variable]).collect(),
                cut: axes().filter_map(|(v, stride)| Some((place_in_cutset(v)?, stride))).collect(),
                offset: 0,
            };
            steps[home].slices.push(slice);
            budget.spend(200)?;
        }
        let cutset = cutset.iter().map(|&variable| (states[variable], 0)).collect();
        Ok(Self { steps, results: budget.memory.zeroed(used)?, cutset })
    }

    /// The sum at `assignment`, over every case of the cutset.
    pub fn evaluate(&mut self, assignment: &[usize], budget: &mut Budget) -> Limited<f64> {
        self.cutset.iter_mut().for_each(|(_, state)| *state = 0);
        let mut total = IMPOSSIBLE;
        loop {
            total = ln_add(total, self.evaluate_case(assignment, budget)?);
            let carries = |(states, state): &mut (usize, usize)| {
                *state = (*state + 1) % *states;
                *state == 0
            };
            if self.cutset.iter_mut().all(carries) {
                return Ok(total);
            }
        }
    }

    fn evaluate_case(&mut self, assignment: &[usize], budget: &mut Budget) -> Limited<f64> {
        budget.spend(10 * self.steps.len())?;
        for index in 0..self.steps.len() {
            let step = &mut self.steps[index];
            for slice in &mut step.slices {
                let fixed =
                    slice.fixed.iter().map(|&(variable, stride)| assignment[variable] * stride);
                let cut = slice.cut.iter().map(|&(place, stride)| self.cutset[place].1 * stride);
                let offset = fixed.sum::<usize>() + cut.sum::<usize>();
                step.stale |= std::mem::replace(&mut slice.offset, offset) != offset;
            }
            if !step.stale {
                continue;
            }
            let (earlier, rest) = self.results.split_at_mut(step.result.start);
            let slices =
                step.slices.iter().map(|slice| (&slice.map, &slice.values[slice.offset..]));
            let messages = step.messages.iter().map(|(map, range)| (map, &earlier[range.clone()]));
            let terms: SmallVec<[Term; 8]> = slices.chain(messages).collect();
            step.grid.eliminate(&terms, 1.0, &mut rest[..step.result.len()], budget)?;
            drop(terms);
            step.stale = false;
            if let Some(reader) = step.reader {
                self.steps[reader].stale = true;
            }
        }
        Ok(self.results[self.results.len() - 1])
    }
}
