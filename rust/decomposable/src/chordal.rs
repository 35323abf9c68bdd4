//! Decomposable (chordal) graphs, recognised by maximum cardinality search
//! (Tarjan and Yannakakis, 1984).

use margmap::{Result, require};

/// A decomposable graph, directed along an order in which each vertex's parents form a clique.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chordal {
    order: Vec<usize>,
    parents: Vec<Vec<usize>>,
}

impl Chordal {
    /// The graph on `n` vertices with these edges, or the reason that it is not decomposable.
    pub fn new(n: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Result<Self> {
        let mut neighbours = vec![Vec::new(); n];
        for (u, v) in edges {
            require!(u < n && v < n, "edge {u}-{v} is outside the {n} vertices, counted from 0");
            require!(u != v, "edge {u}-{v} is a loop");
            neighbours[u].push(v);
            neighbours[v].push(u);
        }
        for list in &mut neighbours {
            list.sort_unstable();
            list.dedup();
        }
        Self::search(&neighbours, 0)
    }

    /// Orders the vertices from `first` on, breaking ties by the order of the lists.
    pub(crate) fn search(neighbours: &[Vec<usize>], first: usize) -> Result<Self> {
        let n = neighbours.len();
        let mut graph = Self { order: Vec::with_capacity(n), parents: vec![Vec::new(); n] };
        let mut ordered = vec![false; n];
        // A vertex is listed again whenever it gains a parent, and its stale entries are skipped.
        let mut by_parents: Vec<Vec<usize>> = vec![(first..n).chain(0..first).rev().collect()];
        while let Some(most) = by_parents.last_mut() {
            let Some(vertex) = most.pop() else {
                by_parents.pop();
                continue;
            };
            if std::mem::replace(&mut ordered[vertex], true) {
                continue;
            }
            if let Some((&last, others)) = graph.parents[vertex].split_last() {
                require!(
                    others.iter().all(|other| graph.parents[last].contains(other)),
                    "the graph is not decomposable: a cycle through vertex {vertex} has no chord"
                );
            }
            graph.order.push(vertex);
            for &next in neighbours[vertex].iter().filter(|&&next| !ordered[next]) {
                graph.parents[next].push(vertex);
                let count = graph.parents[next].len();
                by_parents.resize(by_parents.len().max(count + 1), Vec::new());
                by_parents[count].push(next);
            }
        }
        Ok(graph)
    }

    /// Every vertex, parents first.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The neighbours that come before `vertex`, in order. The last one's family holds them all.
    pub fn parents(&self, vertex: usize) -> &[usize] {
        &self.parents[vertex]
    }

    /// The parents of `vertex`, then `vertex`.
    pub fn family(&self, vertex: usize) -> Vec<usize> {
        [self.parents(vertex), &[vertex]].concat()
    }

    /// The size of the largest clique, less one.
    pub fn treewidth(&self) -> usize {
        self.parents.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// Each edge once, as (parent, child).
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.order.iter().flat_map(|&v| self.parents[v].iter().map(move |&parent| (parent, v)))
    }

    /// Each vertex's neighbours.
    pub(crate) fn neighbours(&self) -> Vec<Vec<usize>> {
        let mut neighbours = self.parents.clone();
        self.edges().for_each(|(parent, child)| neighbours[parent].push(child));
        neighbours
    }

    /// The maximal cliques, each sorted, in an order with the running intersection property.
    pub fn cliques(&self) -> Vec<Vec<usize>> {
        let grows = |&a: &usize, &b: &usize| self.parents[b].len() > self.parents[a].len();
        self.order.chunk_by(grows).map(|run| sorted(self.family(run[run.len() - 1]))).collect()
    }
}

pub(crate) fn sorted(vertices: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut set = Vec::from_iter(vertices);
    set.sort_unstable();
    set
}
