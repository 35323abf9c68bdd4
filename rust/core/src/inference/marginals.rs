//! All posterior marginals, from one pass up and one pass down the buckets.
//!
//! The ancestors of a few unobserved leaves are often far narrower than those of all of them. The
//! leaves of a wide network are therefore split into groups wherever that is cheaper in total.

use std::sync::OnceLock;

use super::Workers;
use super::ancestry::Ancestry;
use super::exact::Elimination;
use crate::limits::{Budget, Limited};
use crate::table::IMPOSSIBLE;
use crate::{Error, Evidence, Model, Problem, Result};

/// What a variable costs to plan and to pass through, in entries of products.
const VARIABLE_COST: f64 = 500.0;
/// A group is split only if its products cost this many times as much as its variables.
const SPLIT_RATIO: f64 = 8.0;

/// The posterior distributions of some variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Marginals {
    /// One for each variable that was asked for.
    pub probabilities: Vec<Vec<f64>>,
    /// The logarithm of the sum over everything unobserved.
    pub log_evidence: f64,
}

/// The distribution of each of `variables` given `evidence`.
pub fn marginals(
    model: &Model,
    variables: &[usize],
    evidence: &Evidence,
    workers: &Workers,
) -> Result<Limited<Marginals>> {
    model.check_variables(variables, "variables")?;
    evidence.check(model)?;
    let mut found = match posteriors(Problem::new(model, &[], evidence), variables, workers) {
        Ok(found) if found.log_evidence == IMPOSSIBLE => return Err(Error::ImpossibleEvidence),
        Ok(found) => found,
        halted => return Ok(halted),
    };
    let mut known = vec![0; model.cardinalities().len()];
    evidence.observed.iter().for_each(|&(variable, state)| known[variable] = state);
    for (posterior, &variable) in found.probabilities.iter_mut().zip(variables) {
        if posterior.is_empty() {
            posterior.resize(model.cardinalities()[variable], 0.0);
            posterior[known[variable]] = 1.0;
        }
    }
    Ok(Ok(found))
}

/// Leaves the distribution of a variable with one state empty.
fn posteriors(problem: Problem, variables: &[usize], workers: &Workers) -> Limited<Marginals> {
    let budget = &mut workers.budget();
    let ancestry = Ancestry::new(&problem, budget)?;
    let mut groups = Vec::new();
    split(&problem, &ancestry, &leaves(&problem, &ancestry, variables), &mut groups, budget)?;
    groups.sort_by(|first, second| second.entries().total_cmp(&first.entries()));

    // Each variable is left to the cheapest group that has it, whichever thread ends first.
    let mut owners = vec![usize::MAX; problem.variable_count()];
    let mut is_asked = vec![false; owners.len()];
    variables.iter().for_each(|&variable| is_asked[variable] = true);
    for (number, group) in groups.iter().enumerate() {
        group.piece.variables.iter().for_each(|&variable| owners[variable] = number);
    }
    let found: Vec<_> = owners.iter().map(|_| OnceLock::new()).collect();
    let totals: Vec<_> = groups.iter().map(|_| OnceLock::new()).collect();
    let mut threads = workers.threads(groups.len());
    if !budget.memory.fits((groups[0].entries() * 8.0 * threads as f64) as usize) {
        threads = 1;
    }
    let work = |(number, group): (usize, &mut Elimination), (): &mut (), budget: &mut Budget| {
        group.improve(budget)?;
        let (buckets, total) = group.run(budget)?;
        if *totals[number].get_or_init(|| total) > IMPOSSIBLE {
            let members = &group.piece.variables;
            let wanted: Vec<_> =
                members.iter().map(|&v| is_asked[v] && owners[v] == number).collect();
            let posteriors = buckets.posteriors(&wanted, budget)?;
            for (place, &variable) in members.iter().enumerate().filter(|&(at, _)| wanted[at]) {
                let mut posterior = vec![0.0; problem.states[variable]];
                for (state, &probability) in posteriors[place].iter().enumerate() {
                    posterior[group.original_state(place, state)] = probability;
                }
                found[variable].get_or_init(|| posterior);
            }
        }
        Ok(())
    };
    workers.run(threads, groups.iter_mut().enumerate(), || (), work)?;
    Ok(Marginals {
        probabilities: variables
            .iter()
            .map(|&v| found[v].get().cloned().unwrap_or_default())
            .collect(),
        log_evidence: totals[0].get().copied().unwrap_or(IMPOSSIBLE),
    })
}

/// Those of `variables` that were peeled and are not ancestors of the others.
fn leaves(problem: &Problem, ancestry: &Ancestry, variables: &[usize]) -> Vec<usize> {
    let mut asked = vec![false; problem.variable_count()];
    let mut covered = asked.clone();
    variables.iter().for_each(|&variable| asked[variable] = true);
    let mut leaves = Vec::new();
    for &(variable, table) in &ancestry.peeled {
        leaves.extend((asked[variable] && !covered[variable]).then_some(variable));
        if asked[variable] || covered[variable] {
            problem.tables[table].scope.iter().for_each(|&parent| covered[parent] = true);
        }
    }
    leaves
}

/// Appends the cheapest groups found for `leaves`, and returns their cost.
fn split(
    problem: &Problem,
    ancestry: &Ancestry,
    leaves: &[usize],
    groups: &mut Vec<Elimination>,
    budget: &mut Budget,
) -> Limited<f64> {
    let whole = Elimination::new(ancestry.prune(problem, leaves), budget)?;
    let overhead = VARIABLE_COST * whole.piece.variables.len() as f64;
    let cost = overhead + whole.entries();
    if leaves.len() > 1 && whole.entries() > SPLIT_RATIO * overhead {
        let (before, (left, right)) = (groups.len(), leaves.split_at(leaves.len() / 2));
        let mut halves = split(problem, ancestry, left, groups, budget)?;
        // If one half costs nearly as much as the whole, the width lies in what they share.
        if halves < 0.9 * cost {
            halves += split(problem, ancestry, right, groups, budget)?;
            if halves < cost {
                return Ok(halves);
            }
        }
        groups.truncate(before);
    }
    groups.push(whole);
    Ok(cost)
}
