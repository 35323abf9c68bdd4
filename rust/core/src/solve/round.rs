//! One round of work on a part: order, bound, look for solutions, search, delete states.
//!
//! Each round has larger tables than the last, unless the problem has just become smaller, and
//! gives search about as much time as the bound took. Easy problems thus end in an early round.

use super::dive::dive;
use super::part::Standing;
use super::run::Run;
use super::tighten::{Bound, tighten};
use super::{Algorithm, Technique};
use crate::bound::{Capacity, MiniBuckets, Partition};
use crate::limits::Limited;
use crate::search::{BestFirst, Cache, Recursive, Search, Space, Walker};
use crate::structure::{Graph, Order};
use crate::summation::{Shape, Sums};
use crate::table::Scope;
use crate::{Problem, Solution};

pub fn tune(name: &str, default: f64) -> f64 {
    static VALUES: std::sync::OnceLock<Vec<(String, f64)>> = std::sync::OnceLock::new();
    let values = VALUES.get_or_init(|| {
        let text = std::env::var("T").unwrap_or_default();
        text.split(',')
            .filter_map(|p| p.split_once('='))
            .map(|(k, v)| (k.to_string(), v.parse().unwrap()))
            .collect()
    });
    values.iter().find(|p| p.0 == name).map_or(default, |p| p.1)
}

/// Variables, each with the states that it keeps.
pub(super) type Restriction = Vec<(usize, Scope)>;

/// A part that is not solved yet.
pub(super) struct Open {
    pub problem: Problem,
    /// The place of each variable in the caller's order, if there is one.
    ranks: Option<Vec<usize>>,
    /// A good assignment that has not been evaluated yet.
    hint: Option<Vec<usize>>,
    /// The most entries in a mini-bucket of the next round.
    entries: usize,
    order: Option<Order>,
    shape: Option<Shape>,
    /// The work of the last round.
    last_work: u64,
    rounds: u64,
}

impl Open {
    pub fn new(problem: Problem, order: Option<&[usize]>) -> Self {
        let ranks = order.map(|order| {
            let mut ranks = vec![0; problem.variable_count()];
            order.iter().enumerate().for_each(|(rank, &variable)| ranks[variable] = rank);
            ranks
        });
        let entries = tune("first", 64.0) as usize;
        Self {
            problem,
            ranks,
            hint: None,
            entries,
            order: None,
            shape: None,
            last_work: 0,
            rounds: 0,
        }
    }

    /// Goes on with a piece of this part, whose variables have these numbers here.
    pub fn continued(
        &self,
        problem: Problem,
        variables: &[usize],
        hint: Option<Vec<usize>>,
    ) -> Self {
        let ranks = self.ranks.as_ref().map(|ranks| variables.iter().map(|&v| ranks[v]).collect());
        let Self { entries, last_work, rounds, .. } = *self;
        Self { problem, ranks, hint, entries, order: None, shape: None, last_work, rounds }
    }

