//! Messages between clusters, compiled into steps that are run again only if their inputs change.
//!
//! A message is a list of tables that are multiplied only when a variable they share is
//! eliminated. Variables that the search has assigned by then cost nothing: they select a slice.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::Problem;
use crate::bound::Capacity;
use crate::limits::{Budget, Buffer, Halt, Limited, Reservation};
use crate::table::{Grid, MAX_ENTRIES, Map, Scope, Term, entries, strides};

/// A message with more tables than this has those of equal scope multiplied together.
const MOST_LOOSE_TABLES: usize = 8;
/// A product with this few entries is summed in one step, whatever its structure.
const SMALL_PRODUCT: usize = 64;
/// What a step and each of its inputs take beside their entries.
const OVERHEAD: usize = 256;

/// A product of a constant and of tables, by their numbers in a [`Builder`].
#[derive(Clone, Debug, Default)]
pub(super) struct Message {
    pub tables: SmallVec<[usize; 8]>,
    pub constant: f64,
}

impl Message {
    pub fn times(mut self, other: &Self) -> Self {
        self.tables.extend_from_slice(&other.tables);
        self.constant += other.constant;
        self
    }
}

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Given(&'a [f64]),
    Step(usize),
}

#[derive(Debug)]
struct Input<'a> {
    map: Map,
    source: Source<'a>,
    /// Assigned variables with their strides.
    assigned: SmallVec<[(usize, usize); 2]>,
    /// Where the slice was that the step last read.
    offset: usize,
}

#[derive(Debug)]
enum Operation {
    /// Eliminates the grid's variable at this weight.
    Eliminate(f64),
    /// Sums the whole grid into one entry.
    Total(Map),
}

#[derive(Debug)]
struct Step<'a> {
    grid: Grid,
    operation: Operation,
    inputs: Vec<Input<'a>>,
}

