//! Improving an extension by solving one small window of it exactly at a time.
//!
//! A window is a set of vertices on which the input graph is again maximal, and to which each
//! outside part of the extended graph is attached at a clique. Any extension of the window that
//! keeps the edges of those cliques fits back in, and leaves the outside's weight as it was.

use margmap::limits::{Budget, Limited};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::chordal::sorted;
use crate::programme::Programme;
use crate::skeleton::{Candidate, Skeleton};

/// A window shrinks until the programme needs no more seconds than this.
const WINDOW_SECONDS: f64 = 0.005;
/// The search ends once each vertex has lain in about this many windows since the last gain.
const FRUITLESS_VISITS: usize = 60;

/// Improves `added` until windows stop paying. It is an extension at every moment.
pub fn improve(
    skeleton: &Skeleton,
    max_length: usize,
    weight: impl Fn(Candidate) -> f64,
    added: &mut Vec<Candidate>,
    budget: &mut Budget,
) -> Limited<()> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut extended = Extended::new(skeleton, added);
    let mut visits = 0;
    while visits < FRUITLESS_VISITS * skeleton.n() {
        let mut size = skeleton.k() + random.random_range(8..40);
        let root = random.random_range(0..skeleton.n());
        let (window, edges, programme) = loop {
            let window = extended.window(root, size, &mut random);
            let part = skeleton.induced(&window);
            let edges = Vec::from_iter(part.candidates(max_length));
            let programme = Programme::new(&part, &edges, budget);
            budget.stop.check()?;
            let programme = programme.ok().filter(|p| p.seconds() <= WINDOW_SECONDS);
            if programme.is_some() || size <= skeleton.k() + 2 {
                let edges = edges.iter().map(|edge| {
                    let members = part.members(*edge).iter();
                    let separator = skeleton.find_separator(&sorted(members.map(|&s| window[s])));
                    let separator = separator.expect("a window's separators are the graph's");
                    Candidate::new(window[edge.u], window[edge.v], separator)
                });
                let edges = Vec::from_iter(edges);
                break (window, edges, programme);
            }
            size -= (size - skeleton.k()).div_ceil(4);
        };
        visits += window.len();
        let Some(programme) = programme else { continue };

        let inside = |vertex: &usize| window.binary_search(vertex).is_ok();
        let within = |edge: &Candidate| {
            inside(&edge.u) && inside(&edge.v) && skeleton.members(*edge).iter().all(inside)
        };
        let old = Vec::from_iter(window.iter().flat_map(|&u| {
            extended.added[u].iter().copied().filter(move |edge| edge.u == u && within(edge))
        }));
        let bearing = Vec::from_iter(
            old.iter()
                .map(|edge| (edge.u, edge.v))
                .filter(|&(u, v)| extended.common(&[u, v]).any(|neighbour| !inside(&neighbour))),
        );
        let mut weights = Vec::from_iter(edges.iter().map(|&edge| weight(edge)));
        let bonus = favour(&bearing, &edges, &mut weights, window.len());
        let new = Vec::from_iter(programme.solve(&weights, budget)?.iter().map(|&i| edges[i]));
        let total = |edges: &[Candidate]| edges.iter().map(|&edge| weight(edge)).sum::<f64>();
        if total(&new) > total(&old) + 1e-12 * bonus {
            added.retain(|edge| !within(edge));
            added.extend(&new);
            old.iter().for_each(|&edge| extended.remove(edge));
            new.iter().for_each(|&edge| extended.insert(edge));
            visits = 0;
        }
    }
    Ok(())
}

/// Gives the edges that the outside rests on a bonus above all else that `n` vertices can win, and
/// returns it.
pub fn favour(
    bearing: &[(usize, usize)],
    edges: &[Candidate],
    weights: &mut [f64],
    n: usize,
) -> f64 {
    let finite = weights.iter().filter(|weight| weight.is_finite());
    let bonus =
        3.0 * n as f64 * finite.fold(f64::MIN_POSITIVE, |most, weight| most.max(weight.abs()));
    for (edge, weight) in edges.iter().zip(weights) {
        if bearing.contains(&(edge.u, edge.v)) {
            *weight += bonus;
        }
    }
    bonus
}

