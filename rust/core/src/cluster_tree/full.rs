//! A full update: bounds for all variables at once.

use super::Clusters;
use super::circuit::Builder;
use super::tour::tour;
use crate::Problem;
use crate::bound::{Capacity, MiniBuckets};
use crate::limits::{Budget, Limited};

/// For each state of each maximised variable that has several, a value that no assignment with
/// that state exceeds. `buckets` must have had a forward pass along the order of `clusters`.
pub fn state_bounds(
    problem: &Problem,
    clusters: &Clusters,
    buckets: &MiniBuckets,
    capacity: Capacity,
    budget: &mut Budget,
) -> Limited<Vec<Vec<f64>>> {
    let mut builder = Builder::new(problem, &clusters.order.positions, capacity);
    let mut beliefs = Vec::new();
    tour(problem, clusters, buckets, &mut builder, budget, |variable, all, builder, budget| {
        let belief = builder.project(all, &[variable], budget)?;
        beliefs.push((variable, builder.step_count(), belief.constant));
        builder.multiply(&belief.tables, &[variable], budget).map(drop)
    })?;
    let steps = 0..builder.step_count();
    let mut circuit = builder.finish(budget)?;
    circuit.run(steps, &[], budget)?;
    let mut bounds = vec![Vec::new(); problem.variable_count()];
    for (variable, step, constant) in beliefs {
        bounds[variable] = circuit.result(step).iter().map(|entry| entry + constant).collect();
    }
    Ok(bounds)
}
