//! A depth-first tour of the clusters of the maximised variables, which sends the messages.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::Clusters;
use super::circuit::{Builder, Message};
use crate::Problem;
use crate::bound::MiniBuckets;
use crate::limits::{Budget, Limited};
use crate::structure::Order;

/// A cluster between the root and the one that the tour is at.
struct Visit {
    variable: usize,
    /// What the rest of the tree sends to it.
    outer: Message,
    /// Its own tables, and the messages of the children that are not waiting.
    inner: Message,
    /// Children still to visit, last first, each with the messages of those after it.
    waiting: Vec<(usize, Message)>,
}

/// Whether search has to assign `variable`.
pub(crate) fn is_choice(problem: &Problem, variable: usize) -> bool {
    problem.maximised[variable] && problem.states[variable] > 1
}

/// The number of variables to assign in each subtree. Tours take the subtrees with fewest first,
/// so that the largest needs no message back.
pub(super) fn choices_below(problem: &Problem, order: &Order) -> Vec<usize> {
    let mut below = vec![0; order.tree.root() + 1];
    for &variable in &order.variables {
        below[variable] += usize::from(is_choice(problem, variable));
        below[order.tree.parents[variable]] += below[variable];
    }
    below
}

/// Calls `arrive` with each maximised variable and all that reaches its cluster.
///
/// If `arrive` assigns the variables, a subtree's message is sent anew when the tour leaves it, and
/// no other message can have changed (Yuan and Hansen, 2009).
pub(super) fn tour<'a>(
    problem: &'a Problem,
    clusters: &Clusters,
    buckets: &'a MiniBuckets,
    builder: &mut Builder<'a, '_>,
    budget: &mut Budget,
    mut arrive: impl FnMut(usize, Message, &mut Builder<'a, '_>, &mut Budget) -> Limited<()>,
) -> Limited<()> {
    let (order, tree) = (clusters.order, &clusters.order.tree);
    let mut own = vec![Message::default(); tree.root() + 1];
    own[tree.root()].constant = problem.constant;
    for table in &problem.tables {
        let home = table.scope.iter().min_by_key(|&&variable| order.positions[variable]);
        own[*home.expect("no scope is empty")]
            .tables
            .push(builder.given(&table.scope, &table.values));
    }
    let mut upward = vec![Message::default(); tree.root()];
    let mut memory = Vec::new();
    for &variable in &order.variables {
        let children = tree.children[variable].iter();
        let mut message =
            children.fold(Message::default(), |all, &child| all.times(&upward[child]));
        budget.spend(50 + 10 * message.tables.len())?;
        message.tables.retain(|table| !builder.mentions(*table, variable));
        for sent in buckets.outgoing(variable) {
            let values = &buckets.values()[sent.range.clone()];
            match sent.scope.is_empty() {
                true => message.constant += values[0],
                false => message.tables.push(builder.given(&sent.scope, values)),
            }
        }
        if message.tables.spilled() {
            memory.push(budget.memory.reserve(message.tables.capacity() * size_of::<usize>())?);
        }
        upward[variable] = message;
    }

    let choices_below = choices_below(problem, order);
    let mut choices_left = choices_below[tree.root()];
    let mut is_assigning = false;
    let mut path: Vec<Visit> = Vec::new();
    let mut entered = Some((tree.root(), Message::default()));
    while choices_left > 0 {
        if let Some((variable, outer)) = entered.take() {
            let mut children: SmallVec<[usize; 2]> = tree.children[variable].clone();
            children.sort_by_key(|&child| Reverse(choices_below[child]));
            let mut inner = std::mem::take(&mut own[variable]);
            let (mut waiting, mut later) = (Vec::new(), Message::default());
            for child in children {
                if choices_below[child] == 0 {
                    inner = inner.times(&upward[child]);
                } else {
                    later = builder.tidy(later, budget)?;
                    waiting.push((child, later.clone()));
                    later = later.times(&upward[child]);
                }
            }
            if variable < tree.root() && is_choice(problem, variable) {
                arrive(variable, later.times(&inner).times(&outer), builder, budget)?;
                is_assigning = builder.assigned[variable];
                choices_left -= 1;
            }
            path.push(Visit { variable, outer, inner, waiting });
        } else if let Some(visit) = path.last_mut()
            && let Some((child, later)) = visit.waiting.pop()
        {
            visit.inner = builder.tidy(std::mem::take(&mut visit.inner), budget)?;
            let others = later.times(&visit.inner).times(&visit.outer);
            entered = Some((child, builder.project(others, clusters.separator(child), budget)?));
        } else {
            let Visit { variable, inner, .. } = path.pop().expect("a choice is left");
            let message = match builder.assigned[variable] {
                true => inner,
                false if is_assigning => builder.eliminate(inner, variable, budget)?,
                false => std::mem::take(&mut upward[variable]),
            };
            let parent = path.last_mut().expect("a choice is left");
            parent.inner = message.times(&parent.inner);
        }
    }
    Ok(())
}