/// The extended graph.
struct Extended<'a> {
    skeleton: &'a Skeleton,
    /// Each vertex's neighbours, sorted.
    neighbours: Vec<Vec<usize>>,
    /// The added edges at each vertex.
    added: Vec<Vec<Candidate>>,
}

impl<'a> Extended<'a> {
    fn new(skeleton: &'a Skeleton, added: &[Candidate]) -> Self {
        let neighbours = skeleton.graph().neighbours().into_iter().map(sorted).collect();
        let mut extended = Self { skeleton, neighbours, added: vec![Vec::new(); skeleton.n()] };
        added.iter().for_each(|&edge| extended.insert(edge));
        extended
    }

    fn insert(&mut self, edge: Candidate) {
        for (end, other) in [(edge.u, edge.v), (edge.v, edge.u)] {
            let place = self.neighbours[end].partition_point(|&known| known < other);
            self.neighbours[end].insert(place, other);
            self.added[end].push(edge);
        }
    }

    fn remove(&mut self, edge: Candidate) {
        for (end, other) in [(edge.u, edge.v), (edge.v, edge.u)] {
            self.neighbours[end].retain(|&known| known != other);
            self.added[end].retain(|&known| known != edge);
        }
    }

    fn adjacent(&self, u: usize, v: usize) -> bool {
        self.neighbours[u].binary_search(&v).is_ok()
    }

    /// The vertices adjacent to all of a set that is not empty.
    fn common(&self, set: &[usize]) -> impl Iterator<Item = usize> {
        let fewest = set.iter().map(|&s| &self.neighbours[s]).min_by_key(|list| list.len());
        fewest.into_iter().flatten().copied().filter(|&x| set.iter().all(|&s| self.adjacent(s, x)))
    }

    /// A random window of about `size` vertices, sorted, grown from a clique of the input graph.
    fn window(&self, root: usize, size: usize, random: &mut Xoshiro256PlusPlus) -> Vec<usize> {
        let mut window = Vec::new();
        self.skeleton.clique(root).iter().for_each(|&vertex| self.include(vertex, &mut window));
        for _ in 0..20 * size {
            let around = &self.neighbours[window[random.random_range(0..window.len())]];
            let next = around[random.random_range(0..around.len())];
            if window.len() < size && !window.contains(&next) && self.fits(next, &window) {
                self.include(next, &mut window);
            }
        }
        sorted(window)
    }

    /// Whether `vertex` is adjacent to all of the window that its outside part is attached to.
    fn fits(&self, vertex: usize, window: &[usize]) -> bool {
        let touched = sorted(window.iter().copied().filter(|&w| self.adjacent(w, vertex)));
        if touched.len() != self.skeleton.k() - 1 {
            return touched.len() == self.skeleton.k();
        }
        let Some(separator) = self.skeleton.find_separator(&touched) else { return false };
        // Any other way into the window runs through the separator's common neighbours.
        let mut reached = vec![vertex];
        let mut done = 0;
        while let Some(&from) = reached.get(done) {
            for next in self.common(&[&touched[..], &[from]].concat()) {
                if window.contains(&next) {
                    return false;
                } else if !reached.contains(&next) {
                    reached.push(next);
                }
            }
            done += 1;
        }
        self.skeleton.separators()[separator].heads.contains(&vertex)
    }

    /// Takes in a vertex, and the separator of each added edge that it brings.
    fn include(&self, vertex: usize, window: &mut Vec<usize>) {
        if !window.contains(&vertex) {
            window.push(vertex);
            for edge in &self.added[vertex] {
                if window.contains(&edge.u) && window.contains(&edge.v) {
                    let members = self.skeleton.members(*edge);
                    members.iter().for_each(|&member| self.include(member, window));
                }
            }
        }
    }
}
