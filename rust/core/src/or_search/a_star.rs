//! A*: always expands the open node with the highest bound, and so evaluates the fewest sums.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::{Guide, Leaves};
use crate::Solution;
use crate::cluster_tree::Incremental;
use crate::limits::{Budget, ChargedVec, Halt, Limited, Reservation};
use crate::search::{Counts, Search, TIE};
use crate::summation::Sums;
use crate::table::{IMPOSSIBLE, best_state};

/// The work of taking a node from the queue and putting its children in.
const QUEUE_WORK: usize = 100;

/// The last arc of the path to a node.
#[derive(Clone, Copy, Debug)]
struct Arc {
    parent: u32,
    state: u32,
}

#[derive(Clone, Copy, Debug)]
struct Open {
    bound: f64,
    depth: u32,
    node: u32,
}

impl Ord for Open {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bound.total_cmp(&other.bound).then(self.depth.cmp(&other.depth))
    }
}

impl PartialOrd for Open {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Open {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Open {}

/// The state of an A* search.
#[derive(Debug)]
pub struct AStar<'a> {
    guide: Incremental<'a>,
    leaves: Leaves<'a>,
    arcs: ChargedVec<Arc>,
    /// The node to expand next, which is not in the queue.
    next: Option<Open>,
    queue: BinaryHeap<Open>,
    queue_memory: Vec<Reservation>,
    /// The nodes below the root on the path that the guide has been given.
    path: Vec<u32>,
    bounds: Vec<f64>,
}

impl<'a> AStar<'a> {
    /// Starts with the root alone, whose bound is `bound`. Without `sums`, the guide's last bounds must be exact.
    pub fn new(
        guide: Incremental<'a>,
        sums: Option<Sums<'a>>,
        bound: f64,
        budget: &Budget,
    ) -> Self {
        Self {
            guide,
            leaves: Leaves::new(sums),
            arcs: ChargedVec::new(&budget.memory),
            next: Some(Open { bound, depth: 0, node: u32::MAX }),
            queue: BinaryHeap::new(),
            queue_memory: Vec::new(),
            path: Vec::new(),
            bounds: Vec::new(),
        }
    }

    /// Gives the guide the states in which the path to `open` differs from the last one.
    fn go_to(&mut self, open: Open) {
        self.path.resize(open.depth as usize, u32::MAX);
        let mut node = open.node;
        for (depth, on_path) in self.path.iter_mut().enumerate().rev() {
            if std::mem::replace(on_path, node) == node {
                break;
            }
            let Arc { parent, state } = self.arcs[node as usize];
            self.guide.assign(depth, state as usize);
            node = parent;
        }
    }

    /// Queues the children of `open`, but returns the best one if no open node beats it. Following
    /// ties downwards reaches a solution sooner, and keeps the guide's messages.
    fn expand(&mut self, open: Open, budget: &mut Budget) -> Limited<Option<Open>> {
        budget.spend(QUEUE_WORK)?;
        self.go_to(open);
        if open.depth as usize == self.guide.depth() {
            return self
                .leaves
                .evaluate(self.guide.assignment(), open.bound, budget)
                .map(|()| None);
        }
        self.bounds.clear();
        self.guide.bounds(open.depth as usize, &mut self.bounds, budget)?;
        self.make_room(budget)?;
        let best = best_state(&self.bounds);
        let rival = self.queue.peek().map_or(IMPOSSIBLE, |rival| rival.bound);
        let mut followed = None;
        for (state, &bound) in self.bounds.iter().enumerate() {
            let bound = bound.min(open.bound);
            if self.leaves.is_promising(bound) {
                let node = self.arcs.append(1, Arc { parent: open.node, state: state as u32 })?;
                let child = Open { bound, depth: open.depth + 1, node };
                match state == best && bound >= rival - TIE / 2.0 {
                    true => followed = Some(child),
                    false => self.queue.push(child),
                }
            }
        }
        self.leaves.counts.or_nodes += 1;
        Ok(followed)
    }

    fn make_room(&mut self, budget: &Budget) -> Limited<()> {
        if self.queue.len() + self.bounds.len() > self.queue.capacity() {
            let more = self.bounds.len().max(self.queue.len() / 4).max(256);
            self.queue_memory.push(budget.memory.reserve(more * size_of::<Open>())?);
            self.queue.try_reserve_exact(more).or(Err(Halt::MemoryLimit))?;
        }
        Ok(())
    }
}

impl Search for AStar<'_> {
    fn advance(&mut self, floor: f64, until: u64, budget: &mut Budget) -> Limited<bool> {
        self.leaves.floor = self.leaves.floor.max(floor);
        while let Some(open) = self.next {
            if !self.leaves.is_promising(self.upper_bound()) {
                break;
            }
            if budget.work() >= until {
                return Ok(false);
            }
            self.next = self.expand(open, budget)?.or_else(|| self.queue.pop());
            self.leaves.counts.and_nodes += u64::from(open.depth > 0);
        }
        Ok(true)
    }

    fn upper_bound(&self) -> f64 {
        let open = self.next.iter().chain(self.queue.peek());
        open.map(|open| open.bound).fold(self.leaves.floor, f64::max)
    }

    /// Until the search has finished, completes the best open node with the best states.
    fn solution(&mut self, budget: &mut Budget) -> Limited<Solution> {
        let known = self.leaves.solution(self.guide.assignment());
        let Some(open) = self.next.filter(|open| self.leaves.is_promising(open.bound)) else {
            return Ok(known);
        };
        self.go_to(open);
        let mut bound = open.bound;
        for depth in open.depth as usize..self.guide.depth() {
            self.bounds.clear();
            self.guide.bounds(depth, &mut self.bounds, budget)?;
            let state = best_state(&self.bounds);
            self.guide.assign(depth, state);
            bound = self.bounds[state];
        }
        let guess = self.leaves.score(self.guide.assignment(), bound, budget)?;
        Ok(if guess.value > known.value { guess } else { known })
    }

    fn counts(&self) -> Counts {
        self.leaves.counts
    }
}
