//! What one thread may spend, and a count of what it has spent.

use rayon::prelude::*;

use super::{Limited, Memory, Stop};

/// The work between two looks at the clock.
const CHECK_INTERVAL: u64 = 100_000;

/// The limits of a run, as one thread sees them.
///
/// Work is counted in units of about a nanosecond. Strategies share out effort by this count and
/// not by the clock, so that a run on one thread can be repeated exactly.
#[derive(Clone)]
pub struct Budget<'a> {
    /// The deadline and the interrupt.
    pub stop: &'a Stop<'a>,
    /// The memory of the whole run.
    pub memory: Memory,
    work: u64,
    next_check: u64,
    /// The least work to share out, while this thread belongs to a pool.
    shared_work: Option<usize>,
}

impl<'a> Budget<'a> {
    /// A budget with nothing spent.
    pub fn new(stop: &'a Stop<'a>, memory: Memory) -> Self {
        Self { stop, memory, work: 0, next_check: CHECK_INTERVAL, shared_work: None }
    }

    /// The work counted so far.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// Lets [`Budget::each`] share out jobs from this much work on, or with `None` forbids it.
    /// Only a thread of a pool may allow it: the global pool would hang after `fork`.
    pub fn share(&mut self, least_work: Option<usize>) {
        self.shared_work = least_work;
    }

    /// How many threads [`Budget::each`] may use.
    pub fn threads(&self) -> usize {
        self.shared_work.map_or(1, |_| rayon::current_num_threads())
    }

    /// Whether that much `work` is worth sharing out.
    pub fn shares(&self, work: usize) -> bool {
        self.shared_work.is_some_and(|least| work >= least)
    }

    /// Does every job, on several threads if the estimate of their `work` is large enough. The work
    /// of all threads counts, so that a strategy does the same however many there are.
    #[inline]
    pub fn each<Job: Send>(
        &mut self,
        jobs: impl IntoIterator<Item = Job>,
        work: usize,
        run: impl Fn(Job, &mut Budget) -> Limited<()> + Sync,
    ) -> Limited<()> {
        if !self.shares(work) {
            return jobs.into_iter().try_for_each(|job| run(job, self));
        }
        let spent = |job| {
            let mut budget = self.clone();
            run(job, &mut budget).map(|()| budget.work - self.work)
        };
        let jobs = Vec::from_iter(jobs).into_par_iter().with_max_len(1);
        let spent = jobs.map(spent).sum::<Limited<u64>>()?;
        self.spend(spent as usize)
    }

    /// Counts work, and now and then asks the [`Stop`] whether to go on.
    #[inline]
    pub fn spend(&mut self, work: usize) -> Limited<()> {
        self.work += work as u64;
        if self.work >= self.next_check {
            self.stop.check()?;
            self.next_check = self.work + CHECK_INTERVAL;
        }
        Ok(())
    }
}
