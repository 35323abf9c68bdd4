//! What is known about subproblems, in one flat table that grows up to its limit.
//!
//! Forgetting an entry costs time and never changes an answer.

use bytemuck::{Pod, Zeroable};

use super::space::Key;
use crate::Model;
use crate::limits::{Budget, Buffer, Limited};

const FIRST_BUCKETS: usize = 64;
const GROWTH: usize = 3;
const STATE_BITS: u32 = Model::MAX_STATES.ilog2();

/// What is known about one subproblem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// An upper bound on its value, or the value itself if it is solved.
    pub bound: f64,
    /// The state of its variable that has this bound.
    pub state: usize,
    /// An upper bound for the other states.
    pub runner_up: f64,
    /// Whether `bound` is exact.
    pub solved: bool,
}

impl Entry {
    /// What the heuristic says of any subproblem.
    pub const UNEXPLORED: Self = Self { bound: 0.0, state: 0, runner_up: 0.0, solved: false };

    /// An exact value.
    pub fn solved(value: f64, state: usize) -> Self {
        Self { bound: value, state, runner_up: value, solved: true }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    key: Key,
    bound: f64,
    runner_up: f32,
    /// From the top: the entry's worth, which is 0 in an empty slot, `solved` and the state.
    flags: u32,
}

/// Slots fill from the front, so most look-ups read one cache line.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(128))]
struct Bucket([Slot; 4]);

/// A bounded map from keys to entries, which keeps those that took most work.
#[derive(Debug)]
pub struct Cache {
    buckets: Buffer<Bucket>,
    most_buckets: usize,
    /// The new entries until it is time to grow.
    room: usize,
}

impl Cache {
    /// An empty cache that may grow to `limit` bytes, or as far as the memory allows.
    pub fn new(limit: Option<usize>, budget: &Budget) -> Limited<Self> {
        let most_buckets = limit.unwrap_or(usize::MAX) / size_of::<Bucket>();
        Ok(Self { buckets: budget.memory.zeroed(0)?, most_buckets, room: 0 })
    }

    /// The present size.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.buckets)
    }

    /// The entry for `key`, if it is still there.
    #[inline]
    pub fn get(&self, key: Key) -> Option<Entry> {
        let slots = &self.buckets.get(place(key, self.buckets.len()))?.0;
        let slot = slots.iter().take_while(|slot| slot.flags != 0).find(|slot| slot.key == key)?;
        Some(Entry {
            bound: slot.bound,
            state: slot.flags as usize % Model::MAX_STATES,
            runner_up: slot.runner_up.into(),
            solved: slot.flags >> STATE_BITS & 1 == 1,
        })
    }

    /// Remembers `entry`, which took `work` to find.
    #[inline]
    pub fn put(&mut self, key: Key, entry: Entry, work: u64, budget: &mut Budget) -> Limited<()> {
        if self.room == 0 {
            self.grow(budget)?;
        }
        let worth = (work | 2).ilog2() << 1 | u32::from(entry.solved);
        let flags = worth << STATE_BITS | entry.state as u32;
        let runner_up = (entry.runner_up as f32).next_up();
        let slot = Slot { key, bound: entry.bound, runner_up, flags };
        self.room -= usize::from(insert(&mut self.buckets, slot));
        Ok(())
    }

    #[cold]
    fn grow(&mut self, budget: &mut Budget) -> Limited<()> {
        let present = self.buckets.len();
        let mut wanted = (present * GROWTH).max(FIRST_BUCKETS).min(self.most_buckets);
        // Some memory is left for sums that have not been compiled yet.
        if !budget.memory.fits(wanted * size_of::<Bucket>() / 3 * 4) {
            wanted = wanted.min(budget.memory.available() / size_of::<Bucket>() / 4 * 3);
        }
        self.room = usize::MAX;
        if wanted > present + present / 2
            && let Ok(mut buckets) = budget.memory.zeroed(wanted)
        {
            for Bucket(slots) in self.buckets.iter() {
                budget.spend(20)?;
                for slot in slots.iter().take_while(|slot| slot.flags != 0) {
                    insert(&mut buckets, *slot);
                }
            }
            self.room = (wanted - present) * 5 / 2;
            self.buckets = buckets;
        }
        Ok(())
    }
}

/// Keys keep their order when the table grows, so growing reads and writes in sequence.
#[inline]
fn place(key: Key, buckets: usize) -> usize {
    (((key >> 64) * buckets as u128) >> 64) as usize
}

/// Returns whether the key is new.
#[inline]
fn insert(buckets: &mut [Bucket], mut new: Slot) -> bool {
    let Some(Bucket(slots)) = buckets.get_mut(place(new.key, buckets.len())) else { return false };
    let found = slots.iter().position(|slot| slot.flags == 0 || slot.key == new.key);
    let cheapest = || (0..slots.len()).min_by_key(|&index| slots[index].flags).unwrap_or(0);
    let old = &mut slots[found.unwrap_or_else(cheapest)];
    let is_new = old.key != new.key;
    if !is_new {
        let rest = (1 << (STATE_BITS + 1)) - 1;
        new.flags = new.flags.max(old.flags) & !rest | new.flags & rest;
    }
    *old = new;
    is_new
}
