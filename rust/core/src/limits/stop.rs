//! The stop check that every long loop polls.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::{Halt, Limited};
use crate::{Result, require};

/// How often the caller's interrupt test runs. For Python it takes the interpreter lock.
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// A deadline and an interrupt test, shared by all threads of a run.
pub struct Stop<'a> {
    started: Instant,
    time_limit: Duration,
    interrupt: Option<&'a (dyn Fn() -> bool + Sync)>,
    floor: Option<&'a (dyn Fn() -> f64 + Sync)>,
    owner: ThreadId,
    next_poll_micros: AtomicU64,
    interrupted: AtomicBool,
}

impl<'a> Stop<'a> {
    /// Starts the clock, with no deadline.
    pub fn never() -> Self {
        Self {
            started: Instant::now(),
            time_limit: Duration::MAX,
            interrupt: None,
            floor: None,
            owner: thread::current().id(),
            next_poll_micros: AtomicU64::new(POLL_INTERVAL.as_micros() as u64),
            interrupted: AtomicBool::new(false),
        }
    }

    /// Starts the clock, with a deadline that many seconds away if given.
    pub fn after(seconds: Option<f64>) -> Result<Self> {
        let seconds = seconds.unwrap_or(f64::INFINITY);
        require!(seconds >= 0.0, "time_limit must be zero or more seconds, not {seconds}");
        let time_limit = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        Ok(Self { time_limit, ..Self::never() })
    }

    /// Also stops once `interrupt` returns true.
    ///
    /// Only the thread that made this `Stop` calls it, because Python sees signals on its main
    /// thread alone. That thread must therefore take part in parallel work, or poll while it waits.
    pub fn or_when(self, interrupt: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { interrupt: Some(interrupt), ..self }
    }

    /// Also gives up on whatever cannot exceed `floor`, such as the value of a solution found
    /// elsewhere. It may rise during the run. No upper bound is then reported below it.
    pub fn above(self, floor: &'a (dyn Fn() -> f64 + Sync)) -> Self {
        Self { floor: Some(floor), ..self }
    }

    /// The value that a solution must exceed to be of interest.
    pub fn floor(&self) -> f64 {
        self.floor.map_or(f64::NEG_INFINITY, |floor| floor())
    }

    /// Seconds since the clock started.
    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Seconds until the deadline; huge without one.
    pub fn seconds_left(&self) -> f64 {
        self.time_limit.saturating_sub(self.started.elapsed()).as_secs_f64()
    }

    /// Says whether to go on. It reads the clock, so call it about every 100 microseconds of work.
    pub fn check(&self) -> Limited<()> {
        let elapsed = self.started.elapsed();
        if let Some(interrupt) = self.interrupt
            && elapsed.as_micros() as u64 >= self.next_poll_micros.load(Relaxed)
            && thread::current().id() == self.owner
        {
            self.next_poll_micros.store((elapsed + POLL_INTERVAL).as_micros() as u64, Relaxed);
            self.interrupted.fetch_or(interrupt(), Relaxed);
        }
        if self.interrupted.load(Relaxed) {
            Err(Halt::Interrupted)
        } else if elapsed >= self.time_limit {
            Err(Halt::TimeLimit)
        } else {
            Ok(())
        }
    }
}
