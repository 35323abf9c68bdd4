//! The context-minimal AND/OR graph, compiled against a bound.
//!
//! Values here are residuals: what is left after taking away the bound's estimate. The weight of a
//! state is the sum of all that enters its variable's bucket, less the messages that leave. A node
//! not yet explored is then worth 0, and expanding one reads only the few tables of its bucket.
//! A subtree in which no bucket is split is worth exactly 0, and is left out.

use std::cmp::Reverse;
use std::ops::Range;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use smallvec::SmallVec;

use crate::Problem;
use crate::bound::{MiniBuckets, Stored};
use crate::limits::Limited;
use crate::structure::{Context, Order};
use crate::summation::Shape;
use crate::table::math::larger;
use crate::table::{IMPOSSIBLE, best_state, strides};

/// Names a subproblem: the exclusive or of a random code for its variable and one for the state of
/// each variable in its context. Two subproblems share a key with probability 2^-128.
pub type Key = u128;

/// The variables of the pseudo tree, with all that expanding one needs.
#[derive(Debug)]
pub struct Space<'a> {
    /// One a variable, then the root.
    pub(super) nodes: Vec<Node>,
    reads: Vec<Read>,
    /// Variables with their strides in a table, or with the place of their first code.
    terms: Vec<(u32, u32)>,
    codes: Vec<Key>,
    values: &'a [f64],
    pub(super) order: &'a Order,
    /// The bound on the whole problem, to which residuals are added.
    pub(super) bound: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub states: usize,
    /// The maximised children that need search, largest first.
    pub children: SmallVec<[u32; 4]>,
    /// The summed children that need evaluation.
    pub sums: SmallVec<[u32; 4]>,
    /// For a summed child, its component.
    pub component: usize,
    /// Whether the context is the parent's and the parent, so that only the parent leads here.
    pub has_one_parent: bool,
    /// Whether it is also the only maximised child of that parent.
    pub is_link: bool,
    /// The split buckets in its subtree: a measure of the search that it needs.
    pub splits: usize,
    maximised: bool,
    inherits_key: bool,
    salt: Key,
    key_terms: Range<usize>,
    incoming: Range<usize>,
    /// The messages that leave the bucket if it is split, or that leave a whole sum.
    outgoing: Range<usize>,
}

/// A table, read along one variable at the current states of the others.
#[derive(Debug)]
struct Read {
    start: usize,
    stride: usize,
    terms: Range<u32>,
}

impl<'a> Space<'a> {
    /// `bound` must have been built along `order`, and its last pass must have taken true maxima.
    pub fn new(problem: &Problem, order: &'a Order, bound: &'a MiniBuckets, shape: &Shape) -> Self {
        let (tree, states) = (&order.tree, &problem.states);
        let root = tree.root();
        let mut random = SmallRng::seed_from_u64(0);
        let mut space = Self {
            nodes: vec![Node { states: 1, ..Node::default() }; root + 1],
            reads: Vec::new(),
            terms: Vec::new(),
            codes: Vec::new(),
            values: bound.values(),
            order,
            bound: bound.bound(),
        };
        // The split buckets at or below each variable, and the messages that leave each sum.
        let mut splits = vec![0; root + 1];
        let mut leaving: Vec<Vec<&Stored>> = vec![Vec::new(); root];
        let mut first_codes = vec![0; root];
        for &variable in &order.variables {
            splits[variable] += usize::from(bound.outgoing(variable).len() > 1);
            splits[tree.parents[variable]] += splits[variable];
            if problem.maximised[variable] {
                first_codes[variable] = space.codes.len() as u32;
                space.codes.extend((0..states[variable]).map(|_| random.random::<Key>()));
            } else {
                let leaves = |m: &&Stored| m.scope.first().is_none_or(|&v| problem.maximised[v]);
                leaving[shape.component_of(variable)]
                    .extend(bound.outgoing(variable).iter().filter(leaves));
            }
        }
        let mut salts = vec![0; root + 1];
        for &variable in order.variables.iter().rev() {
            let (parent, maximised) = (tree.parents[variable], problem.maximised[variable]);
            if parent != root && !problem.maximised[parent] {
                continue;
            }
            let mut node = Node { states: states[variable], maximised, ..Node::default() };
            if maximised {
                node.incoming = space.add_reads(bound.incoming(variable), variable, states);
                if let split @ [_, _, ..] = bound.outgoing(variable) {
                    node.outgoing = space.add_reads(split, variable, states);
                }
            } else if splits[variable] > 0 {
                node.component = shape.component_of(variable);
                node.outgoing =
                    space.add_reads(leaving[node.component].drain(..), variable, states);
            }
            if splits[variable] > 0 {
                node.splits = splits[variable];
                salts[variable] = random.random();
                let (listed, with_parent) = match &tree.contexts[variable] {
                    Context::Only(context) => (context, None),
                    Context::Without(dropped) => (dropped, Some(&parent)),
                };
                node.inherits_key = with_parent.is_some();
                node.has_one_parent = node.inherits_key && listed.is_empty();
                node.salt = salts[variable] ^ with_parent.map_or(0, |&parent| salts[parent]);
                let start = space.terms.len();
                space
                    .terms
                    .extend(listed.iter().chain(with_parent).map(|&v| (v as u32, first_codes[v])));
                node.key_terms = start..space.terms.len();
                let Node { children, sums, .. } = &mut space.nodes[parent];
                if maximised { children } else { sums }.push(variable as u32);
            }
            space.nodes[variable] = node;
        }
        for parent in 0..=root {
            if let [only] = space.nodes[parent].children[..] {
                let child = &mut space.nodes[only as usize];
                child.is_link = child.has_one_parent;
            }
        }
        for node in &mut space.nodes {
            node.children.sort_by_key(|&child| Reverse(splits[child as usize]));
            node.sums.sort_by_key(|&child| splits[child as usize]);
        }
        space
    }

