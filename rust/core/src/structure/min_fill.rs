//! The min-fill rule: eliminate the variable whose neighbours lack the fewest edges.
//!
//! The counts of missing edges are updated edge by edge, never counted again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::rngs::SmallRng;
use rand::{Rng, RngExt};

use super::Graph;
use crate::limits::{Budget, Limited};

/// A variable with more neighbours is removed without joining them. No table could hold them, so
/// little depends on the order from there on, and joining them would take cubic time.
const MAX_JOINED: usize = 200;

/// Orders all variables, with the `late` ones after the others. Each count of missing edges is
/// scaled by a random factor between 1 and `1 + noise`, and ties are broken at random.
pub fn min_fill(
    graph: &Graph,
    states: &[usize],
    late: &[bool],
    noise: f32,
    random: &mut SmallRng,
    budget: &mut Budget,
) -> Limited<Vec<usize>> {
    let count = graph.variable_count();
    let mut filled = Filled::new(graph);
    let scales: Vec<f32> = (0..count).map(|_| 1.0 + noise * random.random::<f32>()).collect();
    // Of two variables with equal counts, the one with more states should leave the tables first.
    let ties: Vec<u32> = (states.iter())
        .map(|states| (states.leading_zeros() & 31) << 27 | random.next_u32() >> 5)
        .collect();
    let rank = |filled: &Filled, variable: usize| {
        let missing = (filled.missing[variable] as f32 * scales[variable]).to_bits();
        u64::from(late[variable]) << 63 | u64::from(missing) << 32 | u64::from(ties[variable])
    };
    // A variable is queued again when its rank falls. A rise is noticed when it reaches the front.
    let mut queued: Vec<u64> = (0..count).map(|variable| rank(&filled, variable)).collect();
    let mut queue: BinaryHeap<_> = queued.iter().copied().zip(0..).map(Reverse).collect();
    let mut order = Vec::with_capacity(count);
    while let Some(Reverse((old_rank, variable))) = queue.pop() {
        if filled.eliminated[variable] || old_rank != queued[variable] {
            continue;
        }
        queued[variable] = rank(&filled, variable);
        if queued[variable] > old_rank {
            queue.push(Reverse((queued[variable], variable)));
            continue;
        }
        order.push(variable);
        budget.spend(200 + filled.eliminate(variable))?;
        while let Some(other) = filled.changed.pop() {
            filled.is_changed[other] = false;
            if rank(&filled, other) < queued[other] {
                queued[other] = rank(&filled, other);
                queue.push(Reverse((queued[other], other)));
            }
        }
    }
    Ok(order)
}

/// A graph during elimination.
struct Filled {
    /// May still list eliminated variables, so that removing a neighbour of a hub costs nothing.
    neighbours: Vec<Vec<u32>>,
    degrees: Vec<usize>,
    /// The pairs of each variable's neighbours that are not joined.
    missing: Vec<usize>,
    eliminated: Vec<bool>,
    marked: Vec<bool>,
    changed: Vec<usize>,
    is_changed: Vec<bool>,
}

impl Filled {
    fn new(graph: &Graph) -> Self {
        let count = graph.variable_count();
        let degrees: Vec<_> = (0..count).map(|variable| graph.neighbours(variable).len()).collect();
        let mut missing: Vec<_> = degrees.iter().map(|&n| n * n.saturating_sub(1) / 2).collect();
        // Each triangle is found once, from its corner of highest degree.
        let below = |variable: usize| {
            let degrees = &degrees;
            let lower =
                move |&other: &usize| (degrees[other], other) < (degrees[variable], variable);
            graph.neighbours(variable).iter().copied().filter(lower)
        };
        let mut marked_by = vec![usize::MAX; count];
        for first in 0..count {
            below(first).for_each(|second| marked_by[second] = first);
            for second in below(first) {
                for third in below(second).filter(|&third| marked_by[third] == first) {
                    [first, second, third].into_iter().for_each(|corner| missing[corner] -= 1);
                }
            }
        }
        let list = |variable| graph.neighbours(variable).iter().map(|&n| n as u32).collect();
        Self {
            neighbours: (0..count).map(list).collect(),
            degrees,
            missing,
            eliminated: vec![false; count],
            marked: vec![false; count],
            changed: Vec::new(),
            is_changed: vec![false; count],
        }
    }

    /// Joins the neighbours of `variable` and removes it. Returns the work done.
    fn eliminate(&mut self, variable: usize) -> usize {
        let around = self.take_neighbours(variable);
        let mut work = 10 * around.len();
        if self.missing[variable] > 0 && around.len() <= MAX_JOINED {
            around.iter().for_each(|&other| self.drop_eliminated(other as usize));
            for (index, &first) in around.iter().enumerate() {
                if self.missing[variable] == 0 {
                    break;
                }
                work += self.join(first as usize, &around[index + 1..]);
            }
        }
        self.eliminated[variable] = true;
        for &other in &around {
            let other = other as usize;
            let strangers = self.degrees[other].saturating_sub(around.len());
            self.missing[other] = self.missing[other].saturating_sub(strangers);
            self.degrees[other] -= 1;
            self.note_change(other);
        }
        work
    }

    /// Joins `first` to those of `others` that are not yet its neighbours.
    fn join(&mut self, first: usize, others: &[u32]) -> usize {
        let mut own = std::mem::take(&mut self.neighbours[first]);
        own.iter().for_each(|&other| self.marked[other as usize] = true);
        let mut work = 2 * own.len();
        for &second in others {
            if self.marked[second as usize] {
                continue;
            }
            let mut theirs = std::mem::take(&mut self.neighbours[second as usize]);
            let mut common = 0;
            for &third in &theirs {
                let third = third as usize;
                if self.marked[third] {
                    common += 1;
                    self.missing[third] = self.missing[third].saturating_sub(1);
                    self.note_change(third);
                }
            }
            work += 20 + 2 * theirs.len();
            for (end, list, other) in
                [(first, &mut own, second), (second as usize, &mut theirs, first as u32)]
            {
                self.missing[end] += list.len() - common;
                self.degrees[end] += 1;
                list.push(other);
            }
            self.marked[second as usize] = true;
            self.neighbours[second as usize] = theirs;
        }
        own.iter().for_each(|&other| self.marked[other as usize] = false);
        self.neighbours[first] = own;
        work
    }

    fn take_neighbours(&mut self, variable: usize) -> Vec<u32> {
        self.drop_eliminated(variable);
        std::mem::take(&mut self.neighbours[variable])
    }

    fn drop_eliminated(&mut self, variable: usize) {
        if self.neighbours[variable].len() > self.degrees[variable] {
            self.neighbours[variable].retain(|&other| !self.eliminated[other as usize]);
        }
    }

    fn note_change(&mut self, variable: usize) {
        if !std::mem::replace(&mut self.is_changed[variable], true) {
            self.changed.push(variable);
        }
    }
}
