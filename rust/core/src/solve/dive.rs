//! Finding good assignments: delete many states without proof, and solve what is left.
//!
//! The best assignment's states are always kept, so a dive cannot end below it. The smaller problem
//! gets rounds like any other, with dives of their own.

use rand::RngExt;
use rand::rngs::SmallRng;

use super::round::Restriction;
use crate::Problem;
use crate::structure::Graph;
use crate::table::{Scope, best_state};

/// Deletes the `share` of the states that the bound thinks least of, give or take `noise`.
pub(super) fn least_promising(
    regrets: &[Vec<f64>],
    best: Option<&[usize]>,
    share: f64,
    noise: f64,
    random: &mut SmallRng,
) -> Restriction {
    let mut doubtful = Vec::new();
    for (variable, regrets) in regrets.iter().enumerate().filter(|(_, regrets)| !regrets.is_empty())
    {
        let favourite = best_state(&regrets.iter().map(|regret| -regret).collect::<Vec<_>>());
        let own = best.map_or(favourite, |best| best[variable]);
        let scale = 1.0 + noise * random.random::<f64>();
        let others = (0..regrets.len()).filter(|&state| state != favourite && state != own);
        doubtful.extend(others.map(|state| (regrets[state] * scale, variable, state)));
    }
    doubtful.sort_by(|a, b| b.0.total_cmp(&a.0));
    let choices: usize = regrets.iter().map(|regrets| regrets.len().saturating_sub(1)).sum();
    doubtful.truncate((choices as f64 * share).ceil() as usize);
    let mut deleted: Vec<_> =
        doubtful.into_iter().map(|(_, variable, state)| (variable, state)).collect();
    deleted.sort_unstable();
    let kept = |deleted: &[(usize, usize)]| {
        let variable = deleted[0].0;
        let is_kept = |&state: &usize| deleted.binary_search(&(variable, state)).is_err();
        (variable, (0..regrets[variable].len()).filter(is_kept).collect())
    };
    deleted.chunk_by(|a, b| a.0 == b.0).map(kept).collect()
}

/// Fixes at `best` the `share` of the maximised variables that are farthest from a random one.
pub(super) fn farthest(
    problem: &Problem,
    best: &[usize],
    share: f64,
    random: &mut SmallRng,
) -> Restriction {
    let count = problem.variable_count();
    let mut around =
        Graph::new(problem).breadth_first(random.random_range(0..count), &mut vec![false; count]);
    around.retain(|&variable| problem.maximised[variable]);
    let free = (around.len() as f64 * (1.0 - share)) as usize;
    around[free..]
        .iter()
        .map(|&variable| (variable, Scope::from_slice(&[best[variable]])))
        .collect()
}
