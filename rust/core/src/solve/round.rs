//! One round of work on a part: order, bound, look for solutions, search, delete states.
//!
//! Each round has larger tables than the last, unless the problem has just become much smaller.
//! Dives and search get shares of the work that the bound took, so easy problems end early.

use super::open::{JoinTree, Open, Plan};
use super::part::Standing;
use super::restriction::Restriction;
use super::run::Run;
use super::tighten::{Bound, tighten};
use super::unconstrained::{self, Size, Tree};
use super::{Algorithm, Technique, explore};
use crate::Solution;
use crate::bound::MiniBuckets;
use crate::limits::{Halt, Limited};
use crate::search::Space;
use crate::structure::{Graph, Order};
use crate::summation::{Shape, Sums};

/// A sum of more entries would take weeks.
const HOPELESS_ENTRIES: f64 = 1e15;

impl Open {
    /// Improves `standing`, and returns the states to keep if it is worth reducing the part.
    pub(super) fn round(
        &mut self,
        standing: &mut Standing,
        run: &mut Run,
    ) -> Limited<Option<Restriction>> {
        let _tables = run.budget.memory.reserve(self.problem.bytes())?;
        if run.options.is_or_search() {
            unconstrained::solve(&self.problem, self.ranks.as_deref(), standing, run)?;
            return Ok(None);
        }
        let least = run.options.strategy.threaded_entries;
        let is_long = self.last_work >= 50 * least as u64;
        let round = |run: &mut Run| {
            let started = run.budget.work();
            let plan = self.plan(run)?;
            // A search that no later round will replace may take any time.
            let may_be_long = plan.is_last && !plan.partition.is_exact();
            let is_large = may_be_long || plan.partition.product_entries >= least;
            run.threaded(is_large, |run| self.carry_out(plan, started, standing, run))
        };
        run.threaded(is_long, round)
    }

    fn carry_out(
        &mut self,
        plan: Plan,
        started: u64,
        standing: &mut Standing,
        run: &mut Run,
    ) -> Limited<Option<Restriction>> {
        let (Plan { order, partition, is_last }, strategy) = (plan, &run.options.strategy);
        let (is_exact, pe, t0) =
            (partition.is_exact(), partition.product_entries, run.budget.stop.seconds());
        if !is_exact && let Some(hint) = self.hint.take() {
            let shape = self.shape(run)?;
            if is_affordable(&shape, self.last_work, run) {
                self.evaluate(hint, &shape, standing, run)?;
            }
            self.shape = Some(shape);
        }
        let bound = run.timed(
            |stats| &mut stats.heuristic_seconds,
            |run| {
                tighten(
                    MiniBuckets::new(&self.problem, partition, &mut run.budget)?,
                    is_exact,
                    self.rounds,
                    standing,
                    run,
                )
            },
        )?;
        if is_exact {
            let (assignment, value) = (bound.buckets.greedy(), bound.buckets.bound());
            standing.offer(Solution { assignment, value, is_exact });
        }
        if self.logs() {
            let problem = &self.problem;
            eprintln!(
                "{:.2}ms n={} max={} states={} w={} entries={} pe={pe} exact={is_exact} bound={:.4}",
                t0 * 1e3,
                problem.variable_count(),
                problem.maximised.iter().filter(|m| **m).count(),
                problem.states.iter().sum::<usize>(),
                order.tree.width,
                self.entries,
                bound.buckets.bound() + run.elsewhere.upper
            );
        }
        self.log("bound", standing, run);
        if standing.is_solved() {
            return Ok(None);
        }

        let effort = run.budget.work() - started;
        let shape = self.shape(run)?;
        let mut may_sum = is_affordable(&shape, effort, run);
        if !may_sum {
            if run.options.is_automatic() {
                self.dive_into_sums(&shape, effort, standing, run)?;
            }
            self.log("wide", standing, run);
            if is_last && (self.is_dive || shape.entries > HOPELESS_ENTRIES) {
                return Err(Halt::MemoryLimit);
            }
            may_sum = is_last;
        }
        if may_sum {
            self.look_for_solutions(&bound, &shape, effort, standing, run)?;
            self.try_join_tree(&shape, effort, standing, run)?;
        }
        if may_sum && !self.is_over(&bound, standing, run) {
            let effort = match self.is_dive {
                false if is_last => u64::MAX,
                false => (effort as f64 * strategy.search_share) as u64,
                true => (effort as f64 * strategy.search_share / 2.0) as u64,
            };
            let space = Space::new(&self.problem, &order, &bound.buckets, &shape);
            let search = |run: &mut Run| {
                explore::and_or(&space, &self.problem, &shape, effort, standing, run)
            };
            run.timed(|stats| &mut stats.search_seconds, search)?;
            self.log("search", standing, run);
        }
        if !self.is_over(&bound, standing, run) {
            self.entries = self.entries.saturating_mul(strategy.growth);
        }
        (self.order, self.shape) = (Some(order), None);
        self.last_shape = Some(shape);
        self.last_work = run.budget.work() - started;
        Ok(deletion(&bound, standing, run)
            .filter(|kept| kept.share(&self.problem) >= strategy.least_deletion))
    }

