//! The pseudo tree of an elimination order, and the context of each variable.
//!
//! A variable's context holds the ancestors that its subtree shares tables with: fixing them
//! cuts the subtree off. Its parent is the first of them to be eliminated. If the query is
//! eliminated last, it forms the top of the tree, as AND/OR search for marginal MAP needs.

use smallvec::SmallVec;

use super::Graph;
use crate::limits::{Budget, Limited};
use crate::table::Scope;

/// The context of a variable, in the shorter of two forms. Listing every context in full would
/// take quadratic memory.
#[derive(Clone, Debug, PartialEq)]
pub enum Context {
    /// Just these variables.
    Only(Scope),
    /// The parent and its context, without these variables.
    Without(Scope),
}

/// A tree in which neighbours in the graph are ancestor and descendant.
///
/// An extra node, [`PseudoTree::root`], is the parent of the top variable of each component.
#[derive(Clone, Debug)]
pub struct PseudoTree {
    /// The parent of each variable.
    pub parents: Vec<usize>,
    /// The children of each variable, and of the root.
    pub children: Vec<SmallVec<[usize; 2]>>,
    /// The context of each variable.
    pub contexts: Vec<Context>,
    /// The size of the largest context: the induced width of the order.
    pub width: usize,
    /// The entries of all products that exact elimination would form.
    pub entries: f64,
}

impl PseudoTree {
    pub(super) fn new(
        order: &[usize],
        positions: &[usize],
        graph: &Graph,
        states: &[usize],
        budget: &mut Budget,
    ) -> Limited<Self> {
        let root = order.len();
        let mut tree = Self {
            parents: vec![root; root],
            children: vec![SmallVec::new(); root + 1],
            contexts: vec![Context::Only(Scope::new()); root],
            width: 0,
            entries: 0.0,
        };
        // Full contexts are kept only until the parent's is known.
        let mut full: Vec<Scope> = vec![Scope::new(); root];
        let mut marked_by = vec![root; root];
        let mut context = Vec::new();
        for (place, &variable) in order.iter().enumerate() {
            context.clear();
            let inherited = tree.children[variable].iter().map(|&child| &full[child][..]);
            for list in inherited.chain([graph.neighbours(variable)]) {
                for &other in list {
                    if positions[other] > place && marked_by[other] != variable {
                        marked_by[other] = variable;
                        context.push(other);
                    }
                }
            }
            for &child in &tree.children[variable] {
                let own = std::mem::take(&mut full[child]);
                tree.contexts[child] = if 2 * own.len() <= context.len() {
                    Context::Only(own)
                } else {
                    own.iter().for_each(|&other| marked_by[other] = child);
                    let dropped = context.iter().copied().filter(|&v| marked_by[v] != child);
                    Context::Without(dropped.collect())
                };
            }
            let parent = context.iter().copied().min_by_key(|&other| positions[other]);
            tree.parents[variable] = parent.unwrap_or(root);
            tree.children[parent.unwrap_or(root)].push(variable);
            tree.width = tree.width.max(context.len());
            let joint = context.iter().chain([&variable]).map(|&other| states[other] as f64);
            tree.entries += joint.product::<f64>();
            full[variable] = context[..].into();
            budget.spend(50 + 8 * context.len())?;
        }
        Ok(tree)
    }

    /// The extra node above all variables.
    pub fn root(&self) -> usize {
        self.parents.len()
    }
}
