//! One question put to every row of a table.
//!
//! The filled cells of a row cut its missing ones into small independent components. Each is solved
//! alone, and remembered for later rows in which it has the same surroundings.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Workers;
use super::ancestry::Ancestry;
use super::component::{Component, Solver};
use super::exact::find_order;
use crate::limits::{Budget, Limited};
use crate::table::{IMPOSSIBLE, offset};
use crate::{Evidence, Model, Problem, Result, require};

/// The code of a cell that is not filled.
pub const MISSING: i32 = -1;

const ORDER_EFFORT: u64 = 10_000_000;
const MOST_ROWS_A_JOB: usize = 256;
/// The most that one thread remembers; then it starts afresh.
const MEMO_BYTES: usize = 4 << 20;

/// A table of states.
#[derive(Clone, Copy, Debug)]
pub struct Cells<'a> {
    /// The number of rows.
    pub rows: usize,
    /// The variable of each column. Variables without a column are missing in every row.
    pub variables: &'a [usize],
    /// A state or [`MISSING`] for each cell, column after column.
    pub codes: &'a [i32],
}

/// What to find for each row.
#[derive(Clone, Copy, Debug)]
pub enum Question<'a> {
    /// The logarithm of the sum over its missing cells.
    Value,
    /// The best joint state of those of these variables that are missing, the rest summed out.
    Best(&'a [usize]),
}

/// The answers, row after row.
#[derive(Clone, Debug, PartialEq)]
pub struct Answers {
    /// Minus infinity for an impossible row. For other rows, only [`Question::Value`] sets it.
    pub values: Vec<f64>,
    /// The states of the variables of [`Question::Best`]; [`MISSING`] in an impossible row.
    pub states: Vec<i32>,
}

/// Answers `question` for every row of `cells`.
pub fn answer_rows(
    model: &Model,
    cells: Cells,
    question: Question,
    workers: &Workers,
) -> Result<Limited<Answers>> {
    let targets = if let Question::Best(targets) = question { targets } else { &[] };
    model.check_variables(cells.variables, "columns")?;
    model.check_variables(targets, "targets")?;
    require!(
        cells.rows.checked_mul(cells.variables.len()) == Some(cells.codes.len()),
        "the codes do not fill the table"
    );
    for (column, &variable) in cells.codes.chunks(cells.rows.max(1)).zip(cells.variables) {
        let codes = MISSING..model.cardinalities()[variable] as i32;
        require!(column.iter().all(|code| codes.contains(code)), "variable {variable}: a bad code");
    }
    let problem = Problem::new(model, targets, &Evidence::default());
    let needs_values = matches!(question, Question::Value)
        || problem.tables.iter().any(|table| table.values.contains(&IMPOSSIBLE));
    Ok(Plan::new(&problem, needs_values, &mut workers.budget())
        .and_then(|plan| plan.answer(cells, targets, workers)))
}

/// What all rows share.
struct Plan<'a> {
    problem: &'a Problem,
    ancestry: Ancestry,
    tables_of: Vec<Vec<usize>>,
    /// Each variable's place in one order of the whole model, which suits any part of it as well.
    positions: Vec<usize>,
    /// Without zeros no row is impossible, and components without a target can be passed over.
    needs_values: bool,
}

impl<'a> Plan<'a> {
    fn new(problem: &'a Problem, needs_values: bool, budget: &mut Budget) -> Limited<Self> {
        let mut tables_of = vec![Vec::new(); problem.variable_count()];
        for (number, table) in problem.tables.iter().enumerate() {
            table.scope.iter().for_each(|&variable| tables_of[variable].push(number));
        }
        let positions = find_order(problem, ORDER_EFFORT, budget)?.positions;
        let ancestry = Ancestry::new(problem, budget)?;
        Ok(Self { problem, ancestry, tables_of, positions, needs_values })
    }

    fn answer(&self, cells: Cells, targets: &[usize], workers: &Workers) -> Limited<Answers> {
        let mut values = vec![0.0; cells.rows];
        let mut states = vec![MISSING; cells.rows * targets.len()];
        let threads = workers.threads(cells.rows);
        let length = (cells.rows / (8 * threads)).clamp(1, MOST_ROWS_A_JOB);
        let mut blocks = states.chunks_mut((length * targets.len()).max(1));
        let jobs = (values.chunks_mut(length).enumerate())
            .map(|(job, values)| (job * length, values, blocks.next().unwrap_or_default()));
        let reader = || Row::new(self, threads);
        workers.run(threads, jobs, reader, |(first, values, states), row, budget| {
            for (index, value) in values.iter_mut().enumerate() {
                *value = row.answer(cells, first + index, budget)?;
                if *value > IMPOSSIBLE {
                    for (cell, &target) in states[index * targets.len()..].iter_mut().zip(targets) {
                        *cell = row.assignment[target] as i32;
                    }
                }
            }
            Ok(())
        })?;
        Ok(Answers { values, states })
    }
}