    fn logs(&self) -> bool {
        std::env::var_os("LOG").is_some() && !self.is_dive && self.problem.variable_count() > 20
    }

    fn log(&self, what: &str, standing: &Standing, run: &Run) {
        if self.logs() {
            eprintln!(
                "  {:9.2}ms {what:8} {:.4} {:.4} work {:.2}ms",
                run.budget.stop.seconds() * 1e3,
                standing.lower(),
                standing.upper,
                run.budget.work() as f64 / 1e6
            );
        }
    }

    /// The sums' shape. One that is costly gets a new search for an order as the rounds grow.
    pub(super) fn shape(&mut self, run: &mut Run) -> Limited<Shape> {
        let effort = self.order_effort(run);
        let find = |run: &mut Run| Shape::new(&self.problem, effort, self.rounds, &mut run.budget);
        let shape = match (self.shape.take(), self.last_shape.take()) {
            (Some(shape), _) => shape,
            (None, Some(old)) if old.entries < effort as f64 => old,
            (None, old) => {
                let new = run.timed(|stats| &mut stats.order_seconds, find)?;
                old.filter(|old| old.entries < new.entries).unwrap_or(new)
            }
        };
        run.stats.sum_width = run.stats.sum_width.max(shape.width);
        Ok(shape)
    }

    /// Whether the part is solved, or so many states can go that it should be reduced first.
    fn is_over(&self, bound: &Bound, standing: &Standing, run: &Run) -> bool {
        let is_much =
            |kept: Restriction| kept.share(&self.problem) >= run.options.strategy.large_deletion;
        standing.is_solved() || deletion(bound, standing, run).is_some_and(is_much)
    }

    fn look_for_solutions(
        &mut self,
        bound: &Bound,
        shape: &Shape,
        effort: u64,
        standing: &mut Standing,
        run: &mut Run,
    ) -> Limited<()> {
        self.evaluate(bound.buckets.greedy(), shape, standing, run)?;
        self.complete_sum(shape, standing, run)?;
        self.log("greedy", standing, run);
        if let Some(regrets) = bound.regrets.as_ref().filter(|_| run.options.uses(Technique::Dives))
        {
            let is_over = |standing: &Standing, run: &Run| self.is_over(bound, standing, run);
            let effort =
                (effort as f64 * run.options.strategy.dive_share) as u64 >> self.idle_dives.min(3);
            let before = standing.to_beat();
            self.dive(regrets, effort, is_over, standing, run)?;
            self.idle_dives = if standing.lower() > before { 0 } else { self.idle_dives + 1 };
            self.log("dive", standing, run);
        }
        self.complete_sum(shape, standing, run)
    }