    /// Improves `standing`, and returns the states to keep if it is worth reducing the part.
    pub fn round(
        &mut self,
        standing: &mut Standing,
        run: &mut Run,
    ) -> Limited<Option<Restriction>> {
        let started = run.budget.work();
        self.rounds += 1;
        let order = run.timed(|stats| &mut stats.order_seconds, |run| self.order(run))?;
        run.stats.width = order.tree.width;
        let (partition, is_last) =
            run.timed(|stats| &mut stats.heuristic_seconds, |run| self.partition(&order, run))?;
        run.stats.ibound = partition.ibound;
        let is_exact = partition.is_exact();
        let pe = partition.product_entries;
        let t0 = run.budget.stop.seconds();
        let problem = &self.problem;
        let Bound { buckets, regrets } = run.timed(
            |stats| &mut stats.heuristic_seconds,
            |run| {
                let buckets = MiniBuckets::new(problem, partition, &mut run.budget)?;
                tighten(buckets, is_exact, standing, run)
            },
        )?;
        if is_exact {
            standing.offer(Solution {
                assignment: buckets.greedy(),
                value: buckets.bound(),
                is_exact: true,
            });
        }
        let log = |what: &str, standing: &Standing, run: &Run| {
            if tune("log", 0.0) > 0.0 && problem.variable_count() > 10 {
                eprintln!(
                    "  {:9.2}ms {what:8} {:.4} {:.4} work {:.2}ms",
                    run.budget.stop.seconds() * 1e3,
                    standing.lower(),
                    standing.upper,
                    (run.budget.work() - started) as f64 / 1e6
                );
            }
        };
        if tune("log", 0.0) > 0.0 && problem.variable_count() > 10 {
            eprintln!(
                "{:.2}ms n={} max={} states={} w={} entries={} pe={pe} exact={is_exact} bound={:.4}",
                t0 * 1e3,
                problem.variable_count(),
                problem.maximised.iter().filter(|m| **m).count(),
                problem.states.iter().sum::<usize>(),
                order.tree.width,
                self.entries,
                buckets.bound()
            );
        }
        log("bound", standing, run);
        if standing.is_solved() {
            return Ok(None);
        }
        let effort = run.budget.work() - started;
        let shape = match self.shape.take() {
            Some(shape) => shape,
            None => run.timed(
                |stats| &mut stats.order_seconds,
                |run| Shape::new(problem, &mut run.budget),
            )?,
        };
        run.stats.sum_width = shape.width;
        let mut sums = Sums::new(problem, &shape);
        for assignment in self.hint.take().into_iter().chain([buckets.greedy()]) {
            standing.offer(sums.solution(assignment, &mut run.budget)?);
        }
        run.report(standing.bounds())?;
        log("greedy", standing, run);
        if let Some(regrets) = &regrets
            && run.options.uses(Technique::Dives)
            && !standing.is_solved()
        {
            run.timed(
                |stats| &mut stats.search_seconds,
                |run| dive(problem, regrets, self.entries, standing, run),
            )?;
            run.report(standing.bounds())?;
            log("dive", standing, run);
        }
        let deletion = |standing: &Standing, run: &Run| {
            let regrets = regrets.as_ref().filter(|_| run.options.uses(Technique::Deletion))?;
            Some(delete(regrets, buckets.bound(), standing))
                .filter(|(_, share)| *share >= tune("worth", 0.03))
        };
        let mut restriction = deletion(standing, run);
        let is_much_smaller = |r: &Option<(Restriction, f64)>| {
            r.as_ref().is_some_and(|(_, share)| *share >= tune("much", 0.2))
        };
        if !standing.is_solved() && !is_much_smaller(&restriction) {
            let effort =
                if is_last { u64::MAX } else { (effort as f64 * tune("search", 1.0)) as u64 };
            let space = Space::new(problem, &order, &buckets, &shape);
            run.timed(
                |stats| &mut stats.search_seconds,
                |run| search(&space, sums, effort, standing, run),
            )?;
            log("search", standing, run);
            restriction = deletion(standing, run);
        } else {
            drop(sums);
        }
        if !is_much_smaller(&restriction) {
            self.entries = self.entries.saturating_mul(tune("grow", 8.0) as usize);
        }
        (self.order, self.shape, self.last_work) =
            (Some(order), Some(shape), run.budget.work() - started);
        Ok(restriction.map(|(restriction, _)| restriction))
    }

    /// The caller's order, or the best found with a part of the last round's work.
    fn order(&mut self, run: &mut Run) -> Limited<Order> {
        let Problem { states, maximised, .. } = &self.problem;
        let graph = Graph::new(&self.problem);
        if let Some(ranks) = &self.ranks {
            let mut variables: Vec<usize> = (0..states.len()).collect();
            variables.sort_by_key(|&variable| (maximised[variable], ranks[variable]));
            return Order::new(variables, &graph, states, &mut run.budget);
        }
        let effort = if run.options.ibound.is_some() {
            5_000_000
        } else {
            (self.last_work as f64 * tune("order", 0.3)) as u64
        };
        let seed = run.options.seed.wrapping_add(self.rounds);
        let order = Order::find(&graph, states, maximised, effort, seed, &mut run.budget)?;
        Ok(self.order.take().filter(|old| old.tree.entries < order.tree.entries).unwrap_or(order))
    }

