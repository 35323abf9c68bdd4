//! Independent jobs on several threads, which live for one call and so survive `fork`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use crate::limits::{Budget, Limited, Memory, Stop};
use crate::solve::Options;
use crate::{Result, require};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The time, memory and threads of one question.
pub struct Workers<'a> {
    stop: &'a Stop<'a>,
    memory: Memory,
    threads: Option<usize>,
}

impl<'a> Workers<'a> {
    /// Takes the memory limit and the threads from `options`.
    pub fn new(options: &Options, stop: &'a Stop<'a>) -> Result<Self> {
        require!(options.threads != Some(0), "threads must be at least 1");
        Ok(Self { stop, memory: Memory::new(options.memory_limit), threads: options.threads })
    }

    pub(super) fn budget(&self) -> Budget<'a> {
        Budget::new(self.stop, self.memory.clone())
    }

    /// How many threads to put to that many jobs.
    pub(super) fn threads(&self, jobs: usize) -> usize {
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        if jobs <= 1 { 1 } else { self.threads.unwrap_or_else(cores).min(jobs) }
    }

    /// Does every job, until one is halted. Each thread works with a `state` of its own.
    pub(super) fn run<Job: Send, State>(
        &self,
        threads: usize,
        jobs: impl Iterator<Item = Job> + Send,
        state: impl Fn() -> State + Sync,
        work: impl Fn(Job, &mut State, &mut Budget) -> Limited<()> + Sync,
    ) -> Limited<()> {
        let (jobs, halted) = (Mutex::new(jobs), AtomicBool::new(false));
        let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
        let worker = || {
            let (mut state, mut budget) = (state(), self.budget());
            std::iter::from_fn(|| next().filter(|_| !halted.load(Relaxed)))
                .try_for_each(|job| work(job, &mut state, &mut budget))
                .inspect_err(|_| halted.store(true, Relaxed))
        };
        thread::scope(|scope| {
            let (sender, ended) = mpsc::channel();
            for sender in std::iter::repeat_n(sender, threads - 1) {
                // If the system has no more threads to give, fewer do the work.
                drop(thread::Builder::new().spawn_scoped(scope, move || sender.send(worker())));
            }
            let mut outcome = worker();
            // Only this thread sees an interrupt, so it keeps looking while it waits.
            loop {
                match ended.recv_timeout(POLL_INTERVAL) {
                    Ok(theirs) => outcome = outcome.and(theirs),
                    Err(mpsc::RecvTimeoutError::Timeout) => {
                        outcome = outcome.and(self.stop.check());
                    }
                    Err(mpsc::RecvTimeoutError::Disconnected) => return outcome,
                }
            }
        })
    }
}
