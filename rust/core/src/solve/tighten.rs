//! How many passes a bound gets, and with which steps.

use super::part::Standing;
use super::round::tune;
use super::run::Run;
use super::{Heuristic, Technique, join_graph};
use crate::bound::{MiniBuckets, Outside, Pace, Tuning};
use crate::limits::{Budget, Limited};
use crate::table::IMPOSSIBLE;

pub(super) struct Bound {
    pub buckets: MiniBuckets,
    /// See [`MiniBuckets::regrets`].
    pub regrets: Option<Vec<Vec<f64>>>,
}

pub(super) fn tighten(
    mut buckets: MiniBuckets,
    is_exact: bool,
    standing: &mut Standing,
    run: &mut Run,
) -> Limited<Bound> {
    let options = run.options;
    let mut regrets = None;
    if options.heuristic == Some(Heuristic::WmbJg) && !is_exact {
        join_graph::iterate(&mut buckets, standing, run)?;
    } else if is_exact || !options.is_automatic() {
        buckets.forward(Tuning::MATCH, None, &mut run.budget)?;
    } else {
        let mut outside = buckets.outside(&mut run.budget)?;
        if options.uses(Technique::Tightening) {
            anneal(&mut buckets, &mut outside, standing, &mut run.budget)?;
        } else {
            buckets.forward(Tuning::MATCH, None, &mut run.budget)?;
        }
        if buckets.bound() > standing.to_beat() {
            regrets = Some(buckets.regrets(&mut outside, &mut run.budget)?);
        }
    }
    standing.tighten(buckets.bound());
    run.report(standing.bounds())?;
    Ok(Bound { buckets, regrets })
}

/// Passes with softened maxima, which are sharpened whenever a pass gains too little.
fn anneal(
    buckets: &mut MiniBuckets,
    outside: &mut Outside,
    standing: &Standing,
    budget: &mut Budget,
) -> Limited<()> {
    let mut pace = Pace::new(buckets, budget)?;
    let mut tuning =
        Tuning { temperature: tune("hot", 1.0), shift_step: 1.0, weight_step: tune("ws", 1.0) };
    let mut bound = buckets.forward(Tuning { weight_step: 0.0, ..tuning }, None, budget)?;
    let gap = standing.upper - standing.lower();
    let worthwhile = tune("gain", 0.1).max(if gap.is_finite() {
        gap * tune("rel", 0.02)
    } else {
        tune("gain0", 0.5)
    });
    let mut has_cooled = false;
    for _ in 0..tune("passes", 40.0) as usize {
        if bound <= standing.to_beat() || bound == IMPOSSIBLE {
            break;
        }
        buckets.backward(outside, tuning.temperature, budget)?;
        let before =
            std::mem::replace(&mut bound, buckets.descend(tuning, outside, &mut pace, budget)?);
        if tune("log", 0.0) > 1.0 {
            eprintln!("      t={:.3} {bound:.4}", tuning.temperature);
        }
        let is_slow = before - bound < worthwhile;
        if is_slow && (has_cooled || tuning.temperature < tune("cold", 0.2)) {
            break;
        }
        has_cooled = is_slow;
        tuning.temperature *= if is_slow { tune("cool", 0.6) } else { tune("drift", 0.95) };
        tuning.temperature = tuning.temperature.max(tune("cold", 0.2) * 0.9);
    }
    buckets.sharpen(budget)
}
