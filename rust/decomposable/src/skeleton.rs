//! Maximal k-order decomposable graphs: their separators, components and edges of interest.
//!
//! Such a graph grows from one clique of k vertices by joining each further vertex to a
//! separator, which is k - 1 vertices of an earlier clique. That makes a rooted tree in which
//! cliques and separators alternate.

use std::collections::BTreeMap;
use std::ops::Range;

use margmap::{Error, Result, require};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::chordal::{Chordal, sorted};

const MAX_VERTICES: usize = 200_000;
const MAX_CANDIDATES: usize = 20_000_000;

/// An edge of interest: `u < v` lie in different components of the separator with this index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Candidate {
    /// The smaller end.
    pub u: usize,
    /// The larger end.
    pub v: usize,
    /// An index into [`Skeleton::separators`].
    pub separator: usize,
}

impl Candidate {
    /// The edge between two vertices, given in either order.
    pub fn new(u: usize, v: usize, separator: usize) -> Self {
        Self { u: u.min(v), v: u.max(v), separator }
    }
}

/// A minimal separator, and the components that it leaves.
#[derive(Clone, Debug)]
pub struct Separator {
    /// Its k - 1 vertices, sorted.
    pub vertices: Vec<usize>,
    /// For each component, its one vertex that is adjacent to the whole separator. Component 0
    /// holds the root; the others are the separator's children.
    pub heads: Vec<usize>,
    /// The clique that it forms with `heads[0]`.
    parent: usize,
}

impl Separator {
    /// A clique goes by the vertex that completed it.
    fn clique(&self, component: usize) -> usize {
        if component == 0 { self.parent } else { self.heads[component] }
    }
}

/// A maximal k-order decomposable graph: every maximal clique has k vertices, and no edge can be
/// added without making a larger one.
#[derive(Clone, Debug)]
pub struct Skeleton {
    graph: Chordal,
    k: usize,
    separators: Vec<Separator>,
    separator_indices: FxHashMap<Vec<usize>, usize>,
    /// The separators inside each clique.
    inside: Vec<Vec<usize>>,
    /// The preorder numbers of the cliques from each vertex's first one down.
    below: Vec<Range<usize>>,
}

impl Skeleton {
    /// Checks that the edges make a maximal k-order graph on `n` vertices.
    pub fn new(n: usize, k: usize, edges: &[(usize, usize)]) -> Result<Self> {
        require!((1..=n).contains(&k), "k must be from 1 to n = {n}, not {k}");
        require!(n <= MAX_VERTICES, "a graph may have {MAX_VERTICES} vertices, not {n}");
        let graph = Chordal::new(n, edges.iter().copied())?;
        for vertex in 0..n {
            require!(
                graph.parents(vertex).len() < k,
                "the graph is not of order {k}: {:?} is a larger clique",
                sorted(graph.family(vertex))
            );
        }
        let (found, maximal) = (graph.edges().count(), (k - 1) * (2 * n - k) / 2);
        require!(
            found == maximal,
            "the graph is not maximal: it has {found} edges, and a maximal {k}-order graph on {n} \
             vertices has {maximal}"
        );
        Ok(Self::index(graph, k))
    }

    fn index(graph: Chordal, k: usize) -> Self {
        let (n, root, grown) = (graph.order().len(), graph.order()[k - 1], &graph.order()[k..]);
        let above = |vertex: usize| match graph.parents(vertex).last() {
            Some(&last) if graph.parents(last).len() == k - 1 => last,
            _ => root,
        };
        let mut sizes = vec![1; n];
        grown.iter().rev().for_each(|&vertex| sizes[above(vertex)] += sizes[vertex]);

        let (mut below, mut next) = (vec![0..n; n], vec![1; n]);
        let mut by_vertices = BTreeMap::new();
        for &vertex in grown {
            let parent = above(vertex);
            below[vertex] = next[parent]..next[parent] + sizes[vertex];
            (next[parent], next[vertex]) = (below[vertex].end, below[vertex].start + 1);
            let vertices = sorted(graph.parents(vertex).iter().copied());
            let separator = by_vertices.entry(vertices.clone()).or_insert_with(|| {
                let mut heads = graph.family(parent);
                heads.retain(|head| !vertices.contains(head));
                Separator { vertices, heads, parent }
            });
            separator.heads.push(vertex);
        }

        let separators: Vec<Separator> = by_vertices.into_values().collect();
        let mut inside = vec![Vec::new(); n];
        for (index, separator) in separators.iter().enumerate() {
            (0..separator.heads.len()).for_each(|c| inside[separator.clique(c)].push(index));
        }
        let separator_indices = separators.iter().map(|s| s.vertices.clone()).zip(0..).collect();
        Self { graph, k, separators, separator_indices, inside, below }
    }

    /// The graph itself.
    pub fn graph(&self) -> &Chordal {
        &self.graph
    }

    /// The number of vertices.
    pub fn n(&self) -> usize {
        self.below.len()
    }

    /// The size of each maximal clique.
    pub fn k(&self) -> usize {
        self.k
    }

    /// The separators, in lexicographic order.
    pub fn separators(&self) -> &[Separator] {
        &self.separators
    }

    /// The index of the separator with these sorted vertices.
    pub fn find_separator(&self, vertices: &[usize]) -> Option<usize> {
        self.separator_indices.get(vertices).copied()
    }

