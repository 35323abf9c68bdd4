//! Running a search in slices, for as long as it is likely to finish before a stronger bound would.

use super::Algorithm;
use super::part::Standing;
use super::round::tune;
use super::run::Run;
use crate::limits::Limited;
use crate::search::{BestFirst, Cache, Recursive, Search, Space, Walker};
use crate::summation::Sums;

const FIRST_SLICE: u64 = 2_000_000;
const LONGEST_SLICE: u64 = 200_000_000;

/// AND/OR search by the chosen algorithm.
pub(super) fn and_or(
    space: &Space,
    sums: Sums,
    effort: u64,
    standing: &mut Standing,
    run: &mut Run,
) -> Limited<()> {
    let walker = Walker::new(space, sums, Cache::new(run.options.cache_limit, &run.budget)?);
    let mut search: Box<dyn Search> = match run.options.algorithm {
        Algorithm::Aobb => Box::new(Recursive::aobb(walker)),
        Algorithm::Aobf => Box::new(BestFirst::new(walker, &run.budget)?),
        _ => Box::new(Recursive::rbfaoo(walker, tune("over", run.options.overestimation))),
    };
    explore(&mut *search, effort, standing, run)
}

/// Searches for `effort`, or a few times that if the bounds are closing fast enough. It pauses ever
/// more rarely to try the best guess and to report.
pub(super) fn explore(
    search: &mut dyn Search,
    effort: u64,
    standing: &mut Standing,
    run: &mut Run,
) -> Limited<()> {
    let started = run.budget.work();
    let most = effort as f64 * tune("extend", 6.0);
    let mut slice = FIRST_SLICE.min(effort / 4 + 1);
    // The upper bound falls about evenly with the logarithm of the work.
    let mut history = vec![(0.0, search.upper_bound())];
    let mut slices = || {
        while !standing.is_solved() {
            let until = run.budget.work() + slice;
            standing.raise_floor(run);
            let floor = standing.lower().max(standing.floor);
            let finished = search.advance(floor, until, &mut run.budget);
            let upper = search.upper_bound();
            standing.tighten(upper.max(standing.lower()));
            let finished = finished?;
            if !standing.is_solved() {
                standing.offer(search.solution(&mut run.budget)?);
            }
            if finished {
                standing.tighten(standing.lower());
            }
            run.report(standing.bounds())?;
            let spent = run.budget.work() - started;
            slice = LONGEST_SLICE.min(spent).min(effort.max(spent / 2)).max(1);
            let now = spent as f64;
            let &(then, earlier) =
                history.iter().rfind(|(then, _)| *then <= now / 3.0).unwrap_or(&history[0]);
            history.push((now, upper));
            let needed = now
                * (now / then.max(now / 16.0))
                    .powf((upper - standing.lower().max(floor)) / (earlier - upper).max(0.0));
            if spent >= effort && (now >= most || needed > most * tune("hope", 2.0)) {
                break;
            }
        }
        Ok(())
    };
    let ended = slices();
    run.counts += search.counts();
    ended
}
