//! Choosing summed variables to fix, so that the tables over the rest are small enough.

use rustc_hash::FxHashMap;

use crate::limits::{Budget, Limited};
use crate::table::Scope;

/// Removes variables from the `scopes` of an elimination's results until `fits` accepts their
/// total entries, or nothing is left of them. Returns the variables removed.
pub fn cut(
    scopes: &mut [Scope],
    states: &[usize],
    fits: impl Fn(f64) -> bool,
    budget: &mut Budget,
) -> Limited<Vec<usize>> {
    let size = |scope: &Scope| {
        scope.iter().map(|&variable| states[variable] as f64).product::<f64>().min(1e300)
    };
    let mut sizes: Vec<f64> = scopes.iter().map(size).collect();
    let mut cutset = Vec::new();
    while !fits(sizes.iter().sum()) {
        let largest = sizes.iter().copied().fold(1.0, f64::max);
        let mut burdens = FxHashMap::<usize, f64>::default();
        for (scope, &size) in scopes.iter().zip(&sizes).filter(|(_, size)| **size > largest / 1e4) {
            scope.iter().for_each(|&variable| *burdens.entry(variable).or_default() += size);
            budget.spend(10 * scope.len())?;
        }
        let Some((heaviest, _)) = burdens.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)) else {
            break;
        };
        for (scope, entries) in scopes.iter_mut().zip(&mut sizes) {
            budget.spend(5 + scope.len() / 2)?;
            if scope.contains(&heaviest) {
                scope.retain(|variable| *variable != heaviest);
                *entries = size(scope);
            }
        }
        cutset.push(heaviest);
    }
    Ok(cutset)
}
