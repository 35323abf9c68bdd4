//! A decomposable graph that changes one edge at a time.

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::Random;
use super::score::Set;
use crate::chordal::{Chordal, sorted};

/// Whoever flips edges sees to it that the graph stays decomposable.
pub(super) struct Draft {
    neighbours: Vec<Vec<usize>>,
    /// The adjacency matrix, a bit a pair.
    matrix: Vec<u64>,
    /// Scratch space for [`Self::separates`].
    reached: Vec<bool>,
    queue: Vec<usize>,
}

impl Draft {
    pub fn new(graph: &Chordal) -> Self {
        let n = graph.order().len();
        let mut draft = Self {
            neighbours: vec![Vec::new(); n],
            matrix: vec![0; (n * n).div_ceil(64)],
            reached: vec![false; n],
            queue: Vec::new(),
        };
        graph.edges().for_each(|(u, v)| draft.flip(u, v));
        draft
    }

    /// The graph, if it is decomposable.
    pub fn graph(&self) -> Option<Chordal> {
        Chordal::search(&self.neighbours, 0).ok()
    }

    /// The part on some sorted vertices, numbered by their places, if it is decomposable.
    pub fn induced(&self, vertices: &[usize]) -> Option<Chordal> {
        let places = |&u: &usize| {
            self.neighbours(u).iter().filter_map(|v| vertices.binary_search(v).ok()).collect()
        };
        Chordal::search(&Vec::from_iter(vertices.iter().map(places)), 0).ok()
    }

    /// The first `size` vertices of a random maximum cardinality search from `root`, sorted. Each
    /// part of the graph outside them is attached to a clique.
    pub fn window(&self, root: usize, size: usize, random: &mut Random) -> Vec<usize> {
        let mut window = Vec::new();
        // For each vertex next to the window, its neighbours in it and a number that breaks ties.
        let mut frontier = FxHashMap::from_iter([(root, (0, 0))]);
        while window.len() < size.min(self.len()) {
            let nearest = frontier.iter().max_by_key(|&(&vertex, &rank)| (rank, vertex));
            let next = nearest.map_or_else(|| random.random_range(0..self.len()), |(&v, _)| v);
            if !window.contains(&next) {
                frontier.remove(&next);
                window.push(next);
                for &v in self.neighbours(next).iter().filter(|v| !window.contains(v)) {
                    frontier.entry(v).or_insert_with(|| (0, random.random::<u32>())).0 += 1;
                }
            }
        }
        sorted(window)
    }

    pub fn len(&self) -> usize {
        self.neighbours.len()
    }

    pub fn neighbours(&self, u: usize) -> &[usize] {
        &self.neighbours[u]
    }

    pub fn adjacent(&self, u: usize, v: usize) -> bool {
        let bit = u * self.len() + v;
        self.matrix[bit / 64] >> (bit % 64) & 1 == 1
    }

    /// Adds the edge u-v, or removes it if it is there.
    pub fn flip(&mut self, u: usize, v: usize) {
        for (a, b) in [(u, v), (v, u)] {
            let bit = a * self.len() + b;
            self.matrix[bit / 64] ^= 1 << (bit % 64);
            if self.adjacent(a, b) {
                self.neighbours[a].push(b);
            } else if let Some(place) = self.neighbours[a].iter().rposition(|&x| x == b) {
                self.neighbours[a].swap_remove(place);
            }
        }
    }

    /// The vertices adjacent to all of a set that is not empty.
    #[inline]
    pub fn common(&self, set: &[usize]) -> Set {
        let fewest = set.iter().map(|&s| self.neighbours(s)).min_by_key(|list| list.len());
        let mut common = Set::from_slice(fewest.unwrap_or_default());
        // Without a branch, which would be mispredicted half the time.
        let (slots, mut kept) = (common.as_mut_slice(), 0);
        for index in 0..slots.len() {
            let x = slots[index];
            slots[kept] = x;
            kept += usize::from(set.iter().fold(true, |all, &s| all & self.adjacent(s, x)));
        }
        common.truncate(kept);
        common
    }

    pub fn is_clique(&self, set: &[usize]) -> bool {
        set.iter().enumerate().all(|(i, &a)| set[..i].iter().all(|&b| self.adjacent(a, b)))
    }

    /// The rest of an edge's clique, if it lies in only one. Exactly those edges can be removed.
    pub fn removable(&self, u: usize, v: usize) -> Option<Set> {
        let shared = self.adjacent(u, v).then(|| self.common(&[u, v]))?;
        self.is_clique(&shared).then_some(shared)
    }

    /// Whether every path from `u` to `v` meets `shared`, which are common neighbours of theirs,
    /// so that they can be joined (Deshpande et al., 2001). Also gives the work that it took.
    ///
    /// A shortest path that avoids `shared` is adjacent to all of it throughout, so only such
    /// vertices are searched.
    pub fn separates(&mut self, shared: &[usize], u: usize, v: usize) -> (bool, usize) {
        let (found, work) =
            self.search(u, v, |draft, x| shared.iter().all(|&s| draft.adjacent(s, x)));
        (!found, work)
    }

    /// Whether a path from `u` to `v` avoids some vertices.
    pub fn connects(&mut self, u: usize, v: usize, avoided: &[usize]) -> bool {
        self.search(u, v, |_, x| !avoided.contains(&x)).0
    }

    fn search(
        &mut self,
        u: usize,
        v: usize,
        allowed: impl Fn(&Self, usize) -> bool,
    ) -> (bool, usize) {
        let (mut done, mut work) = (0, 0);
        self.queue.push(u);
        self.reached[u] = true;
        while done < self.queue.len() && !self.reached[v] {
            for &next in &self.neighbours[self.queue[done]] {
                if !self.reached[next] && allowed(self, next) {
                    self.reached[next] = true;
                    self.queue.push(next);
                }
                work += 4;
            }
            done += 1;
        }
        let found = self.reached[v];
        self.queue.drain(..).for_each(|vertex| self.reached[vertex] = false);
        (found, work)
    }
}