/// Works out the steps from the scopes alone.
pub(super) struct Builder<'a, 'b> {
    problem: &'a Problem,
    positions: &'b [usize],
    capacity: Capacity,
    pub assigned: Vec<bool>,
    tables: Vec<(Scope, Source<'a>)>,
    steps: Vec<Step<'a>>,
    /// Where the result of each step starts, and where the last one ends.
    starts: Vec<usize>,
    memory: Vec<Reservation>,
}

impl<'a, 'b> Builder<'a, 'b> {
    pub fn new(problem: &'a Problem, positions: &'b [usize], capacity: Capacity) -> Self {
        let assigned = vec![false; positions.len()];
        let (tables, steps, starts, memory) = (Vec::new(), Vec::new(), vec![0], Vec::new());
        Self { problem, positions, capacity, assigned, tables, steps, starts, memory }
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// Numbers a table whose values are known.
    pub fn given(&mut self, scope: &[usize], values: &'a [f64]) -> usize {
        self.tables.push((scope.into(), Source::Given(values)));
        self.tables.len() - 1
    }

    pub fn mentions(&self, table: usize, variable: usize) -> bool {
        self.tables[table].0.contains(&variable)
    }

    /// A bound on `message` with all unassigned variables eliminated but the `kept`.
    pub fn project(
        &mut self,
        mut message: Message,
        kept: &[usize],
        budget: &mut Budget,
    ) -> Limited<Message> {
        let mut leaving = self.union(&message.tables);
        leaving.retain(|variable| !kept.contains(variable));
        while !leaving.is_empty() {
            let variable = leaving.remove(self.cheapest(&message, &leaving, budget)?);
            message = self.eliminate(message, variable, budget)?;
        }
        self.tidy(message, budget)
    }

    /// Adds a last step whose result, with the constant returned, bounds the sum of `message`.
    /// All its maximised variables must be assigned.
    pub fn total(&mut self, mut message: Message, budget: &mut Budget) -> Limited<f64> {
        let states = &self.problem.states;
        loop {
            let scope = self.union(&message.tables);
            let sizes = message.tables.iter().map(|&table| entries(&self.free(table), states));
            if entries(&scope, states) <= sizes.fold(SMALL_PRODUCT / 2, usize::max) * 2 {
                let grid = Grid::new(None, &scope, states);
                let operation = match scope.is_empty() {
                    true => Operation::Eliminate(0.0),
                    false => Operation::Total(grid.map(&[], states)),
                };
                self.add_step(grid, operation, &message.tables, budget)?;
                return Ok(message.constant);
            }
            let variable = scope[self.cheapest(&message, &scope, budget)?];
            message = self.eliminate(message, variable, budget)?;
        }
    }

    /// Adds a step that multiplies `tables` into one over `scope`, and returns its number.
    pub fn multiply(
        &mut self,
        tables: &[usize],
        scope: &[usize],
        budget: &mut Budget,
    ) -> Limited<usize> {
        let grid = Grid::new(None, scope, &self.problem.states);
        self.add_step(grid, Operation::Eliminate(0.0), tables, budget)
    }

    /// Eliminates `variable` from each mini-cluster of the tables that mention it.
    pub fn eliminate(
        &mut self,
        mut message: Message,
        variable: usize,
        budget: &mut Budget,
    ) -> Limited<Message> {
        let states = &self.problem.states;
        let (mut bucket, rest): (SmallVec<[_; 8]>, _) =
            message.tables.iter().copied().partition(|&table| self.mentions(table, variable));
        message.tables = rest;
        bucket.sort_by_cached_key(|&table| Reverse(entries(&self.free(table), states)));
        let mut minis: Vec<(Scope, SmallVec<[usize; 8]>)> = Vec::new();
        for table in bucket {
            budget.spend(50 * (1 + minis.len()))?;
            let free = self.free(table);
            let room = minis.iter_mut().find_map(|mini| {
                let mut joint = mini.0.clone();
                joint.extend(free.iter().copied().filter(|other| !mini.0.contains(other)));
                let fits = self.capacity.holds(joint.len(), entries(&joint, states));
                (fits || joint.len() == mini.0.len()).then_some((mini, joint))
            });
            match room {
                Some((mini, joint)) => {
                    mini.0 = joint;
                    mini.1.push(table);
                }
                None => minis.push((free, smallvec![table])),
            }
        }
        let is_summed = !self.problem.maximised[variable];
        let weight = if is_summed { 1.0 / minis.len() as f64 } else { 0.0 };
        for (mut scope, tables) in minis {
            if entries(&scope, states) > MAX_ENTRIES {
                return Err(Halt::MemoryLimit);
            }
            scope.retain(|other| *other != variable);
            scope.sort_unstable_by_key(|&other| self.positions[other]);
            let grid = Grid::new(Some(variable), &scope, states);
            message.tables.push(self.add_step(
                grid,
                Operation::Eliminate(weight),
                &tables,
                budget,
            )?);
        }
        Ok(message)
    }

    /// Keeps `message` short, however many tables have been multiplied into it.
    pub fn tidy(&mut self, mut message: Message, budget: &mut Budget) -> Limited<Message> {
        if message.tables.len() <= MOST_LOOSE_TABLES {
            return Ok(message);
        }
        budget.spend(50 * message.tables.len())?;
        let scoped = message.tables.drain(..).map(|table| (self.union(&[table]), table));
        let mut scoped: Vec<_> = scoped.collect();
        scoped.sort_unstable();
        for alike in scoped.chunk_by(|first, second| first.0 == second.0) {
            let tables: Vec<usize> = alike.iter().map(|&(_, table)| table).collect();
            message.tables.push(match tables[..] {
                [only] => only,
                _ => self.multiply(&tables, &alike[0].0, budget)?,
            });
        }
        Ok(message)
    }

    /// Makes room for the results.
    pub fn finish(self, budget: &mut Budget) -> Limited<Circuit<'a>> {
        Ok(Circuit {
            results: budget.memory.zeroed(self.starts[self.steps.len()])?,
            times: vec![0; self.steps.len()],
            steps: self.steps,
            starts: self.starts,
            clock: 0,
            _memory: self.memory,
        })
    }

    fn free(&self, table: usize) -> Scope {
        self.tables[table].0.iter().copied().filter(|&variable| !self.assigned[variable]).collect()
    }

