//! Replanting: thinning a graph to a random maximal one that is one narrower, and extending that
//! exactly. It finds edges that pay only together, which small moves miss.

use margmap::limits::{Halt, Limited};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::Random;
use super::draft::Draft;
use super::score::{MIN_GAIN, Scorer, Set};
use crate::greedy::greedy;
use crate::programme::Programme;
use crate::windows::favour;
use crate::{Candidate, Chordal, Skeleton};

/// The length limits that are tried in turn, until the programme is affordable.
const LENGTHS: [usize; 8] = [usize::MAX, 16, 11, 8, 6, 5, 4, 3];

/// The most nanoseconds of the programme on one window.
const WINDOW_WORK: usize = 1_000_000;
/// The programme takes about 250 bytes for each edge of interest.
const MAX_EDGES: usize = 1_000_000;

/// Some of the columns, numbered by their places, whose graph is being changed.
pub(super) struct Plot<'a, 'run> {
    pub scorer: &'a mut Scorer<'run>,
    pub random: &'a mut Random,
    pub columns: &'a [usize],
    /// The edges that the rest of the graph rests on, smaller end first.
    pub bearing: &'a [(usize, usize)],
}

/// Replants about `size` columns around `root`, if that pays.
pub(super) fn replant_window(
    draft: &mut Draft,
    root: usize,
    size: usize,
    treewidth: usize,
    scorer: &mut Scorer,
    random: &mut Random,
) -> Limited<()> {
    let columns = &draft.window(root, size, random);
    let old = draft.induced(columns).expect("part of a decomposable graph is one");
    let bearing =
        &Vec::from_iter(old.edges().map(|(u, v)| (u.min(v), u.max(v))).filter(|&(u, v)| {
            draft.common(&[columns[u], columns[v]]).iter().any(|shared| !columns.contains(shared))
        }));
    let mut plot = Plot { scorer, random, columns, bearing };
    let treewidth = treewidth.min(old.treewidth() + 1).min(columns.len() - 1);
    let new = plot.replant(&old, treewidth.max(1), WINDOW_WORK)?;
    let kept =
        bearing.iter().all(|&(u, v)| new.parents(u).contains(&v) || new.parents(v).contains(&u));
    if let (Some(before), Some(after)) = (plot.score(&old), plot.score(&new))
        && kept
        && after > before - MIN_GAIN
    {
        old.edges().chain(new.edges()).for_each(|(u, v)| draft.flip(columns[u], columns[v]));
    }
    Ok(())
}

impl Plot<'_, '_> {
    /// A graph of at most this treewidth that follows `graph`, found in about `work` nanoseconds.
    pub fn replant(&mut self, graph: &Chordal, treewidth: usize, work: usize) -> Limited<Chordal> {
        let thinned = self.strip(graph, |_, _, _, shared| shared.len() + 1 == treewidth)?;
        let skeleton = self.complete(&thinned, treewidth);
        let added = self.extend(&skeleton, work)?;
        self.prune(&skeleton.extended(&added).expect("the programme and greedy give extensions"))
    }

    /// Removes the edges that do not earn their place, and those in tables that are too large.
    pub fn prune(&mut self, graph: &Chordal) -> Limited<Chordal> {
        self.strip(graph, |plot, u, v, shared| {
            plot.weight(u, v, shared) < MIN_GAIN && !plot.bearing.contains(&(u.min(v), u.max(v)))
        })
    }

    fn weight(&mut self, u: usize, v: usize, shared: &[usize]) -> f64 {
        let shared = Set::from_iter(shared.iter().map(|&place| self.columns[place]));
        self.scorer.weight(self.columns[u], self.columns[v], &shared).unwrap_or(f64::NEG_INFINITY)
    }

    fn score(&mut self, graph: &Chordal) -> Option<f64> {
        self.scorer.part(graph, |place| self.columns[place])
    }

    /// Removes edges in random order, for as long as one that can go is `unwanted`.
    fn strip(
        &mut self,
        graph: &Chordal,
        unwanted: impl Fn(&mut Self, usize, usize, &[usize]) -> bool,
    ) -> Limited<Chordal> {
        let mut draft = Draft::new(graph);
        let mut pending = Vec::from_iter(graph.edges());
        while !pending.is_empty() {
            let (u, v) = pending.swap_remove(self.random.random_range(0..pending.len()));
            if let Some(shared) = draft.removable(u, v)
                && unwanted(self, u, v, &shared)
            {
                draft.flip(u, v);
                pending.extend(shared.iter().flat_map(|&s| [(s, u), (s, v)]));
            }
            self.scorer.budget.spend(150)?;
        }
        Ok(draft.graph().expect("only edges that can go were removed"))
    }

    /// A maximal k-order graph that follows `graph`: each vertex joins k - 1 members of an earlier
    /// clique, as many of them its parents as can be.
    fn complete(&mut self, graph: &Chordal, k: usize) -> Skeleton {
        let n = self.columns.len();
        self.scorer.spend(700 * n * k);
        let mut neighbours = graph.neighbours();
        neighbours.iter_mut().for_each(|list| list.shuffle(self.random));
        let graph = Chordal::search(&neighbours, self.random.random_range(0..n));
        let graph = graph.expect("it is the same graph in another order");
        let (root, grown) = graph.order().split_at(k);
        let mut cliques = vec![root.to_vec(); n];
        let mut edges =
            Vec::from_iter((0..k).flat_map(|i| (0..i).map(move |j| (root[i], root[j]))));
        for (&v, &previous) in grown.iter().zip(&graph.order()[k - 1..]) {
            let parents = graph.parents(v);
            let mut clique = cliques[*parents.last().unwrap_or(&previous)].clone();
            clique.shuffle(self.random);
            clique.sort_by_key(|member| !parents.contains(member));
            clique[k - 1] = v;
            edges.extend(clique[..k - 1].iter().map(|&member| (member, v)));
            cliques[v] = clique;
        }
        Skeleton::new(n, k, &edges).expect("each vertex joined part of a clique")
    }

    /// The best extension under the longest length limit that `work` affords, or else greedy's.
    fn extend(&mut self, skeleton: &Skeleton, work: usize) -> Limited<Vec<Candidate>> {
        let most_edges = work / (300 + self.scorer.typical_work(skeleton.k() + 1));
        let mut tried = most_edges.min(MAX_EDGES) + 1;
        for length in LENGTHS {
            let edges = Vec::from_iter(skeleton.candidates(length).take(tried));
            self.scorer.budget.spend(10 * edges.len())?;
            if edges.len() == tried {
                continue;
            }
            tried = edges.len();
            match Programme::new(skeleton, &edges, &mut self.scorer.budget) {
                Ok(programme) if programme.seconds() <= 1e-9 * work as f64 => {
                    let weight = |&e: &Candidate| self.weight(e.u, e.v, skeleton.members(e));
                    let mut weights = Vec::from_iter(edges.iter().map(weight));
                    favour(self.bearing, &edges, &mut weights, skeleton.n());
                    let chosen = programme.solve(&weights, &mut self.scorer.budget)?;
                    return Ok(chosen.iter().map(|&index| edges[index]).collect());
                }
                Ok(_) | Err(Halt::MemoryLimit) => {}
                Err(halt) => return Err(halt),
            }
        }
        let (mut added, mut budget) = (Vec::new(), self.scorer.budget.clone());
        let weight = |e: Candidate| self.weight(e.u, e.v, skeleton.members(e));
        greedy(skeleton, usize::MAX, weight, &mut added, &mut budget)?;
        Ok(added)
    }
}
