//! RBFAOO and AOBB: depth-first search under thresholds.
//!
//! A subproblem is searched until it is solved or its bound falls below a threshold, which says
//! that something else has become more promising. RBFAOO leaves a state when it falls behind the
//! runner-up by the overestimation. AOBB is the limit in which that never happens: it leaves a
//! state only when it falls behind a solution.
//!
//! The bounds along the path live on the stack, so the search is exact with no cache at all.

use super::cache::Entry;
use super::space::Key;
use super::team::Share;
use super::walker::NODE_WORK;
use super::{Counts, Search, TIE, Walker};
use crate::Solution;
use crate::limits::{Budget, Limited};
use crate::table::IMPOSSIBLE;
use crate::table::math::larger;

const LEAST_CACHED_WORK: u64 = 2 * NODE_WORK as u64;

/// An OR node on the path, with the AND node below it that is being searched.
#[derive(Clone, Copy, Debug)]
struct Frame {
    variable: usize,
    key: Key,
    /// The node is left once its bound is below this.
    threshold: f64,
    /// The best value of a solved state, and that state.
    best: (f64, usize),
    /// Where its weights start in `arcs`. The bounds of its unsolved states follow them.
    first_arc: usize,
    first_child: usize,
    started: u64,
    /// The times that one of its states was expanded, with one more if it came from the cache.
    expansions: u32,
    /// The current state is left once its bound is below this.
    goal: f64,
    /// The weight of the current state, with the values of its solved children.
    settled: f64,
}

/// An unsolved child of an AND node on the path. The last is searched first.
#[derive(Clone, Copy, Debug)]
struct Child {
    variable: usize,
    key: Key,
    known: Entry,
    /// The bounds of the children before it.
    others: f64,
}

/// The state of an RBFAOO or AOBB search.
#[derive(Debug)]
pub struct Recursive<'a> {
    pub(super) walker: Walker<'a>,
    pub(super) overestimation: f64,
    path: Vec<Frame>,
    arcs: Vec<f64>,
    children: Vec<Child>,
    /// What was found about the first node of the path, once it has been left.
    result: Option<Entry>,
    /// Set while the best states are read back, which would otherwise walk each chain many times.
    remembers_all: bool,
    pub(super) share: Share,
    /// How often each variable was expanded.
    entered: Vec<u32>,
    /// A variable of which only one state is searched, so that its result must not be cached.
    skipped: Option<usize>,
}

impl<'a> Recursive<'a> {
    /// RBFAOO, with an overestimation in natural-log units.
    pub fn rbfaoo(walker: Walker<'a>, overestimation: f64) -> Self {
        let root = walker.space.root();
        let entered = vec![0; root + 1];
        let (path, arcs, children) = Default::default();
        let mut search = Self {
            walker,
            overestimation,
            path,
            arcs,
            children,
            result: None,
            remembers_all: false,
            share: Share::ALL,
            entered,
            skipped: None,
        };
        search.enter(root, 0, Entry::UNEXPLORED, IMPOSSIBLE, 0);
        search
    }

    /// AOBB.
    pub fn aobb(walker: Walker<'a>) -> Self {
        Self::rbfaoo(walker, f64::INFINITY)
    }

    /// Expands an OR node. What is `known` of it caps the bounds of its states.
    #[inline]
    fn enter(&mut self, variable: usize, key: Key, known: Entry, threshold: f64, started: u64) {
        let node = &self.walker.space.nodes[variable];
        let first_arc = self.arcs.len();
        self.arcs.resize(first_arc + 2 * node.states, 0.0);
        let (weights, bounds) = self.arcs[first_arc..].split_at_mut(node.states);
        self.walker.space.weigh(node, &self.walker.assignment, weights);
        let runner_up = smaller(known.runner_up, known.bound);
        for (state, (bound, &weight)) in bounds.iter_mut().zip(&*weights).enumerate() {
            *bound = smaller(weight, if state == known.state { known.bound } else { runner_up });
        }
        self.walker.counts.or_nodes += 1;
        self.entered[variable] = self.entered[variable].wrapping_add(1);
        self.path.push(Frame {
            variable,
            key,
            threshold,
            best: (IMPOSSIBLE, 0),
            first_arc,
            first_child: self.children.len(),
            started,
            expansions: u32::from(known.runner_up != 0.0),
            goal: threshold,
            settled: 0.0,
        });
    }

