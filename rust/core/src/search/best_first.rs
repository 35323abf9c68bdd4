//! AOBF: best-first search that keeps the explored graph in memory.
//!
//! It always expands a tip of the best partial solution tree. Revising that tree from the root
//! after each expansion would be wasted work, so it stays below a node for as long as the node's
//! bound keeps it in the tree. Other parents of a revised node catch up when they are next visited.

use super::cache::Entry;
use super::recursive::top_two;
use super::space::Key;
use super::walker::NODE_WORK;
use super::{Counts, Search, TIE, Walker};
use crate::Solution;
use crate::limits::{Budget, ChargedVec, Limited};
use crate::table::IMPOSSIBLE;
use crate::table::math::larger;

const UNEXPANDED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct OrNode {
    /// The value if the node is solved, and otherwise an upper bound.
    bound: f64,
    /// The best value of a solved state.
    best: f64,
    best_state: u32,
    first_state: u32,
}

impl OrNode {
    const NEW: Self = Self { bound: 0.0, best: IMPOSSIBLE, best_state: 0, first_state: UNEXPANDED };

    /// Takes in the largest bound of an unsolved state.
    fn revise(&mut self, top: f64) {
        self.bound = if top <= self.best + TIE { self.best } else { top };
    }

    fn is_solved(&self) -> bool {
        self.bound == self.best
    }
}

#[derive(Clone, Copy, Debug)]
struct AndNode {
    /// The weight of the state, with its sums once it is expanded.
    weight: f64,
    first_child: u32,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    variable: usize,
    key: Key,
    node: usize,
    /// Below this the node is no longer in the best partial solution tree.
    threshold: f64,
}

/// The state of an AOBF search.
#[derive(Debug)]
pub struct BestFirst<'a> {
    walker: Walker<'a>,
    or_nodes: ChargedVec<OrNode>,
    and_nodes: ChargedVec<AndNode>,
    /// The bound of each AND node, or impossible once it is solved.
    bounds: ChargedVec<f64>,
    children: ChargedVec<u32>,
    path: Vec<Step>,
}

impl<'a> BestFirst<'a> {
    /// Starts with the root alone.
    pub fn new(walker: Walker<'a>, budget: &Budget) -> Limited<Self> {
        let memory = &budget.memory;
        let mut or_nodes = ChargedVec::new(memory);
        or_nodes.append(1, OrNode::NEW)?;
        let (and_nodes, bounds) = (ChargedVec::new(memory), ChargedVec::new(memory));
        let children = ChargedVec::new(memory);
        Ok(Self { walker, or_nodes, and_nodes, bounds, children, path: Vec::new() })
    }

    /// Revises the last node of the path, then goes down from it, or up, or to another state.
    fn step(&mut self, step: Step, budget: &mut Budget) -> Limited<()> {
        budget.spend(NODE_WORK / 2)?;
        let space = self.walker.space;
        let node = &space.nodes[step.variable];
        if self.or_nodes[step.node].first_state == UNEXPANDED {
            self.expand_variable(step)?;
        }
        let or_node = &mut self.or_nodes[step.node];
        let first_state = or_node.first_state as usize;
        let (state, top, second) = top_two(&self.bounds[first_state..][..node.states]);
        or_node.revise(top);
        if or_node.is_solved() || top < step.threshold {
            self.path.pop();
            return Ok(());
        }
        let goal = larger(step.threshold, larger(second - TIE, or_node.best));
        let index = first_state + state;
        self.walker.assignment[step.variable] = state;
        if self.and_nodes[index].first_child == UNEXPANDED {
            self.expand_state(step, index, budget)?;
        }

        let AndNode { weight: mut bound, first_child } = self.and_nodes[index];
        let mut unsolved = None;
        for (&variable, &child) in node.children.iter().zip(&self.children[first_child as usize..])
        {
            bound += self.or_nodes[child as usize].bound;
            if !self.or_nodes[child as usize].is_solved() {
                unsolved = Some((variable as usize, child as usize));
            }
        }
        let Some((variable, child)) = unsolved.filter(|_| bound > IMPOSSIBLE) else {
            self.bounds[index] = IMPOSSIBLE;
            let or_node = &mut self.or_nodes[step.node];
            if bound > or_node.best {
                (or_node.best, or_node.best_state) = (bound, state as u32);
            }
            return Ok(());
        };
        self.bounds[index] = bound;
        if bound >= goal {
            let key = space.key(&space.nodes[variable], step.key, &self.walker.assignment);
            let threshold = self.or_nodes[child].bound - (bound - goal);
            self.path.push(Step { variable, key, node: child, threshold });
        }
        Ok(())
    }