    /// The unassigned variables of `tables`, in the order of elimination.
    fn union<'t>(&self, tables: impl IntoIterator<Item = &'t usize>) -> Scope {
        let all = tables.into_iter().flat_map(|&table| &self.tables[table].0).copied();
        let mut scope: Scope = all.filter(|&variable| !self.assigned[variable]).collect();
        scope.sort_unstable_by_key(|&variable| self.positions[variable]);
        scope.dedup();
        scope
    }

    /// The place of the candidate to eliminate next: sums first, and small products first.
    fn cheapest(
        &self,
        message: &Message,
        candidates: &[usize],
        budget: &mut Budget,
    ) -> Limited<usize> {
        budget.spend(30 * candidates.len() * message.tables.len())?;
        let cost = |&place: &usize| {
            let variable = candidates[place];
            let bucket = message.tables.iter().filter(|&&table| self.mentions(table, variable));
            (self.problem.maximised[variable], entries(&self.union(bucket), &self.problem.states))
        };
        Ok((0..candidates.len()).min_by_key(cost).expect("there is a candidate"))
    }

    fn add_step(
        &mut self,
        grid: Grid,
        operation: Operation,
        tables: &[usize],
        budget: &mut Budget,
    ) -> Limited<usize> {
        let states = &self.problem.states;
        let map_bytes = OVERHEAD + grid.kept_entries().min(1024) + grid.kept_entries() / 32;
        self.memory.push(budget.memory.reserve((tables.len() + 1) * map_bytes)?);
        budget.spend((tables.len() + 1) * map_bytes / 2)?;
        let input = |&table: &usize| {
            let (scope, source) = &self.tables[table];
            let assigned = strides(scope, states).filter(|axis| self.assigned[axis.0]).collect();
            Input { map: grid.map(scope, states), source: *source, assigned, offset: 0 }
        };
        let inputs = tables.iter().map(input).collect();
        let scope = if let Operation::Total(_) = operation { &[] } else { grid.kept() };
        self.starts.push(self.starts[self.steps.len()] + entries(scope, states));
        self.tables.push((scope.into(), Source::Step(self.steps.len())));
        self.steps.push(Step { grid, operation, inputs });
        Ok(self.tables.len() - 1)
    }
}

/// The steps, with their last results.
#[derive(Debug)]
pub(super) struct Circuit<'a> {
    steps: Vec<Step<'a>>,
    starts: Vec<usize>,
    results: Buffer<f64>,
    /// When each result was computed, or 0 if it holds nothing.
    times: Vec<u64>,
    clock: u64,
    _memory: Vec<Reservation>,
}

impl Circuit<'_> {
    /// Brings `steps` up to date. The earlier steps that they read must be so already.
    pub fn run(
        &mut self,
        steps: Range<usize>,
        assignment: &[usize],
        budget: &mut Budget,
    ) -> Limited<()> {
        for index in steps {
            let (step, time) = (&mut self.steps[index], self.times[index]);
            budget.spend(5 + 5 * step.inputs.len())?;
            let mut is_stale = time == 0;
            for input in &mut step.inputs {
                let offset = input.assigned.iter().map(|&(v, stride)| assignment[v] * stride).sum();
                is_stale |= std::mem::replace(&mut input.offset, offset) != offset;
                is_stale |= matches!(input.source, Source::Step(read) if self.times[read] > time);
            }
            if !is_stale {
                continue;
            }
            self.times[index] = 0;
            let (earlier, result) =
                self.results[..self.starts[index + 1]].split_at_mut(self.starts[index]);
            let terms: SmallVec<[Term; 8]> = (step.inputs.iter())
                .map(|input| match input.source {
                    Source::Given(values) => (&input.map, &values[input.offset..]),
                    Source::Step(read) => {
                        (&input.map, &earlier[self.starts[read] + input.offset..])
                    }
                })
                .collect();
            match &step.operation {
                Operation::Eliminate(weight) => {
                    step.grid.eliminate(&terms, *weight, result, budget)
                }
                Operation::Total(map) => {
                    step.grid.marginalise(&terms, 1.0, &[(map, 0..1)], result, None, budget)
                }
            }?;
            self.clock += 1;
            self.times[index] = self.clock;
        }
        Ok(())
    }

    pub fn result(&self, step: usize) -> &[f64] {
        &self.results[self.starts[step]..self.starts[step + 1]]
    }
}