    /// Searches until the path is empty, and returns what was found about its first node.
    fn run(&mut self, until: u64, budget: &mut Budget) -> Limited<Option<Entry>> {
        while budget.work() < until {
            let frame = self.path.last_mut().expect("the search is not finished");
            let states = (self.arcs.len() - frame.first_arc) / 2;
            let (state, top, second) = top_two(&self.arcs[frame.first_arc + states..]);
            let (best, best_state) = frame.best;
            let found = if top <= best + TIE {
                Entry::solved(best, best_state)
            } else if top < frame.threshold {
                Entry { bound: top, state, runner_up: larger(second, best), solved: false }
            } else {
                frame.goal =
                    larger(larger(frame.threshold, best + TIE), second - self.overestimation);
                self.expand_state(state, states, budget)?;
                continue;
            };
            let Frame { variable, key, first_arc, started, expansions, .. } = *frame;
            // A write costs more than an expansion. A link of a chain that took only its heaviest
            // state adds nothing to what its parent remembers.
            let work = budget.work() - started;
            let is_implied = expansions <= 1 && self.walker.space.nodes[variable].is_link;
            let is_worth_it = self.remembers_all || work >= LEAST_CACHED_WORK && !is_implied;
            if is_worth_it && self.skipped != Some(variable) {
                self.walker.cache.put(key, found, work, budget)?;
            }
            self.path.pop();
            self.arcs.truncate(first_arc);
            let Some(parent) = self.path.last_mut() else { return Ok(Some(found)) };
            let child = self.children.last_mut().expect("the node was a child");
            if found.solved {
                parent.settled += found.bound;
                self.children.pop();
                self.descend(budget.work());
            } else {
                let bound = parent.settled + child.others + found.bound;
                self.leave_state(bound);
            }
        }
        Ok(None)
    }

    /// Expands an AND node: looks up its children and, if it is still promising, evaluates its sums.
    #[inline]
    fn expand_state(&mut self, state: usize, states: usize, budget: &mut Budget) -> Limited<()> {
        budget.spend(NODE_WORK)?;
        let frame = self.path.last_mut().expect("a state has a variable");
        let (space, walker) = (self.walker.space, &mut self.walker);
        let node = &space.nodes[frame.variable];
        walker.assignment[frame.variable] = state;
        walker.counts.and_nodes += 1;
        frame.expansions = frame.expansions.saturating_add(1);
        let weight = self.arcs[frame.first_arc + state];
        let bound = self.arcs[frame.first_arc + states + state];
        let (mut settled, mut open) = (weight, 0.0);
        for &variable in &node.children {
            let (variable, child) = (variable as usize, &space.nodes[variable as usize]);
            let key = space.key(child, frame.key, &walker.assignment);
            // If only this state leads to the child and nothing is known of the state, neither is
            // anything known of the child.
            let is_new = child.has_one_parent && bound >= weight - TIE;
            let known =
                if is_new { None } else { walker.look_up(key) }.unwrap_or(Entry::UNEXPLORED);
            if self.share.excludes(variable, key) {
                settled = IMPOSSIBLE;
            } else if known.solved {
                settled += known.bound;
            } else {
                self.children.push(Child { variable, key, known, others: open });
                open += known.bound;
            }
        }
        for &sum in &node.sums {
            if settled + open < frame.goal || settled == IMPOSSIBLE {
                break;
            }
            settled += walker.sum(&space.nodes[sum as usize], frame.key, budget)?;
        }
        frame.settled = settled;
        if settled + open < frame.goal {
            self.leave_state(settled + open);
            return Ok(());
        }
        // A lone child inherits what is known of the state, in case the cache has lost it.
        if let [child] = &mut self.children[frame.first_child..] {
            child.known.bound = smaller(child.known.bound, bound - settled);
        }
        self.descend(budget.work());
        Ok(())
    }

