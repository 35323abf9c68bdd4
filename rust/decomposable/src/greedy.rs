//! The paper's greedy extension, and an upper bound that sometimes proves it best.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use margmap::limits::{Budget, Limited};
use ordered_float::OrderedFloat;

use crate::skeleton::{Candidate, Skeleton};

/// Adds the heaviest edge that keeps the graph decomposable, while one has a positive weight.
/// Asks only for the weights of edges that could be added at some point. If the budget stops it,
/// `added` holds a smaller extension.
pub fn greedy(
    skeleton: &Skeleton,
    max_length: usize,
    mut weight: impl FnMut(Candidate) -> f64,
    added: &mut Vec<Candidate>,
    budget: &mut Budget,
) -> Limited<()> {
    let separators = skeleton.separators();
    // For each separator, the tree that each of its components has been joined into.
    let mut trees = Vec::from_iter(separators.iter().map(|s| Vec::from_iter(0..s.heads.len())));
    // The vertices adjacent to all of a separator, each with its component and its depth in it.
    let mut adjacent = vec![Vec::<(usize, usize, usize)>::new(); separators.len()];
    let mut arrivals = Vec::from_iter(
        separators.iter().zip(0..).flat_map(|(s, i)| s.heads.iter().map(move |&v| (i, v, 1))),
    );
    let mut offers = BinaryHeap::new();
    while added.len() < skeleton.n() - skeleton.k() {
        for (separator, u, depth) in arrivals.drain(..) {
            let (component, trees) = (skeleton.component(separator, u), &trees[separator]);
            for &(v, other, other_depth) in &adjacent[separator] {
                let (edge, length) = (Candidate::new(u, v, separator), depth + other_depth);
                if length <= max_length && trees[component] != trees[other] {
                    let weight = weight(edge);
                    if weight > 0.0 {
                        offers.push((OrderedFloat(weight), Reverse(edge), length));
                    }
                }
                budget.spend(50)?;
            }
            adjacent[separator].push((u, component, depth));
        }
        let Some((_, Reverse(edge), length)) = offers.pop() else { break };
        let trees = &mut trees[edge.separator];
        let [kept, merged] = skeleton.components(edge).map(|component| trees[component]);
        if kept != merged {
            trees.iter_mut().filter(|tree| **tree == merged).for_each(|tree| *tree = kept);
            added.push(edge);
            for (end, other) in [(edge.u, edge.v), (edge.v, edge.u)] {
                let reached = skeleton.exchanges(edge.separator, end);
                arrivals.extend(reached.map(|(next, _)| (next, other, length)));
            }
        }
        budget.spend(200)?;
    }
    Ok(())
}

/// The weight of the heaviest forest among the components of one separator, given its edges of
/// interest. No extension gains more at that separator.
pub fn forest_bound(
    skeleton: &Skeleton,
    edges: &[Candidate],
    weights: &[f64],
    budget: &mut Budget,
) -> Limited<f64> {
    let degree = skeleton.separators()[edges[0].separator].heads.len();
    let pair = |[a, b]: [usize; 2]| a.max(b) * (a.max(b) - 1) / 2 + a.min(b);
    let mut heaviest = vec![0.0; degree * (degree - 1) / 2];
    for (&edge, &weight) in edges.iter().zip(weights) {
        let known = &mut heaviest[pair(skeleton.components(edge))];
        *known = weight.max(*known);
        budget.spend(20)?;
    }
    let mut outside = Vec::from_iter((0..degree).map(|component| (OrderedFloat(0f64), component)));
    let mut total = 0.0;
    while let Some(next) = (0..outside.len()).max_by_key(|&i| outside[i].0) {
        let (gain, joined) = outside.swap_remove(next);
        total += gain.0;
        for (gain, other) in &mut outside {
            gain.0 = gain.0.max(heaviest[pair([joined, *other])]);
        }
        budget.spend(5 * outside.len())?;
    }
    Ok(total)
}
