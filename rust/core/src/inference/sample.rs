//! Exact samples given evidence: the core backwards through its buckets, then parents to children.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::Workers;
use super::ancestry::Ancestry;
use super::component::{View, score_states};
use super::exact::Elimination;
use crate::bound::Stored;
use crate::limits::{Budget, Halt, Limited};
use crate::table::math::exp;
use crate::table::{IMPOSSIBLE, Table, best_state, offset};
use crate::{Error, Evidence, Model, Problem, Result};

/// Each run of this many rows has a generator of its own, so threads do not change the draws.
const ROWS_A_JOB: usize = 512;

/// `count` independent draws of every variable given `evidence`, row after row.
pub fn sample(
    model: &Model,
    evidence: &Evidence,
    count: usize,
    seed: u64,
    workers: &Workers,
) -> Result<Limited<Vec<u32>>> {
    evidence.check(model)?;
    let mut start = vec![0; model.cardinalities().len()];
    evidence.observed.iter().for_each(|&(variable, state)| start[variable] = state);
    let drawn = draw(&Problem::new(model, &[], evidence), &start, count, seed, workers);
    drawn.transpose().ok_or(Error::ImpossibleEvidence)
}

/// The draws, unless the problem is impossible. Variables with one state keep theirs in `start`.
fn draw(
    problem: &Problem,
    start: &[usize],
    count: usize,
    seed: u64,
    workers: &Workers,
) -> Limited<Option<Vec<u32>>> {
    let budget = &mut workers.budget();
    let ancestry = Ancestry::new(problem, budget)?;
    let mut core = Elimination::new(ancestry.prune(problem, &[]), budget)?;
    core.improve(budget)?;
    let (buckets, total) = core.run(budget)?;
    if total == IMPOSSIBLE {
        return Ok(None);
    }
    let mut conditionals = Vec::with_capacity(ancestry.peeled.len());
    for &(variable, table) in ancestry.peeled.iter().rev() {
        let mut table = problem.tables[table].clone();
        table.values.chunks_mut(problem.states[variable]).for_each(accumulate);
        budget.spend(10 * table.values.len())?;
        conditionals.push((variable, table));
    }

    let (width, work_a_row) = (start.len(), 5 * problem.states.iter().sum::<usize>());
    let size = count.checked_mul(width).ok_or(Halt::MemoryLimit)?;
    let _charged = budget.memory.reserve(size.saturating_mul(size_of::<u32>()))?;
    let mut drawn = vec![0; size];
    let work = |(job, rows): (usize, &mut [u32]), weights: &mut Vec<f64>, budget: &mut Budget| {
        let mixed = Xoshiro256PlusPlus::seed_from_u64(seed).random::<u64>() ^ job as u64;
        let mut random = Xoshiro256PlusPlus::seed_from_u64(mixed);
        let (mut assignment, mut in_core) = (start.to_vec(), vec![0; core.piece.variables.len()]);
        for row in rows.chunks_mut(width) {
            for &variable in core.order.variables.iter().rev() {
                let views = buckets.incoming(variable).map(|Stored { scope, range }| View {
                    scope,
                    values: &buckets.values()[range.clone()],
                });
                score_states(variable, views, &in_core, &core.piece.problem.states, weights);
                accumulate(weights);
                in_core[variable] = choose(weights, random.random());
                assignment[core.piece.variables[variable]] =
                    core.original_state(variable, in_core[variable]);
            }
            for (variable, Table { scope, values }) in &conditionals {
                assignment[*variable] = 0;
                let row = &values[offset(scope, &assignment, &problem.states)..];
                assignment[*variable] = choose(&row[..problem.states[*variable]], random.random());
            }
            budget.spend(work_a_row)?;
            row.iter_mut().zip(&assignment).for_each(|(cell, &state)| *cell = state as u32);
        }
        Ok(())
    };
    let jobs = drawn.chunks_mut(ROWS_A_JOB * width.max(1)).enumerate();
    workers.run(workers.threads(jobs.len()), jobs, Vec::new, work)?;
    Ok(Some(drawn))
}

/// Turns logarithms of odds into running sums of the odds.
fn accumulate(scores: &mut [f64]) {
    let (peak, mut total) = (scores[best_state(scores)], 0.0);
    for score in scores {
        total += exp(*score - peak);
        *score = total;
    }
}

/// The state at `quantile`, which is below 1, of a distribution given by its running sums.
fn choose(sums: &[f64], quantile: f64) -> usize {
    let threshold = quantile * sums[sums.len() - 1];
    sums.partition_point(|&sum| sum <= threshold)
}