    /// Goes on to the next unsolved child of the current state, if it is worth searching.
    #[inline]
    fn descend(&mut self, work: u64) {
        let frame = self.path.last_mut().expect("a state has a variable");
        match self.children[frame.first_child..].last() {
            Some(&child) if frame.settled > IMPOSSIBLE => {
                let rest = frame.settled + child.others;
                let threshold = frame.goal - rest;
                match child.known.bound < threshold {
                    true => self.leave_state(rest + child.known.bound),
                    false => self.enter(child.variable, child.key, child.known, threshold, work),
                }
            }
            _ => {
                if frame.settled > frame.best.0 {
                    frame.best = (frame.settled, self.walker.assignment[frame.variable]);
                }
                self.leave_state(IMPOSSIBLE);
            }
        }
    }

    /// Records the bound of the current state, which has fallen below its goal.
    #[inline]
    fn leave_state(&mut self, bound: f64) {
        let frame = self.path.last().expect("a state has a variable");
        let states = (self.arcs.len() - frame.first_arc) / 2;
        let arc = frame.first_arc + states + self.walker.assignment[frame.variable];
        // Rounding must not undo the fall, or the same state would be chosen for ever.
        self.arcs[arc] = if bound < frame.goal { bound } else { frame.goal.next_down() };
        self.children.truncate(frame.first_child);
    }

    /// Each frame but the last, with the child of it that is being searched.
    fn steps(&self) -> impl DoubleEndedIterator<Item = (&Frame, &Child)> {
        self.path.windows(2).map(|pair| (&pair[0], &self.children[pair[1].first_child - 1]))
    }

    fn bounds(&self, frame: &Frame) -> &[f64] {
        let states = self.walker.space.nodes[frame.variable].states;
        &self.arcs[frame.first_arc + states..][..states]
    }

    fn raise_thresholds(&mut self, mut threshold: f64) {
        for depth in 0..self.path.len() {
            let next = self.path.get(depth + 1).map(|next| self.children[next.first_child - 1]);
            let frame = &mut self.path[depth];
            frame.threshold = larger(frame.threshold, threshold);
            frame.goal = larger(frame.goal, threshold);
            threshold = frame.goal - (frame.settled + next.map_or(0.0, |child| child.others));
        }
    }

    pub(super) fn has_finished(&self) -> bool {
        self.result.is_some()
    }

    /// The first variable down the busiest branch that has many subproblems, or is no longer near
    /// the top of the search so far.
    pub fn fanning_out(&self) -> Option<usize> {
        const MANY: u32 = 256;
        let space = self.walker.space;
        let entered = |variable: &usize| u64::from(self.entered[*variable]);
        let mut below: Vec<u64> =
            (0..self.entered.len()).map(|variable| entered(&variable)).collect();
        for &variable in &space.order.variables {
            below[space.order.tree.parents[variable]] += below[variable];
        }
        let busiest = |&parent: &usize| {
            space.nodes[parent]
                .children
                .iter()
                .map(|&child| child as usize)
                .max_by_key(|&child| below[child])
        };
        let is_deep = |variable: &usize| {
            entered(variable) >= MANY.into() || 4 * below[*variable] < 3 * below[space.root()]
        };
        std::iter::successors(busiest(&space.root()), busiest).find(is_deep)
    }

    /// The value and best state of a subproblem, from the cache or by solving it again.
    pub(super) fn solve(
        &mut self,
        variable: usize,
        key: Key,
        assignment: &[usize],
        budget: &mut Budget,
    ) -> Limited<Entry> {
        let known = self.walker.cache.get(key).unwrap_or(Entry::UNEXPLORED);
        if known.solved {
            return Ok(known);
        }
        self.walker.assignment[..assignment.len()].copy_from_slice(assignment);
        self.enter(variable, key, known, IMPOSSIBLE, budget.work());
        self.remembers_all = true;
        let found = self.run(u64::MAX, budget)?;
        self.remembers_all = false;
        Ok(found.expect("there is no limit on the work"))
    }

