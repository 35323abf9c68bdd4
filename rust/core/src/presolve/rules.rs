//! The reductions. Each is decided from the numbers in the tables, and none adds entries.

use smallvec::{SmallVec, smallvec};

use super::Reducer;
use super::trail::Step;
use crate::Problem;
use crate::limits::{Budget, Limited};
use crate::table::{IMPOSSIBLE, Scope, Table, entries, offset, strides};

/// Entries this close are equal: rows that sum to 1 do so only up to rounding.
const ROUNDING: f64 = 1e-13;
/// A variable in more tables is not eliminated.
const MOST_TABLES: usize = 32;

/// Which reductions apply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    /// Eliminating a variable may form a table of this many entries, even from smaller ones.
    pub small_table: usize,
    /// Whether maximised variables are eliminated, which loses all but the best assignments.
    pub maximise: bool,
    /// Whether to use variables that are functions of others.
    pub functions: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self { small_table: 64, maximise: true, functions: true }
    }
}

impl Reducer {
    /// Applies `rules` until none does anything. The problem is sound even if this is cut short.
    pub fn run(&mut self, rules: Rules, budget: &mut Budget) -> Limited<()> {
        while self.problem.constant > IMPOSSIBLE {
            if let Some(number) = self.changed_tables.pop() {
                self.simplify(number, rules, budget)?;
            } else if let Some(variable) = self.changed_variables.pop() {
                self.eliminate_if_cheap(variable, rules, budget)?;
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Applies to a table the first rule that fits. A table that changes is queued again.
    fn simplify(&mut self, number: usize, rules: Rules, budget: &mut Budget) -> Limited<()> {
        let table = &self.problem.tables[number];
        if table.scope.is_empty() {
            return Ok(());
        }
        budget.spend(100 + 2 * table.values.len())?;
        match self.examine(table, rules) {
            Some(Finding::Irrelevant(variable)) => self.restrict_table(number, variable, &[0]),
            Some(Finding::Supported(variable, kept)) => self.restrict(variable, &kept),
            Some(Finding::FunctionOfOne(variable)) => self.substitute(variable, number, budget)?,
            Some(Finding::FunctionOfMaximised(variable)) => self.maximise(variable, number),
            None => self.absorb(number, budget)?,
        }
        Ok(())
    }

    fn examine(&self, table: &Table, rules: Rules) -> Option<Finding> {
        let Problem { states, maximised, .. } = &self.problem;
        let axes = || {
            strides(&table.scope, states)
                .map(|(v, stride)| (v, Axis::new(table, states[v], stride)))
        };
        if let Some((variable, _)) = axes().find(|(_, axis)| axis.is_irrelevant()) {
            return Some(Finding::Irrelevant(variable));
        }
        let possible = table.values.iter().filter(|&&value| value > IMPOSSIBLE).count();
        if possible == table.values.len() {
            return None;
        }
        if let Some((variable, axis)) =
            axes().find(|(_, axis)| !(0..axis.states).all(|state| axis.supports(state)))
        {
            return Some(Finding::Supported(
                variable,
                (0..axis.states).filter(|&state| axis.supports(state)).collect(),
            ));
        }
        let sparse = |(_, axis): &(usize, Axis)| {
            rules.functions && possible * axis.states <= table.values.len()
        };
        axes().filter(sparse).find_map(|(variable, axis)| {
            let others_maximised =
                table.scope.iter().all(|&other| other == variable || maximised[other]);
            let finding = match table.scope.len() {
                2 if (others_maximised || !maximised[variable])
                    && table.values.len() <= axis.states.pow(2) =>
                {
                    Finding::FunctionOfOne(variable)
                }
                _ if others_maximised && !maximised[variable] => {
                    Finding::FunctionOfMaximised(variable)
                }
                _ => return None,
            };
            axis.is_determined().then_some(finding)
        })
    }

    /// A sum with one term is a maximum: a summed function of maximised variables joins them. That
    /// frees the order of elimination, and lets bounds delete its states.
    fn maximise(&mut self, variable: usize, definition: usize) {
        self.problem.maximised[variable] = true;
        let table = &self.problem.tables[definition];
        let is_possible = |&state: &usize| {
            self.followed[variable] = state;
            table.values[offset(&table.scope, &self.followed, &self.problem.states)] > IMPOSSIBLE
        };
        (0..self.problem.states[variable]).find(is_possible);
        self.tables_of(variable).into_iter().for_each(|number| self.note_change(number));
    }

    /// Replaces `variable` in every table by the one other variable of which it is a function.
    fn substitute(
        &mut self,
        variable: usize,
        definition: usize,
        budget: &mut Budget,
    ) -> Limited<()> {
        let mut mask = self.problem.tables[definition].clone();
        mask.values.iter_mut().filter(|value| **value > IMPOSSIBLE).for_each(|value| *value = 0.0);
        for number in self.tables_of(variable).into_iter().filter(|&number| number != definition) {
            let pair = [&self.problem.tables[number], &mask];
            let scope = union(&pair, variable).collect();
            let table =
                Table::eliminate(&pair, Some(variable), scope, 0.0, &self.problem.states, budget)?;
            self.remove(number);
            self.add(table);
        }
        self.eliminate(variable, union(&[&mask], variable).collect(), budget)
    }

    /// Multiplies a table into one that has all its variables.
    fn absorb(&mut self, number: usize, budget: &mut Budget) -> Limited<()> {
        let Some(host) = self.host_of(number) else { return Ok(()) };
        let pair = [&self.problem.tables[host], &self.problem.tables[number]];
        let scope = pair[0].scope.clone();
        self.problem.tables[host] =
            Table::eliminate(&pair, None, scope, 0.0, &self.problem.states, budget)?;
        self.remove(number);
        self.changed_tables.push(host);
        Ok(())
    }

    /// Eliminates a variable if the result is no larger than its tables. A maximum must wait for
    /// the sums beside it.
    fn eliminate_if_cheap(
        &mut self,
        variable: usize,
        rules: Rules,
        budget: &mut Budget,
    ) -> Limited<()> {
        let is_maximised = self.problem.maximised[variable];
        if self.problem.states[variable] == 1
            || self.degrees[variable] > MOST_TABLES
            || is_maximised && !rules.maximise
        {
            return Ok(());
        }
        budget.spend(50 + 30 * self.degrees[variable])?;
        let numbers = self.tables_of(variable);
        let tables: SmallVec<[_; 6]> = numbers.iter().map(|&n| &self.problem.tables[n]).collect();
        let sizes = || tables.iter().map(|table| table.values.len());
        let most = sizes().sum::<usize>().min(sizes().fold(rules.small_table, usize::max));
        let (mut scope, mut size) = (Scope::new(), 1);
        for other in union(&tables, variable) {
            size *= self.problem.states[other];
            if size > most || is_maximised && !self.problem.maximised[other] {
                return Ok(());
            }
            scope.push(other);
        }
        drop(tables);
        self.eliminate(variable, scope, budget)
    }

    fn eliminate(&mut self, variable: usize, scope: Scope, budget: &mut Budget) -> Limited<()> {
        let numbers = self.tables_of(variable);
        let states = &self.problem.states;
        let tables: SmallVec<[_; 6]> = numbers.iter().map(|&n| &self.problem.tables[n]).collect();
        let result = if self.problem.maximised[variable] {
            let axes = strides(&scope, states).collect();
            let mut choices = vec![0; entries(&scope, states)];
            let result = Table::maximise(&tables, variable, scope, &mut choices, states, budget)?;
            self.trail.0.push(Step::Chosen { variable, axes, choices });
            result
        } else {
            Table::eliminate(&tables, Some(variable), scope, 1.0, states, budget)?
        };
        drop(tables);
        numbers.into_iter().for_each(|number| drop(self.remove(number)));
        (self.problem.states[variable], self.followed[variable]) = (1, 0);
        self.add(result);
        Ok(())
    }
}

/// What one table says about one of its variables.
enum Finding {
    /// The table does not depend on it. This is how barren variables vanish.
    Irrelevant(usize),
    /// Only these of its states are possible.
    Supported(usize, Scope),
    /// It is a function of one other variable, which has no more states and is maximised if it is.
    FunctionOfOne(usize),
    /// It is summed, and a function of maximised variables.
    FunctionOfMaximised(usize),
}

/// The variables of `tables` other than `variable`, once each.
fn union<'a>(tables: &'a [&Table], variable: usize) -> impl Iterator<Item = usize> + 'a {
    let mut seen: SmallVec<[usize; 16]> = smallvec![variable];
    let is_new = move |other: &usize| {
        !seen.contains(other) && {
            seen.push(*other);
            true
        }
    };
    tables.iter().flat_map(|table| table.scope.iter().copied()).filter(is_new)
}

type Line<'a> = std::iter::StepBy<std::iter::Copied<std::slice::Iter<'a, f64>>>;

/// A table as seen along one variable.
struct Axis<'a> {
    values: &'a [f64],
    states: usize,
    stride: usize,
}

impl<'a> Axis<'a> {
    fn new(table: &'a Table, states: usize, stride: usize) -> Self {
        Self { values: &table.values, states, stride }
    }

    /// Whether `holds` is true of every line: the entries that differ in this variable alone.
    fn all_lines(&self, mut holds: impl FnMut(Line) -> bool) -> bool {
        self.values.chunks_exact(self.states * self.stride).all(|slab| {
            (0..self.stride).all(|start| holds(slab[start..].iter().copied().step_by(self.stride)))
        })
    }

    fn is_irrelevant(&self) -> bool {
        self.all_lines(|mut line| {
            let first = line.next().unwrap_or(IMPOSSIBLE);
            line.all(|value| value == first || (value - first).abs() <= ROUNDING)
        })
    }

    fn is_determined(&self) -> bool {
        self.all_lines(|line| line.filter(|&value| value > IMPOSSIBLE).nth(1).is_none())
    }

    fn supports(&self, state: usize) -> bool {
        let mut runs = self.values[state * self.stride..].chunks(self.states * self.stride);
        runs.any(|run| run[..self.stride].iter().any(|&value| value > IMPOSSIBLE))
    }
}
