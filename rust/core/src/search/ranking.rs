//! The k best assignments, by Lawler's method (1972) over one search and its cache.
//!
//! Every other assignment follows a ranked one from the top of the tree, turns off at some
//! variable, and is at best optimal from there on. These turns wait in a queue, and each is
//! searched only for as long as its bound keeps it in front.

use std::collections::BinaryHeap;

use super::space::Key;
use super::{Recursive, Search, TIE};
use crate::Solution;
use crate::limits::{Budget, Limited};
use crate::table::IMPOSSIBLE;

/// The assignments that agree with a ranked one above `variable`, and give it `state`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Turn {
    /// The residual of the best of them, or a bound on it.
    bound: f64,
    is_exact: bool,
    /// The part of the residual that lies outside the subtree of `variable`.
    elsewhere: f64,
    ranked: usize,
    variable: usize,
    state: usize,
    key: Key,
}

impl Eq for Turn {}

impl Ord for Turn {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.bound.total_cmp(&other.bound).then(self.is_exact.cmp(&other.is_exact))
    }
}

impl PartialOrd for Turn {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// The `count` best assignments in order, or all that are possible. Gives up, with `None`, once the
/// budget has counted `until` work.
pub fn rank(
    search: &mut Recursive,
    count: usize,
    until: u64,
    budget: &mut Budget,
) -> Limited<Option<Vec<Solution>>> {
    if !search.advance(IMPOSSIBLE, until, budget)? {
        return Ok(None);
    }
    let space = search.walker.space;
    let (bound, variable) = (search.upper_bound() - space.bound, space.root());
    let whole =
        Turn { bound, is_exact: true, elsewhere: 0.0, ranked: 0, variable, state: 0, key: 0 };
    let mut turns = BinaryHeap::from([whole]);
    let (mut ranking, mut charges) = (Vec::<Solution>::new(), Vec::new());
    while ranking.len() < count
        && let Some(turn) = turns.pop().filter(|turn| turn.bound > IMPOSSIBLE)
    {
        let followed = ranking.get(turn.ranked).map_or(&[][..], |ranked| &ranked.assignment);
        if turn.is_exact {
            let before = turns.len();
            let assignment = follow(search, turn, followed, ranking.len(), &mut turns, budget)?;
            let bytes =
                2 * (turns.len() - before) * size_of::<Turn>() + 4 * size_of_val(&assignment[..]);
            charges.push(budget.memory.reserve(bytes)?);
            ranking.push(search.walker.sums.solution(assignment, budget)?);
            continue;
        }
        let next = turns.peek().map_or(IMPOSSIBLE, |next| next.bound);
        let threshold = next - search.overestimation - TIE - turn.elsewhere;
        let state = (turn.variable, turn.key, turn.state);
        match search.search_state(state, followed, threshold, until, budget)? {
            Some(found) => turns.push(Turn {
                bound: turn.elsewhere + found.bound,
                is_exact: found.solved,
                ..turn
            }),
            None => return Ok(None),
        }
    }
    ranking.sort_by(|first, second| second.value.total_cmp(&first.value));
    Ok(Some(ranking))
}

/// The best assignment of `turn`, which will be ranked at `ranked`. Queues every later turn off it.
fn follow(
    search: &mut Recursive,
    turn: Turn,
    followed: &[usize],
    ranked: usize,
    turns: &mut BinaryHeap<Turn>,
    budget: &mut Budget,
) -> Limited<Vec<usize>> {
    let space = search.walker.space;
    let (mut has_turned, mut weights) = (turn.variable == space.root(), Vec::new());
    space.decode(|variable, key, assignment| {
        budget.spend(100)?;
        if !has_turned {
            has_turned = variable == turn.variable;
            return Ok(Some(if has_turned { turn.state } else { followed[variable] }));
        }
        let node = &space.nodes[variable];
        weights.clear();
        weights.resize(node.states, 0.0);
        space.weigh(node, assignment, &mut weights);
        let is_exact = node.splits == 0;
        let (value, chosen) = match is_exact {
            true => (0.0, crate::table::best_state(&weights)),
            false => search
                .solve(variable, key, assignment, budget)
                .map(|best| (best.bound, best.state))?,
        };
        let elsewhere = turn.bound - value;
        for (state, &weight) in weights.iter().enumerate() {
            if state != chosen && weight > IMPOSSIBLE {
                let bound = elsewhere + weight.min(value);
                turns.push(Turn { bound, is_exact, elsewhere, ranked, variable, state, key });
            }
        }
        Ok(Some(chosen))
    })
}