    /// The separators made by putting `vertex` in place of one member of `separator`, each with
    /// the member that it replaces.
    pub(crate) fn exchanges(
        &self,
        separator: usize,
        vertex: usize,
    ) -> impl Iterator<Item = (usize, usize)> {
        let members = &self.separators[separator].vertices;
        members.iter().filter_map(move |&replaced| {
            let set = members.iter().map(|&s| if s == replaced { vertex } else { s });
            let mut set = SmallVec::<[usize; 8]>::from_iter(set);
            set.sort_unstable();
            Some((self.find_separator(&set)?, replaced))
        })
    }

    /// The component of `separator` that holds a vertex outside it.
    pub fn component(&self, separator: usize, vertex: usize) -> usize {
        let (heads, place) = (&self.separators[separator].heads, self.below[vertex].start);
        let child = heads[1..].partition_point(|&head| self.below[head].start <= place);
        if child > 0 && self.below[heads[child]].contains(&place) { child } else { 0 }
    }

    /// The edge of interest u-v due to the separator with these vertices, if it is one.
    pub fn candidate(&self, u: usize, v: usize, members: &[usize]) -> Result<Candidate> {
        let mut set = SmallVec::<[usize; 8]>::from_slice(members);
        set.sort_unstable();
        let outside = [u, v].iter().all(|end| *end < self.n() && !set.contains(end));
        let parts = |&s: &usize| outside && self.component(s, u) != self.component(s, v);
        let separator = self.find_separator(&set).filter(parts).ok_or_else(|| {
            Error::Invalid(format!("{members:?} is not a minimal separator of {u} and {v}"))
        })?;
        Ok(Candidate::new(u, v, separator))
    }

    /// The vertices of an edge's separator.
    pub fn members(&self, edge: Candidate) -> &[usize] {
        &self.separators[edge.separator].vertices
    }

    /// The components that the ends of an edge lie in.
    pub fn components(&self, edge: Candidate) -> [usize; 2] {
        [edge.u, edge.v].map(|end| self.component(edge.separator, end))
    }

    /// The first clique that holds `vertex`.
    pub(crate) fn clique(&self, vertex: usize) -> Vec<usize> {
        let whole = self.graph.parents(vertex).len() == self.k - 1;
        self.graph.family(if whole { vertex } else { self.graph.order()[self.k - 1] })
    }

    /// The part on these sorted vertices, which must be maximal again, numbered by their places.
    pub(crate) fn induced(&self, vertices: &[usize]) -> Self {
        let edges = vertices.iter().zip(0..).flat_map(|(&vertex, place)| {
            let parents = self.graph.parents(vertex).iter();
            parents.filter_map(move |parent| Some((vertices.binary_search(parent).ok()?, place)))
        });
        Self::new(vertices.len(), self.k, &Vec::from_iter(edges)).expect("the part is maximal")
    }

    /// The number of vertices in the child component with this head.
    pub(crate) fn size_below(&self, head: usize) -> usize {
        self.below[head].len()
    }

    /// The edges of interest, separator by separator, up to a length. An edge's length is one more
    /// than the number of separators between its ends.
    pub fn candidates(&self, max_length: usize) -> impl Iterator<Item = Candidate> {
        (0..self.separators.len()).flat_map(move |separator| {
            let components: Vec<_> = (0..self.separators[separator].heads.len())
                .map(|component| self.depths(separator, component, max_length.saturating_sub(1)))
                .collect();
            (1..components.len()).flat_map(move |later| {
                let mut pairs = Vec::new();
                for &(u, depth) in components[..later].iter().flatten() {
                    let near = components[later].iter().take_while(|v| depth + v.1 <= max_length);
                    pairs.extend(near.map(|&(v, _)| Candidate::new(u, v, separator)));
                }
                pairs
            })
        })
    }

    /// The number of edges of interest up to a length, if they are few enough to hold.
    pub fn count_candidates(&self, max_length: usize) -> Result<usize> {
        let count = self.candidates(max_length).take(MAX_CANDIDATES + 1).count();
        require!(
            count <= MAX_CANDIDATES,
            "there are over {MAX_CANDIDATES} edges of interest: give a smaller max_length"
        );
        Ok(count)
    }

    /// A component's vertices, nearest first, with the number of separators on the way to each.
    fn depths(&self, separator: usize, component: usize, max_depth: usize) -> Vec<(usize, usize)> {
        let mut queue = vec![(separator, component, 1)];
        let mut found = Vec::new();
        while let Some(&(entry, component, depth)) = queue.get(found.len()) {
            let clique = self.separators[entry].clique(component);
            found.push((self.separators[entry].heads[component], depth));
            for &exit in self.inside[clique].iter().filter(|&&s| s != entry && depth < max_depth) {
                let beyond = &self.separators[exit];
                let others = (0..beyond.heads.len()).filter(|&c| beyond.clique(c) != clique);
                queue.extend(others.map(|component| (exit, component, depth + 1)));
            }
        }
        found
    }

    /// The graph with these edges added, if it is decomposable and the edges make exactly the
    /// cliques of k + 1 vertices that they stand for.
    pub fn extended(&self, added: &[Candidate]) -> Result<Chordal> {
        let edges = self.graph.edges().chain(added.iter().map(|edge| (edge.u, edge.v)));
        let graph = Chordal::new(self.n(), edges)?;
        let mut found = graph.cliques();
        found.retain(|clique| clique.len() > self.k);
        found.sort_unstable();
        let mut meant = Vec::from_iter(
            added
                .iter()
                .map(|edge| sorted(self.members(*edge).iter().copied().chain([edge.u, edge.v]))),
        );
        meant.sort_unstable();
        require!(found == meant, "the added edges make other cliques than their separators say");
        Ok(graph)
    }
}
