//! How many passes a bound gets, and with which steps.

use super::part::Standing;
use super::round::tune;
use super::run::Run;
use super::{Heuristic, Technique};
use crate::bound::{MiniBuckets, Tuning};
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
    if is_exact || !options.is_automatic() && options.heuristic != Some(Heuristic::WmbJg) {
        buckets.forward(Tuning::MATCH, None, &mut run.budget)?;
    } else {
        let passes =
            if options.uses(Technique::Tightening) { tune("passes", 8.0) as usize } else { 0 };
        regrets = anneal(&mut buckets, passes, &mut run.budget)?;
    }
    standing.tighten(buckets.bound());
    run.report(standing.bounds())?;
    Ok(Bound { buckets, regrets })
}

pub(super) fn anneal(
    buckets: &mut MiniBuckets,
    passes: usize,
    budget: &mut Budget,
) -> Limited<Option<Vec<Vec<f64>>>> {
    let mut outside = buckets.outside(budget)?;
    let (hot, cold) = (tune("hot", 1.0), tune("cold", 0.2));
    let soft = tune("soft", 1.0) > 0.0;
    for pass in 0..passes {
        let temperature = hot * (cold / hot).powf(pass as f64 / (passes.max(2) - 1) as f64);
        let tuning = Tuning {
            temperature: if soft { temperature } else { 0.0 },
            shift_step: tune("step", 1.0),
            weight_step: if pass > 0 { tune("ws", 1.0) } else { 0.0 },
        };
        let bound = buckets.forward(tuning, (pass > 0).then_some(&outside), budget)?;
        if tune("log", 0.0) > 1.0 {
            eprintln!("      t={temperature:.3} {bound:.4}");
        }
        if bound == IMPOSSIBLE {
            return Ok(None);
        }
        if pass + 1 < passes {
            buckets.backward(&mut outside, temperature, budget)?;
        }
    }
    let last = if passes > 0 { Tuning::KEEP } else { Tuning::MATCH };
    if buckets.forward(last, None, budget)? == IMPOSSIBLE {
        return Ok(None);
    }
    buckets.regrets(&mut outside, budget).map(Some)
}
