//! Which tables go into which mini-bucket. Only scopes are looked at, so sizes can be tried cheaply.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::Problem;
use crate::limits::{Budget, Limited};
use crate::structure::Order;
use crate::table::{MAX_ENTRIES, Scope, entries};

/// A table is offered to this many mini-buckets at most, or a hub would take quadratic time.
const MAX_CANDIDATES: usize = 64;

/// How large a mini-bucket may grow. One table alone may always exceed it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Capacity {
    /// The most variables, the eliminated one included: the i-bound.
    Variables(usize),
    /// The most joint states of those variables.
    Entries(usize),
}

impl Capacity {
    pub(crate) fn holds(self, variables: usize, entries: usize) -> bool {
        match self {
            Self::Variables(most) => variables <= most,
            Self::Entries(most) => entries <= most,
        }
    }
}

/// The tables of one mini-bucket.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub variable: usize,
    /// The other variables, in the order of elimination: the scope of the message.
    pub kept: Scope,
    /// Tables by their number in the problem. The message of each group is numbered after them.
    pub inputs: SmallVec<[usize; 4]>,
}

/// A division of every bucket into mini-buckets.
#[derive(Clone, Debug)]
pub struct Partition {
    /// In the order of elimination.
    pub(super) groups: Vec<Group>,
    /// The groups of each variable.
    pub(super) buckets: Vec<Range<usize>>,
    /// The variables common to the groups of each split bucket, over which they trade costs.
    pub(super) shared: Vec<Scope>,
    /// How large its mini-buckets were allowed to grow.
    pub capacity: Capacity,
    /// The most variables in one mini-bucket.
    pub ibound: usize,
    /// The entries of all products, to which the time of a pass is proportional.
    pub product_entries: usize,
    /// The memory that the bound takes, or `usize::MAX` if a table would be too large.
    pub bytes: usize,
}

impl Partition {
    /// Puts each table into the mini-bucket with room that it overlaps most.
    ///
    /// Under an i-bound the largest go first, as is usual. Otherwise the smallest do: they hold the
    /// strongest ties, and keeping those together gives the tighter bound.
    pub fn new(
        problem: &Problem,
        order: &Order,
        capacity: Capacity,
        budget: &mut Budget,
    ) -> Limited<Self> {
        let (states, count) = (&problem.states[..], problem.variable_count());
        let position = |&variable: &usize| order.positions[variable];
        let mut waiting: Vec<SmallVec<[usize; 4]>> = vec![SmallVec::new(); count];
        for (number, table) in problem.tables.iter().enumerate() {
            let first = table.scope.iter().map(position).min().expect("no scope is empty");
            waiting[first].push(number);
        }
        let mut partition = Self {
            groups: Vec::with_capacity(2 * count),
            buckets: vec![0..0; count],
            shared: vec![Scope::new(); count],
            capacity,
            ibound: 0,
            product_entries: 0,
            bytes: problem.bytes(),
        };
        let (mut bucket, mut marked_by) = (Vec::<Group>::new(), vec![usize::MAX; count]);
        for (place, &variable) in order.variables.iter().enumerate() {
            let mut inputs = std::mem::take(&mut waiting[place]);
            let scope_of = |input: usize| match input.checked_sub(problem.tables.len()) {
                Some(group) => &partition.groups[group].kept,
                None => &problem.tables[input].scope,
            };
            inputs.sort_by_key(|&input| Reverse(entries(scope_of(input), states)));
            if matches!(capacity, Capacity::Entries(_)) {
                inputs.reverse();
            }
            for &input in &inputs {
                let scope = scope_of(input);
                scope.iter().for_each(|&other| marked_by[other] = input);
                let size = entries(scope, states);
                let overlap = |group: &Group| {
                    let (mut variables, mut joint, mut common) = (scope.len(), size, 1usize);
                    for &other in &group.kept {
                        match marked_by[other] == input {
                            true => common *= states[other],
                            false => {
                                variables += 1;
                                joint = joint.saturating_mul(states[other]);
                            }
                        }
                    }
                    let inside = variables == group.kept.len() + 1 || variables == scope.len();
                    (inside || capacity.holds(variables, joint)).then_some((common, Reverse(joint)))
                };
                let skipped = bucket.len().saturating_sub(MAX_CANDIDATES);
                let fits = bucket[skipped..].iter_mut().filter_map(|g| Some((overlap(g)?, g)));
                let others = scope.iter().copied().filter(|&other| other != variable);
                match fits.max_by_key(|(overlap, _)| *overlap) {
                    Some((_, group)) => {
                        let added: Scope = others.filter(|v| !group.kept.contains(v)).collect();
                        group.kept.extend(added);
                        group.inputs.push(input);
                    }
                    None => bucket.push(Group {
                        variable,
                        kept: others.collect(),
                        inputs: smallvec![input],
                    }),
                }
                budget.spend(100 + 10 * (bucket.len() - skipped))?;
            }
            if bucket.is_empty() {
                bucket.push(Group { variable, kept: Scope::new(), inputs: SmallVec::new() });
            }
            for (index, group) in bucket.iter_mut().enumerate() {
                group.kept.sort_unstable_by_key(position);
                if let Some(next) = group.kept.first() {
                    let message = problem.tables.len() + partition.groups.len() + index;
                    waiting[position(next)].push(message);
                }
            }
            partition.add_bucket(variable, &mut bucket, states);
            if partition.bytes == usize::MAX {
                break;
            }
        }
        Ok(partition)
    }

