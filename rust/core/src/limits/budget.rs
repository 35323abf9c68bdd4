//! What one thread may spend, and a count of what it has spent.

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
}

impl<'a> Budget<'a> {
    /// A budget with nothing spent.
    pub fn new(stop: &'a Stop<'a>, memory: Memory) -> Self {
        Self { stop, memory, work: 0, next_check: CHECK_INTERVAL }
    }

    /// The work counted so far.
    pub fn work(&self) -> u64 {
        self.work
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