    /// The mini-buckets of this round, and whether no later round could have larger ones.
    fn partition(&self, order: &Order, run: &mut Run) -> Limited<(Partition, bool)> {
        let partition = |capacity, run: &mut Run| {
            Partition::new(&self.problem, order, capacity, &mut run.budget)
        };
        if let Some(ibound) = run.options.ibound {
            return Ok((partition(Capacity::Variables(ibound), run)?, true));
        }
        let fits = |bytes: f64, run: &Run| run.budget.memory.fits(bytes as usize);
        let round_entries = (self.entries * self.problem.variable_count()) as f64;
        if order.tree.entries <= tune("exact", 20.0) * round_entries
            && fits(8.0 * order.tree.entries, run)
        {
            return Ok((partition(Capacity::Entries(usize::MAX), run)?, true));
        }
        let mut entries = self.entries;
        loop {
            let partition = partition(Capacity::Entries(entries), run)?;
            if entries == 1 || fits(2.5 * partition.bytes as f64, run) {
                return Ok((partition, entries < self.entries));
            }
            entries /= 2;
        }
    }
}

/// Keeps the best solution's states, and those that could be in a better one. Also returns the
/// share of the choices that this deletes.
fn delete(regrets: &[Vec<f64>], bound: f64, standing: &Standing) -> (Restriction, f64) {
    let (mut restriction, mut before, mut deleted) = (Restriction::new(), 0.0, 0.0);
    for (variable, regrets) in regrets.iter().enumerate().filter(|(_, regrets)| !regrets.is_empty())
    {
        let own = standing.best.as_ref().map(|best| best.assignment[variable]);
        let is_kept =
            |&state: &usize| bound - regrets[state] > standing.to_beat() || own == Some(state);
        let kept: Scope = (0..regrets.len()).filter(is_kept).collect();
        before += (regrets.len() as f64).ln();
        if kept.len() < regrets.len() {
            deleted += (regrets.len() as f64 / kept.len() as f64).ln();
            restriction.push((variable, kept));
        }
    }
    (restriction, deleted / before)
}

/// Searches for up to `effort`, pausing ever more rarely to try the best guess and report.
fn search(
    space: &Space,
    sums: Sums,
    effort: u64,
    standing: &mut Standing,
    run: &mut Run,
) -> Limited<()> {
    const FIRST_SLICE: u64 = 2_000_000;
    const LONGEST_SLICE: u64 = 200_000_000;
    let walker = Walker::new(space, sums, Cache::new(run.options.cache_limit, &run.budget)?);
    let mut search: Box<dyn Search> = match run.options.algorithm {
        Algorithm::Aobb => Box::new(Recursive::aobb(walker)),
        Algorithm::Aobf => Box::new(BestFirst::new(walker, &run.budget)?),
        Algorithm::Rbfaoo | Algorithm::Auto => {
            Box::new(Recursive::rbfaoo(walker, tune("over", run.options.overestimation)))
        }
    };
    let end = run.budget.work().saturating_add(effort);
    let mut slice = FIRST_SLICE;
    let mut slices = || {
        while run.budget.work() < end && !standing.is_solved() {
            let until = end.min(run.budget.work() + slice);
            let finished = search.advance(standing.lower(), until, &mut run.budget);
            standing.tighten(search.upper_bound().max(standing.lower()));
            let finished = finished?;
            if !standing.is_solved() {
                standing.offer(search.solution(&mut run.budget)?);
            }
            if finished {
                standing.tighten(standing.lower());
            }
            run.report(standing.bounds())?;
            slice = LONGEST_SLICE.min(2 * slice);
        }
        Ok(())
    };
    let ended = slices();
    run.counts += search.counts();
    ended
}
