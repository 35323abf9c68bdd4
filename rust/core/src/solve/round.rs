//! One round of work on a part: order, bound, look for solutions, search, delete states.
//!
//! Each round has larger tables than the last, unless the problem has just become smaller, and
//! gives search about as much time as the bound took. Easy problems thus end in an early round.

use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::part::{Part, Standing};
use super::run::Run;
use super::tighten::{Bound, tighten};
use super::{Technique, dive, explore, unconstrained};
use crate::bound::{Capacity, MiniBuckets, Partition};
use crate::limits::Limited;
use crate::search::Space;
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
    /// How many dives this part is inside.
    depth: usize,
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
            depth: 0,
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
        let Self { entries, last_work, rounds, depth, .. } = *self;
        Self { problem, ranks, hint, entries, order: None, shape: None, last_work, rounds, depth }
    }

    /// Improves `standing`, and returns the states to keep if it is worth reducing the part.
    pub fn round(
        &mut self,
        standing: &mut Standing,
        run: &mut Run,
    ) -> Limited<Option<Restriction>> {
        if run.options.is_or_search() {
            unconstrained::solve(&self.problem, self.ranks.as_deref(), standing, run)?;
            return Ok(None);
        }
        let started = run.budget.work();
        self.rounds += 1;
        if let Some(hint) = self.hint.take() {
            let shape = self.shape.insert(run.timed(
                |stats| &mut stats.order_seconds,
                |run| Shape::new(&self.problem, &mut run.budget),
            )?);
            standing.offer(Sums::new(&self.problem, shape).solution(hint, &mut run.budget)?);
        }
        let order = run.timed(|stats| &mut stats.order_seconds, |run| self.order(run))?;
        let t0 = run.budget.stop.seconds();
        let (partition, is_last) =
            run.timed(|stats| &mut stats.heuristic_seconds, |run| self.partition(&order, run))?;
        if self.depth == 0 {
            (run.stats.width, run.stats.ibound) = (order.tree.width, partition.ibound);
        }
        let is_exact = partition.is_exact();
        let pe = partition.product_entries;
        let Bound { buckets, regrets } = run.timed(
            |stats| &mut stats.heuristic_seconds,
            |run| {
                tighten(
                    MiniBuckets::new(&self.problem, partition, &mut run.budget)?,
                    is_exact,
                    standing,
                    run,
                )
            },
        )?;
        if is_exact {
            standing.offer(Solution {
                assignment: buckets.greedy(),
                value: buckets.bound(),
                is_exact: true,
            });
        }
        let logs = tune("log", 0.0) > self.depth as f64 && self.problem.variable_count() > 20;
        let pad = "        ".repeat(self.depth);
        let log = |what: &str, standing: &Standing, run: &Run| {
            if logs {
                eprintln!(
                    "{pad}  {:9.2}ms {what:8} {:.4} {:.4} work {:.2}ms",
                    run.budget.stop.seconds() * 1e3,
                    standing.lower(),
                    standing.upper,
                    (run.budget.work() - started) as f64 / 1e6
                );
            }
        };
        if logs {
            let problem = &self.problem;
            eprintln!(
                "{pad}{:.2}ms n={} max={} states={} w={} entries={} pe={pe} exact={is_exact} bound={:.4}",
                t0 * 1e3,
                problem.variable_count(),
                problem.maximised.iter().filter(|m| **m).count(),
                problem.states.iter().sum::<usize>(),
                order.tree.width,
                self.entries,
                buckets.bound() + run.elsewhere.upper - tune("opt", 0.0)
            );
        }
        log("bound", standing, run);
        if tune("once", 0.0) > 0.0 && self.problem.variable_count() > 40 {
            std::process::exit(0);
        }
        if standing.is_solved() {
            return Ok(None);
        }
        let effort = run.budget.work() - started;
        let shape = match self.shape.take() {
            Some(shape) => shape,
            None => run.timed(
                |stats| &mut stats.order_seconds,
                |run| Shape::new(&self.problem, &mut run.budget),
            )?,
        };
        run.stats.sum_width = run.stats.sum_width.max(shape.width);
        let mut sums = Sums::new(&self.problem, &shape);
        standing.offer(sums.solution(buckets.greedy(), &mut run.budget)?);
        run.report(standing.bounds())?;
        log("greedy", standing, run);
        let deletion = |standing: &Standing, run: &Run| {
            let regrets = regrets.as_ref().filter(|_| run.options.uses(Technique::Deletion))?;
            Some(delete(regrets, buckets.bound(), standing))
                .filter(|(_, share)| *share >= tune("worth", 0.03))
        };
        let is_over = |standing: &Standing, run: &Run| {
            standing.is_solved()
                || deletion(standing, run).is_some_and(|(_, share)| share >= tune("much", 0.3))
        };
        if let Some(regrets) = regrets.as_ref().filter(|_| run.options.uses(Technique::Dives)) {
            let end = run.budget.work()
                + if self.depth == 0 { (effort as f64 * tune("dive", 0.5)) as u64 } else { 0 };
            let mut random = SmallRng::seed_from_u64(run.options.seed ^ started);
            let mut share = tune("fix", 0.5);
            for attempt in 0.. {
                if is_over(standing, run) || attempt > 0 && run.budget.work() >= end {
                    break;
                }
                let best = standing.best.as_ref().map(|best| &best.assignment[..]);
                let restriction = match best {
                    Some(best) if attempt % 2 == 1 => {
                        dive::farthest(&self.problem, best, share, &mut random)
                    }
                    _ => dive::least_promising(
                        regrets,
                        best,
                        share,
                        attempt.min(1).into(),
                        &mut random,
                    ),
                };
                if share_deleted(&restriction, &self.problem) < 0.1 {
                    break;
                }
                let entries = ((self.entries as f64
                    * if self.depth == 0 { tune("dsize", 0.125) } else { 1.0 })
                    as usize)
                    .max(tune("dmin", 32.0) as usize);
                let open = Self {
                    entries,
                    depth: self.depth + 1,
                    ..Self::new(self.problem.clone(), None)
                };
                let solved = Part::dive(
                    open,
                    restriction,
                    (effort as f64 * tune("deffort", 0.1)) as u64,
                    standing,
                    run,
                )?;
                share = share.powf(if solved { 1.5 } else { 0.7 }).max(0.25);
                log("dive", standing, run);
            }
        }
        if !is_over(standing, run) {
            let effort = if is_last {
                u64::MAX
            } else {
                (effort as f64
                    * if self.depth == 0 { tune("search", 0.5) } else { tune("dsearch", 0.25) })
                    as u64
            };
            let space = Space::new(&self.problem, &order, &buckets, &shape);
            run.timed(
                |stats| &mut stats.search_seconds,
                |run| explore::and_or(&space, sums, effort, standing, run),
            )?;
            log("search", standing, run);
        } else {
            drop(sums);
        }
        if !is_over(standing, run) {
            self.entries = self.entries.saturating_mul(tune("grow", 8.0) as usize);
        }
        (self.order, self.shape, self.last_work) =
            (Some(order), Some(shape), run.budget.work() - started);
        Ok(deletion(standing, run).map(|(restriction, _)| restriction))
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
            (self.last_work as f64 * tune("order", 0.15)) as u64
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
        let mut entries = self.entries;
        let exact = |than: f64, run: &Run| {
            order.tree.entries <= than && fits(8.0 * order.tree.entries, run)
        };
        let least = tune("small", 1000.0) * self.problem.variable_count() as f64;
        if exact(least.max(tune("again", 3.0) * self.last_work as f64), run) {
            return Ok((partition(Capacity::Entries(usize::MAX), run)?, true));
        }
        loop {
            let partition = match partition(Capacity::Entries(entries), run)? {
                split if exact(tune("exact", 50.0) * split.product_entries as f64, run) => {
                    return Ok((partition(Capacity::Entries(usize::MAX), run)?, true));
                }
                split => split,
            };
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

/// The share of the choices, as a logarithm, that `restriction` deletes.
fn share_deleted(restriction: &Restriction, problem: &Problem) -> f64 {
    let choices = |states: usize| (states as f64).ln();
    let maximised =
        problem.states.iter().zip(&problem.maximised).filter(|(_, maximised)| **maximised);
    let deleted = restriction
        .iter()
        .map(|(variable, kept)| choices(problem.states[*variable]) - choices(kept.len()));
    deleted.sum::<f64>() / maximised.map(|(&states, _)| choices(states)).sum::<f64>().max(1e-9)
}
