//! Finding a good assignment: fix the variables that the bound is surest of, reduce, bound again.

use super::part::Standing;
use super::round::tune;
use super::run::Run;
use super::tighten::anneal;
use crate::bound::{Capacity, MiniBuckets, Partition, Tuning};
use crate::limits::Limited;
use crate::presolve::{self, Reducer};
use crate::structure::{Graph, Order};
use crate::summation::{Shape, Sums};
use crate::table::{IMPOSSIBLE, Scope};
use crate::{Problem, Solution};

pub(super) fn dive(
    whole: &Problem,
    regrets: &[Vec<f64>],
    entries: usize,
    standing: &mut Standing,
    run: &mut Run,
) -> Limited<()> {
    let rules = run.rules();
    let budget = &mut run.budget;
    let (mut problem, mut regrets) = (whole.clone(), regrets.to_vec());
    let mut way_back = Vec::new();
    let entries =
        ((entries as f64 * tune("dsize", 0.25)) as usize).max(tune("dmin", 32.0) as usize);
    let mut solution = loop {
        let count = problem.variable_count();
        let mut reducer = Reducer::new(problem, None);
        for (variable, kept) in surest(&regrets) {
            reducer.restrict(variable, &kept);
        }
        reducer.run(rules, budget)?;
        let (reduced, trail, _) = reducer.finish();
        let constant = reduced.constant;
        if constant == IMPOSSIBLE {
            return Ok(());
        }
        let piece = presolve::compact(reduced);
        problem = Problem { constant, ..piece.problem };
        way_back.push((count, piece.variables, trail));
        if !problem.maximised.contains(&true) {
            let shape = Shape::new(&problem, budget)?;
            break Sums::new(&problem, &shape)
                .solution(vec![0; problem.variable_count()], budget)?;
        }
        let order =
            Order::find(&Graph::new(&problem), &problem.states, &problem.maximised, 0, 0, budget)?;
        let is_cheap = order.tree.entries
            <= tune("dexact", 20.0) * (entries * whole.variable_count()) as f64
            && budget.memory.fits(8 * order.tree.entries as usize);
        let partition = Partition::new(
            &problem,
            &order,
            Capacity::Entries(if is_cheap { usize::MAX } else { entries }),
            budget,
        )?;
        let mut buckets = MiniBuckets::new(&problem, partition, budget)?;
        if is_cheap {
            let value = buckets.forward(Tuning::KEEP, None, budget)?;
            break Solution { assignment: buckets.greedy(), value, is_exact: true };
        }
        let found = anneal(&mut buckets, tune("dpasses", 4.0) as usize, budget)?;
        if tune("log", 0.0) > 1.0 {
            eprintln!(
                "    dive n={} w={} {:.4}",
                problem.variable_count(),
                order.tree.width,
                buckets.bound()
            );
        }
        match found {
            Some(found) if buckets.bound() > standing.to_beat() => regrets = found,
            _ => return Ok(()),
        }
    };
    for (count, variables, trail) in way_back.iter().rev() {
        let mut assignment = vec![0; *count];
        variables.iter().zip(&solution.assignment).for_each(|(&v, &state)| assignment[v] = state);
        trail.lift(&mut assignment);
        solution.assignment = assignment;
    }
    standing.offer(solution);
    Ok(())
}

/// Deletes the share of the states that have the largest regrets.
fn surest(regrets: &[Vec<f64>]) -> Vec<(usize, Scope)> {
    let mut doubtful = Vec::new();
    for (variable, regrets) in regrets.iter().enumerate() {
        let best = (0..regrets.len()).min_by(|&a, &b| regrets[a].total_cmp(&regrets[b]));
        doubtful.extend(
            (0..regrets.len()).filter(|&state| Some(state) != best).map(|state| (variable, state)),
        );
    }
    doubtful.sort_by(|a, b| regrets[b.0][b.1].total_cmp(&regrets[a.0][a.1]));
    doubtful.truncate((doubtful.len() as f64 * tune("fix", 0.35)).ceil() as usize);
    doubtful.sort_unstable();
    let kept = |deleted: &[(usize, usize)]| {
        let variable = deleted[0].0;
        let states = 0..regrets[variable].len();
        (
            variable,
            states.filter(|&state| deleted.binary_search(&(variable, state)).is_err()).collect(),
        )
    };
    doubtful.chunk_by(|a, b| a.0 == b.0).map(kept).collect()
}