    /// Carries what was learned along the path up to the root.
    fn revise_path(&mut self) {
        for step in self.path.iter().rev().skip(1) {
            let node = &self.walker.space.nodes[step.variable];
            let first_state = self.or_nodes[step.node].first_state as usize;
            let index = first_state + self.walker.assignment[step.variable];
            let AndNode { weight, first_child } = self.and_nodes[index];
            let children = &self.children[first_child as usize..][..node.children.len()];
            let below = children.iter().map(|&child| self.or_nodes[child as usize].bound);
            self.bounds[index] = weight + below.sum::<f64>();
            let top = top_two(&self.bounds[first_state..][..node.states]).1;
            self.or_nodes[step.node].revise(top);
        }
    }

    fn expand_variable(&mut self, step: Step) -> Limited<()> {
        let node = &self.walker.space.nodes[step.variable];
        let first = self.bounds.append(node.states, 0.0)?;
        self.and_nodes.append(node.states, AndNode { weight: 0.0, first_child: UNEXPANDED })?;
        let weights = &mut self.bounds[first as usize..];
        self.walker.space.weigh(node, &self.walker.assignment, weights);
        for (and_node, &weight) in self.and_nodes[first as usize..].iter_mut().zip(&*weights) {
            and_node.weight = weight;
        }
        self.or_nodes[step.node].first_state = first;
        self.walker.counts.or_nodes += 1;
        Ok(())
    }

    fn expand_state(&mut self, step: Step, index: usize, budget: &mut Budget) -> Limited<()> {
        let (space, walker) = (self.walker.space, &mut self.walker);
        let node = &space.nodes[step.variable];
        let first_child = self.children.append(node.children.len(), 0)?;
        for (link, &child) in self.children[first_child as usize..].iter_mut().zip(&node.children) {
            let child = &space.nodes[child as usize];
            if child.has_one_parent {
                *link = self.or_nodes.append(1, OrNode::NEW)?;
                continue;
            }
            // The cache merges nodes: in place of a bound, it holds where the node is.
            let key = space.key(child, step.key, &walker.assignment);
            if let Some(entry) = walker.look_up(key) {
                *link = entry.bound as u32;
            } else {
                *link = self.or_nodes.append(1, OrNode::NEW)?;
                let entry = Entry { bound: f64::from(*link), ..Entry::UNEXPLORED };
                walker.cache.put(key, entry, child.splits as u64, budget)?;
            }
        }
        let mut weight = self.and_nodes[index].weight;
        for &sum in &node.sums {
            weight += walker.sum(&space.nodes[sum as usize], step.key, budget)?;
        }
        self.and_nodes[index] = AndNode { weight, first_child };
        walker.counts.and_nodes += 1;
        Ok(())
    }
}

impl Search for BestFirst<'_> {
    fn advance(&mut self, floor: f64, until: u64, budget: &mut Budget) -> Limited<bool> {
        let threshold = floor + TIE - self.walker.space.bound;
        self.path.clear();
        self.path.push(Step { variable: self.walker.space.root(), key: 0, node: 0, threshold });
        while let Some(&step) = self.path.last() {
            if budget.work() >= until {
                self.revise_path();
                return Ok(false);
            }
            self.step(step, budget).inspect_err(|_| self.revise_path())?;
        }
        Ok(true)
    }

    fn upper_bound(&self) -> f64 {
        self.walker.space.bound + self.or_nodes[0].bound
    }

    fn solution(&mut self, budget: &mut Budget) -> Limited<Solution> {
        let space = self.walker.space;
        let mut reached = vec![None; space.nodes.len()];
        reached[space.root()] = Some(0);
        let mut follow = |variable: usize| {
            let or_node: OrNode = self.or_nodes[reached[variable]?];
            let (node, first) = (&space.nodes[variable], or_node.first_state as usize);
            let state = match or_node.is_solved() {
                true => or_node.best_state as usize,
                false => top_two(self.bounds.get(first..first + node.states)?).0,
            };
            let links = self.children.get(self.and_nodes[first + state].first_child as usize..);
            for (&child, &link) in node.children.iter().zip(links.unwrap_or_default()) {
                reached[child as usize] = Some(link as usize);
            }
            Some(state)
        };
        follow(space.root());
        let assignment = space.decode(|variable, _, _| Ok(follow(variable)))?;
        self.walker.sums.solution(assignment, budget)
    }

    fn counts(&self) -> Counts {
        self.walker.counts()
    }
}