    /// Evaluates the best assignment in full, if only a part of its sum is known.
    fn complete_sum(&self, shape: &Shape, standing: &mut Standing, run: &mut Run) -> Limited<()> {
        match standing.best.clone().filter(|best| !best.is_exact) {
            Some(best) => self.evaluate(best.assignment, shape, standing, run),
            None => Ok(()),
        }
    }

    fn evaluate(
        &self,
        assignment: Vec<usize>,
        shape: &Shape,
        standing: &mut Standing,
        run: &mut Run,
    ) -> Limited<()> {
        if standing
            .best
            .as_ref()
            .is_some_and(|best| best.is_exact && self.problem.agree(&best.assignment, &assignment))
        {
            return Ok(());
        }
        let sum =
            |run: &mut Run| Sums::new(&self.problem, shape).solution(assignment, &mut run.budget);
        standing.offer(run.timed(|stats| &mut stats.search_seconds, sum)?);
        run.report(standing.bounds())
    }

    /// Searches under the exact join tree of an unconstrained order, if that costs no more than the
    /// next round or than a few dozen of the sums that AND/OR search would evaluate.
    fn try_join_tree(
        &mut self,
        shape: &Shape,
        effort: u64,
        standing: &mut Standing,
        run: &mut Run,
    ) -> Limited<()> {
        let problem = &self.problem;
        let most_entries =
            (run.options.strategy.join_tree_sums * shape.entries).min(4.0 * effort as f64);
        if standing.is_solved()
            || !run.options.uses(Technique::JoinTree)
            || most_entries < shape.entries.max(effort as f64 / 2.0)
        {
            return Ok(());
        }
        let mut tree = match std::mem::replace(&mut self.join_tree, JoinTree::Worse) {
            JoinTree::Worse => return Ok(()),
            JoinTree::Better(tree) => tree,
            known => {
                let (late, seed) =
                    (vec![false; problem.variable_count()], run.options.seed ^ effort);
                let order = match (
                    Order::find(
                        &Graph::new(problem),
                        &problem.states,
                        &late,
                        effort / 4,
                        seed,
                        &mut run.budget,
                    )?,
                    known,
                ) {
                    (new, JoinTree::Costly(old)) if old.tree.entries < new.tree.entries => old,
                    (new, _) => new,
                };
                if order.tree.entries > most_entries {
                    self.join_tree = JoinTree::Costly(order);
                    return Ok(());
                }
                Tree::along(order, problem, &mut run.budget)?
            }
        };
        let (size, upper) = (Size::new(usize::MAX, self.entries), standing.upper);
        if tree.fits(problem, size, &mut run.budget)? {
            let effort = effort.max(4 * tree.order.tree.entries as u64);
            match tree.round(problem, size, Algorithm::Bbbti, effort, standing, run) {
                Err(Halt::MemoryLimit) => return Ok(()),
                ended => ended?,
            }
        }
        if standing.upper < upper {
            self.join_tree = JoinTree::Better(tree);
        }
        self.log("tree", standing, run);
        Ok(())
    }
}

/// Whether evaluating an assignment is worth it in a round whose bound took `effort`.
fn is_affordable(shape: &Shape, effort: u64, run: &Run) -> bool {
    let strategy = &run.options.strategy;
    shape.entries
        <= match run.options.is_automatic() {
            true => strategy.sum_entries.max(strategy.sum_share * effort as f64),
            false => HOPELESS_ENTRIES,
        }
}

/// Keeps the best solution's states, and those that could be in a better one.
fn deletion(bound: &Bound, standing: &Standing, run: &Run) -> Option<Restriction> {
    let regrets = bound.regrets.as_ref().filter(|_| run.options.uses(Technique::Deletion))?;
    Some(Restriction::within(
        bound.buckets.bound() - standing.to_beat(),
        regrets,
        standing.assignment(),
    ))
}