/// A component's value, and the states of its variables.
type Solved = (f64, SmallVec<[u32; 4]>);

/// One thread's row in hand, and its memory of earlier ones.
struct Row<'a> {
    plan: &'a Plan<'a>,
    /// Missing variables are at state 0 until they are solved.
    assignment: Vec<usize>,
    /// The missing variables that matter and are in no component yet.
    open: Vec<bool>,
    needed: Vec<bool>,
    /// The tables that matter and are in no component yet.
    live: Vec<bool>,
    component: Component,
    solver: Solver<'a>,
    key: Vec<u32>,
    memo: FxHashMap<Box<[u32]>, Solved>,
    memo_bytes: usize,
}

impl<'a> Row<'a> {
    fn new(plan: &'a Plan, threads: usize) -> Self {
        let count = plan.problem.variable_count();
        Self {
            plan,
            assignment: vec![0; count],
            open: vec![false; count],
            needed: vec![false; count],
            live: vec![false; plan.problem.tables.len()],
            component: Component::default(),
            solver: Solver::new(plan.problem, threads),
            key: Vec::new(),
            memo: FxHashMap::default(),
            memo_bytes: 0,
        }
    }

    fn answer(&mut self, cells: Cells, row: usize, budget: &mut Budget) -> Limited<f64> {
        let Plan { problem, needs_values, .. } = *self.plan;
        self.load(cells, row);
        budget.spend(10 * (self.open.len() + self.live.len()))?;
        let mut value = problem.constant;
        for variable in 0..self.open.len() {
            if self.open[variable] && (needs_values || problem.maximised[variable]) {
                self.gather(variable);
                value += self.solve(budget)?;
            }
        }
        if needs_values {
            let filled = problem.tables.iter().zip(&self.live).filter(|(_, live)| **live);
            value +=
                filled.map(|(table, _)| table.at(&self.assignment, &problem.states)).sum::<f64>();
        }
        Ok(value)
    }

    /// Reads a row, and drops the missing variables that have nothing filled or asked for below.
    fn load(&mut self, cells: Cells, row: usize) {
        let Plan { problem, ancestry, .. } = self.plan;
        self.assignment.fill(0);
        self.open.fill(true);
        self.needed.copy_from_slice(&problem.maximised);
        for (column, &variable) in cells.variables.iter().enumerate() {
            let code = cells.codes[column * cells.rows + row];
            self.assignment[variable] = code.max(0) as usize;
            self.open[variable] = code == MISSING;
            self.needed[variable] |= code != MISSING;
        }
        ancestry.spread(problem, &mut self.needed, &mut self.live);
        ancestry
            .peeled
            .iter()
            .for_each(|&(variable, table)| self.open[variable] &= self.live[table]);
    }

    /// Moves the component of `start` out of the open variables and the live tables.
    fn gather(&mut self, start: usize) {
        let Plan { problem, tables_of, positions, .. } = self.plan;
        let Component { variables, tables } = &mut self.component;
        variables.clear();
        tables.clear();
        variables.push(start);
        self.open[start] = false;
        let mut next = 0;
        while let Some(&variable) = variables.get(next) {
            for &table in &tables_of[variable] {
                if std::mem::take(&mut self.live[table]) {
                    tables.push(table);
                    let scope = problem.tables[table].scope.iter();
                    variables.extend(scope.filter(|&&other| std::mem::take(&mut self.open[other])));
                }
            }
            next += 1;
        }
        variables
            .sort_unstable_by_key(|&variable| (problem.maximised[variable], positions[variable]));
    }

    fn solve(&mut self, budget: &mut Budget) -> Limited<f64> {
        let Self { component, assignment, key, .. } = self;
        if component.variables.len() == 1 {
            return self.solver.solve(component, assignment, budget);
        }
        let Problem { tables, states, .. } = self.plan.problem;
        key.clear();
        key.push(component.variables.len() as u32);
        key.extend(component.variables.iter().map(|&variable| variable as u32));
        for &table in &component.tables {
            key.extend([table as u32, offset(&tables[table].scope, assignment, states) as u32]);
        }
        if let Some((value, best)) = self.memo.get(&key[..]) {
            for (&variable, &state) in component.variables.iter().zip(best) {
                assignment[variable] = state as usize;
            }
            return Ok(*value);
        }
        let value = self.solver.solve(component, assignment, budget)?;
        self.memo_bytes += 100 + 4 * (key.len() + component.variables.len());
        if self.memo_bytes > MEMO_BYTES {
            self.memo.clear();
            self.memo_bytes = 0;
        }
        let best = component.variables.iter().map(|&variable| assignment[variable] as u32);
        self.memo.insert(key[..].into(), (value, best.collect()));
        Ok(value)
    }
}
