//! Messages away from the root as lists of their possible entries, for models full of zeros.
//!
//! A row is a joint state of the summed variables that tables further on still mention. Its value
//! includes the messages of all clusters not reached yet, so a row with no future is dropped at
//! once. Reaching a cluster replaces its outgoing messages by its incoming ones.

use smallvec::SmallVec;

use super::tour::{choices_below, is_choice};
use crate::Problem;
use crate::bound::{MiniBuckets, Stored};
use crate::limits::{Budget, ChargedVec, Limited};
use crate::structure::Order;
use crate::table::math::ln_add;
use crate::table::{IMPOSSIBLE, strides};

/// The work of finding one row's entry in one table.
const LOOKUP_WORK: usize = 15;

#[derive(Clone, Copy, Debug)]
struct Row {
    /// The states, each in the bits of its variable's [`Field`].
    key: u64,
    value: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Field {
    shift: u32,
    mask: u64,
}

#[derive(Debug)]
struct Lookup<'a> {
    values: &'a [f64],
    /// With their strides: maximised variables above, summed ones above, and the cluster's own.
    assigned: SmallVec<[(usize, usize); 4]>,
    fields: Vec<(Field, usize)>,
    own_stride: usize,
}

impl Lookup<'_> {
    /// The entries that agree with `key` and `assignment` start here.
    fn at(&self, key: u64, assignment: &[usize]) -> &[f64] {
        let assigned = self.assigned.iter().map(|&(v, stride)| assignment[v] * stride);
        let state = |field: Field| (key >> field.shift & field.mask) as usize;
        let summed = self.fields.iter().map(|&(field, stride)| state(field) * stride);
        &self.values[assigned.sum::<usize>() + summed.sum::<usize>()..]
    }
}

#[derive(Debug)]
struct Cluster<'a> {
    variable: usize,
    states: usize,
    /// Where a summed variable's state goes.
    field: Option<Field>,
    incoming: Vec<Lookup<'a>>,
    outgoing: Vec<Lookup<'a>>,
    /// The bits of the variables that no later cluster mentions.
    finished: u64,
}

impl Cluster<'_> {
    /// Writes the value of `row` with each state of the variable.
    fn extend(&self, row: Row, assignment: &[usize], values: &mut [f64]) {
        let sent = self.outgoing.iter().map(|table| table.at(row.key, assignment)[0]);
        values.fill(row.value - sent.sum::<f64>());
        for table in &self.incoming {
            let entries = table.at(row.key, assignment).iter().step_by(table.own_stride);
            values.iter_mut().zip(entries).for_each(|(value, entry)| *value += entry);
        }
    }

    fn row_work(&self) -> usize {
        (LOOKUP_WORK + self.states) * (self.incoming.len() + self.outgoing.len() + 1)
    }
}

/// The rows at each maximised variable of the current path.
#[derive(Debug)]
pub(super) struct Sparse<'a> {
    clusters: Vec<Cluster<'a>>,
    /// The place in `clusters` of each maximised variable.
    choices: Vec<usize>,
    /// One list after another: that of the root, then one for each level reached.
    rows: ChargedVec<Row>,
    starts: Vec<usize>,
    values: Vec<f64>,
}