    fn add_reads<'t>(
        &mut self,
        tables: impl IntoIterator<Item = &'t Stored>,
        variable: usize,
        states: &[usize],
    ) -> Range<usize> {
        let first = self.reads.len();
        for table in tables {
            let (first_term, mut own_stride) = (self.terms.len() as u32, 0);
            for (other, stride) in strides(&table.scope, states) {
                match other == variable {
                    true => own_stride = stride,
                    false => self.terms.push((other as u32, stride as u32)),
                }
            }
            let terms = first_term..self.terms.len() as u32;
            self.reads.push(Read { start: table.range.start, stride: own_stride, terms });
        }
        first..self.reads.len()
    }

    /// The node above all variables. It has one state, and key 0.
    pub(super) fn root(&self) -> usize {
        self.nodes.len() - 1
    }

    /// The key of `node` at `assignment`, given that of its parent.
    #[inline]
    pub(super) fn key(&self, node: &Node, parent_key: Key, assignment: &[usize]) -> Key {
        let start = node.salt ^ if node.inherits_key { parent_key } else { 0 };
        self.terms[node.key_terms.clone()].iter().fold(start, |key, &(variable, first_code)| {
            key ^ self.codes[first_code as usize + assignment[variable as usize]]
        })
    }

    #[inline(always)]
    fn offset(&self, read: &Read, assignment: &[usize]) -> usize {
        let terms = &self.terms[read.terms.start as usize..read.terms.end as usize];
        terms.iter().fold(read.start, |offset, &(variable, stride)| {
            offset + assignment[variable as usize] * stride as usize
        })
    }

    /// What the bound estimated for the bucket or the sum of `node`.
    #[inline]
    pub(super) fn estimate(&self, node: &Node, assignment: &[usize]) -> f64 {
        let reads = self.reads[node.outgoing.clone()].iter();
        reads.map(|read| self.values[self.offset(read, assignment)]).sum()
    }

    /// Fills `weights`, which holds zeros, with the residual of each state of `node`.
    #[inline]
    pub(super) fn weigh(&self, node: &Node, assignment: &[usize], weights: &mut [f64]) {
        match <&mut [f64; 2]>::try_from(&mut *weights) {
            Ok(pair) => self.weigh_states(node, assignment, pair),
            Err(_) => self.weigh_states(node, assignment, weights),
        }
    }

    #[inline(always)]
    fn weigh_states(&self, node: &Node, assignment: &[usize], weights: &mut [f64]) {
        for read in &self.reads[node.incoming.clone()] {
            let offset = self.offset(read, assignment);
            for (state, weight) in weights.iter_mut().enumerate() {
                *weight += self.values[offset + state * read.stride];
            }
        }
        let estimate = match node.outgoing.is_empty() {
            true => weights.iter().copied().fold(IMPOSSIBLE, larger),
            false => self.estimate(node, assignment),
        };
        // Only a guess gets to where the estimate is impossible, and there it would give NaN.
        weights.iter_mut().for_each(|weight| *weight = larger(*weight - estimate, IMPOSSIBLE));
    }

    /// Assigns the maximised variables from the top down. Those for which `choose` has no answer
    /// take their heaviest state. A key means nothing where the subtree has no splits.
    pub(super) fn decode(
        &self,
        mut choose: impl FnMut(usize, Key, &[usize]) -> Limited<Option<usize>>,
    ) -> Limited<Vec<usize>> {
        let mut assignment = vec![0; self.nodes.len()];
        let mut keys = vec![0; self.nodes.len()];
        let mut weights = Vec::new();
        for &variable in self.order.variables.iter().rev() {
            let node = &self.nodes[variable];
            if !node.maximised {
                continue;
            }
            keys[variable] = self.key(node, keys[self.order.tree.parents[variable]], &assignment);
            assignment[variable] =
                choose(variable, keys[variable], &assignment)?.unwrap_or_else(|| {
                    weights.clear();
                    weights.resize(node.states, 0.0);
                    self.weigh(node, &assignment, &mut weights);
                    best_state(&weights)
                });
        }
        assignment.pop();
        Ok(assignment)
    }
}