    /// Whether no bucket is split, so that the bound is the exact value.
    pub fn is_exact(&self) -> bool {
        self.groups.len() == self.buckets.len() && self.bytes < usize::MAX
    }

    /// The variables with their levels, lowest first. A bucket's messages go to higher levels.
    /// Unless they are to be `packed`, each has its own, so that it is read while still in cache.
    pub(super) fn levels(&self, packed: bool) -> Vec<(usize, usize)> {
        let mut lowest = vec![0; self.buckets.len()];
        let mut levels = Vec::with_capacity(lowest.len());
        for bucket in self.groups.chunk_by(|first, second| first.variable == second.variable) {
            let level = if packed { lowest[bucket[0].variable] } else { levels.len() };
            levels.push((level, bucket[0].variable));
            for &next in bucket.iter().filter_map(|group| group.kept.first()) {
                lowest[next] = lowest[next].max(level + 1);
            }
        }
        levels.sort_by_key(|&(level, _)| level);
        levels
    }

    fn add_bucket(&mut self, variable: usize, bucket: &mut Vec<Group>, states: &[usize]) {
        /// What a mini-bucket and each of its inputs take beside their entries.
        const OVERHEAD: usize = 256;
        let shared = &mut self.shared[variable];
        if let [first, rest @ ..] = &bucket[..]
            && !rest.is_empty()
        {
            let in_all = |other: &&usize| rest.iter().all(|group| group.kept.contains(other));
            shared.extend([&variable].into_iter().chain(first.kept.iter().filter(in_all)).copied());
        }
        for group in bucket.iter() {
            let message = entries(&group.kept, states);
            let product = message.saturating_mul(states[variable]);
            self.ibound = self.ibound.max(group.kept.len() + 1);
            self.product_entries = self.product_entries.saturating_add(product);
            self.bytes = self.bytes.saturating_add(match product <= MAX_ENTRIES {
                true => {
                    let maps = (group.inputs.len() + 2) * (OVERHEAD + message / 32);
                    size_of::<f64>() * (message + entries(shared, states)) + maps
                }
                false => usize::MAX,
            });
        }
        self.buckets[variable] = self.groups.len()..self.groups.len() + bucket.len();
        self.groups.append(bucket);
    }
}
