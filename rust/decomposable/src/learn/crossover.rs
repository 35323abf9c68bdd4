//! Crossover: taking from one graph the regions in which it beats another.

use margmap::limits::Limited;
use rand::RngExt;
use rustc_hash::FxHashSet;

use super::Random;
use super::draft::Draft;
use super::score::{MIN_GAIN, Scorer};

/// How many ways of cutting the difference into regions are tried.
const CUTS: usize = 20;

/// Gives `draft` each region of `donor` that fits and pays.
pub(super) fn cross(
    draft: &mut Draft,
    donor: &Draft,
    treewidth: usize,
    scorer: &mut Scorer,
    random: &mut Random,
) -> Limited<()> {
    let n = draft.len();
    let mut tried = FxHashSet::default();
    for cut in 0..CUTS {
        // Unrelated changes often meet at a hub, so regions end at some of the busier vertices.
        let busy = 1.4 * treewidth as f64 * 10f64.powf(random.random());
        let degree = |u| (draft.neighbours(u).len() + donor.neighbours(u).len()) as f64;
        let ends =
            Vec::from_iter((0..n).map(|u| cut > 0 && degree(u) * random.random::<f64>() > busy));
        scorer.budget.spend(30 * n * treewidth)?;
        for region in regions(draft, donor, &ends) {
            if tried.insert(region.clone()) {
                transplant(draft, &region, treewidth, scorer);
                scorer.budget.spend(0)?;
            }
        }
    }
    Ok(())
}

/// The edges that only one graph has, in sets that hang together without the `ends`.
fn regions(a: &Draft, b: &Draft, ends: &[bool]) -> Vec<Vec<(usize, usize)>> {
    let mut seen = ends.to_vec();
    let mut region_of = |first: usize| {
        let (mut region, mut pending) = (Vec::new(), vec![first]);
        while let Some(u) = pending.pop() {
            if !std::mem::replace(&mut seen[u], true) {
                let around = a.neighbours(u).iter().chain(b.neighbours(u));
                for &v in around.filter(|&&v| a.adjacent(u, v) != b.adjacent(u, v)) {
                    pending.push(v);
                    region.extend((u < v || ends[v]).then_some((u, v)));
                }
            }
        }
        region.sort_unstable();
        region
    };
    (0..a.len()).map(&mut region_of).filter(|region| !region.is_empty()).collect()
}

/// Flips some edges, if the graph stays decomposable and narrow enough, and its score rises.
fn transplant(draft: &mut Draft, region: &[(usize, usize)], treewidth: usize, scorer: &mut Scorer) {
    // Every clique that changes lies among the edges' ends and their common neighbours.
    let mut touched = Vec::new();
    for &(u, v) in region {
        touched.extend([u, v].into_iter().chain(draft.common(&[u, v])));
    }
    touched.sort_unstable();
    touched.dedup();
    let mut score = |draft: &Draft| {
        scorer.spend(100 * touched.len() * treewidth);
        let part = draft.induced(&touched).filter(|part| part.treewidth() <= treewidth)?;
        scorer.part(&part, |place| touched[place])
    };
    let before = score(draft);
    region.iter().for_each(|&(u, v)| draft.flip(u, v));
    let pays = before.zip(score(draft)).is_some_and(|(before, after)| after > before + MIN_GAIN);
    scorer.spend(if pays { 30 * draft.len() * treewidth } else { 0 });
    if !pays || draft.graph().is_none() {
        region.iter().for_each(|&(u, v)| draft.flip(u, v));
    }
}