    /// Searches one state of a subproblem until it is solved or its bound is below `threshold`.
    pub(super) fn search_state(
        &mut self,
        (variable, key, state): (usize, Key, usize),
        assignment: &[usize],
        threshold: f64,
        until: u64,
        budget: &mut Budget,
    ) -> Limited<Option<Entry>> {
        self.walker.assignment[..assignment.len()].copy_from_slice(assignment);
        let only = Entry { state, runner_up: IMPOSSIBLE, ..Entry::UNEXPLORED };
        self.enter(variable, key, Entry { bound: f64::INFINITY, ..only }, threshold, budget.work());
        self.skipped = Some(variable);
        let found = self.run(until, budget);
        self.skipped = None;
        found
    }

    fn recover(&mut self, budget: &mut Budget) -> Limited<Vec<usize>> {
        let space = self.walker.space;
        space.decode(|variable, key, assignment| match space.nodes[variable].splits {
            0 => Ok(None),
            _ => self.solve(variable, key, assignment, budget).map(|best| Some(best.state)),
        })
    }

    /// Follows the path down to its first solved alternative, and the cache from there.
    fn guess(&self) -> Limited<Vec<usize>> {
        let mut on_path = vec![None; self.walker.assignment.len()];
        for (frame, _) in self.steps() {
            if frame.best.0 > IMPOSSIBLE {
                on_path[frame.variable] = Some(frame.best.1);
                break;
            }
            on_path[frame.variable] = Some(self.walker.assignment[frame.variable]);
        }
        self.walker.space.decode(|variable, key, _| {
            let cached = || {
                self.walker.cache.get(key).filter(|_| self.walker.space.nodes[variable].splits > 0)
            };
            Ok(on_path[variable].or_else(|| Some(cached()?.state)))
        })
    }
}

impl Search for Recursive<'_> {
    fn advance(&mut self, floor: f64, until: u64, budget: &mut Budget) -> Limited<bool> {
        if self.result.is_none() {
            self.raise_thresholds(floor + TIE - self.walker.space.bound);
            self.result = self.run(until, budget)?;
        }
        Ok(self.result.is_some())
    }

    fn upper_bound(&self) -> f64 {
        let residual = self.result.map(|found| found.bound).unwrap_or_else(|| {
            let last = self.path.last().expect("the search is not finished");
            let deepest = larger(top_two(self.bounds(last)).1, last.best.0);
            self.steps().rev().fold(deepest, |below, (frame, child)| {
                let (bounds, current) =
                    (self.bounds(frame), self.walker.assignment[frame.variable]);
                let (state, top, second) = top_two(bounds);
                let own = smaller(bounds[current], frame.settled + child.others + below);
                larger(larger(own, frame.best.0), if state == current { second } else { top })
            })
        });
        self.walker.space.bound + residual
    }

    fn solution(&mut self, budget: &mut Budget) -> Limited<Solution> {
        let assignment = match self.result {
            Some(found) if found.solved && found.bound > IMPOSSIBLE => self.recover(budget)?,
            _ => self.guess()?,
        };
        self.walker.sums.solution(assignment, budget)
    }

    fn counts(&self) -> Counts {
        self.walker.counts()
    }
}

#[inline(always)]
fn smaller(first: f64, second: f64) -> f64 {
    if first < second { first } else { second }
}

/// The position of the largest value, that value, and the next largest.
#[inline(always)]
pub(super) fn top_two(values: &[f64]) -> (usize, f64, f64) {
    if let &[first, second] = values {
        return (usize::from(second > first), larger(first, second), smaller(first, second));
    }
    let (mut position, mut top, mut second) = (0, IMPOSSIBLE, IMPOSSIBLE);
    for (index, &value) in values.iter().enumerate() {
        position = if value > top { index } else { position };
        (top, second) = (larger(top, value), larger(second, smaller(top, value)));
    }
    (position, top, second)
}