impl<'a> Sparse<'a> {
    /// Gives `None` if the states of a row would not fit in its key.
    pub fn new(
        problem: &Problem,
        order: &Order,
        buckets: &'a MiniBuckets,
        budget: &mut Budget,
    ) -> Limited<Option<Self>> {
        let (tree, below) = (&order.tree, choices_below(problem, order));
        let (mut visited, mut waiting) = (Vec::new(), vec![tree.root()]);
        let mut last_mention = vec![0; tree.root()];
        while let Some(variable) = waiting.pop() {
            let first = waiting.len();
            waiting.extend(tree.children[variable].iter().filter(|&&child| below[child] > 0));
            waiting[first..].sort_by_key(|&child| std::cmp::Reverse(below[child]));
            if variable < tree.root() {
                let mentioned = buckets.incoming(variable).flat_map(|table| &table.scope);
                mentioned.for_each(|&other| last_mention[other] = visited.len());
                visited.push(variable);
            }
        }
        let (mut fields, mut taken) = (vec![Field::default(); tree.root()], 0);
        let (mut clusters, mut choices) = (Vec::new(), Vec::new());
        for (place, &variable) in visited.iter().enumerate() {
            let (states, mut field) = (problem.states[variable], None);
            if is_choice(problem, variable) {
                choices.push(place);
            } else {
                let mask = states.next_power_of_two() as u64 - 1;
                let gap = (0..mask.leading_zeros()).find(|shift| taken & mask << shift == 0);
                let Some(shift) = gap else { return Ok(None) };
                fields[variable] = Field { shift, mask };
                field = Some(fields[variable]);
                taken |= mask << shift;
            }
            let mut finished = 0;
            let mut lookup = |table: &Stored| {
                let values = &buckets.values()[table.range.clone()];
                let (assigned, own_stride) = (SmallVec::new(), 0);
                let mut lookup = Lookup { values, assigned, fields: Vec::new(), own_stride };
                for (other, stride) in strides(&table.scope, &problem.states) {
                    let field = fields[other];
                    finished |=
                        if last_mention[other] == place { field.mask << field.shift } else { 0 };
                    match problem.maximised[other] {
                        _ if other == variable => lookup.own_stride = stride,
                        true => lookup.assigned.push((other, stride)),
                        false => lookup.fields.push((field, stride)),
                    }
                }
                lookup
            };
            let incoming: Vec<_> = buckets.incoming(variable).map(&mut lookup).collect();
            let outgoing = buckets.outgoing(variable).iter().map(lookup).collect();
            budget.spend(200 * (2 + incoming.len()))?;
            taken &= !finished;
            clusters.push(Cluster { variable, states, field, incoming, outgoing, finished });
        }
        let mut rows = ChargedVec::new(&budget.memory);
        let value = buckets.bound();
        rows.append(usize::from(value > IMPOSSIBLE), Row { key: 0, value })?;
        let starts = vec![0, rows.len()];
        Ok(Some(Self { clusters, choices, rows, starts, values: Vec::new() }))
    }

    /// The maximised variables, in the order in which they are reached.
    pub fn variables(&self) -> Vec<usize> {
        self.choices.iter().map(|&place| self.clusters[place].variable).collect()
    }

    /// Works out the rows at `depth` from those of the level before. Gives up, with `false`, once
    /// the budget has counted `until` work.
    pub fn reach(
        &mut self,
        depth: usize,
        assignment: &[usize],
        until: u64,
        budget: &mut Budget,
    ) -> Limited<bool> {
        self.starts.truncate(depth + 2);
        let start = self.starts[depth + 1];
        self.rows.truncate(start);
        let mut source = self.starts[depth]..start;
        let first = depth.checked_sub(1).map_or(0, |above| self.choices[above]);
        if first == self.choices[depth] {
            self.rows.append(source.len(), Row { key: 0, value: 0.0 })?;
            self.rows.copy_within(source.clone(), start);
        }
        for cluster in &self.clusters[first..self.choices[depth]] {
            self.values.resize(cluster.states, 0.0);
            for index in source.clone() {
                budget.spend(cluster.row_work())?;
                if budget.work() >= until {
                    return Ok(false);
                }
                let row = self.rows[index];
                cluster.extend(row, assignment, &mut self.values);
                for (state, &value) in self.values.iter().enumerate() {
                    let key = match cluster.field {
                        Some(field) => row.key | (state as u64) << field.shift,
                        None if state == assignment[cluster.variable] => row.key,
                        None => continue,
                    };
                    if value > IMPOSSIBLE {
                        self.rows.append(1, Row { key: key & !cluster.finished, value })?;
                    }
                }
            }
            if cluster.finished != 0 {
                self.rows[source.end..].sort_unstable_by_key(|row| row.key);
            }
            let mut end = start;
            for index in source.end..self.rows.len() {
                let row = self.rows[index];
                match self.rows[start..end].last_mut() {
                    Some(last) if last.key == row.key => last.value = ln_add(last.value, row.value),
                    _ => (self.rows[end], end) = (row, end + 1),
                }
            }
            self.rows.truncate(end);
            source = start..end;
        }
        self.starts.push(self.rows.len());
        Ok(true)
    }

    /// Writes a bound for each state of the variable at `depth`, which must have been reached.
    pub fn probe(
        &mut self,
        depth: usize,
        assignment: &[usize],
        bounds: &mut [f64],
        budget: &mut Budget,
    ) -> Limited<()> {
        let cluster = &self.clusters[self.choices[depth]];
        self.values.resize(cluster.states, 0.0);
        bounds.fill(IMPOSSIBLE);
        for &row in &self.rows[self.starts[depth + 1]..self.starts[depth + 2]] {
            budget.spend(cluster.row_work())?;
            cluster.extend(row, assignment, &mut self.values);
            bounds
                .iter_mut()
                .zip(&self.values)
                .for_each(|(sum, &value)| *sum = ln_add(*sum, value));
        }
        Ok(())
    }
}
