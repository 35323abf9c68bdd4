//! One search on several threads, which share out the subproblems of one variable by their keys.
//!
//! Every assignment passes through exactly one subproblem of that variable, so the members divide
//! the assignments among them. They share nothing but the floor, and only between slices.

use super::space::Key;
use super::{Counts, Recursive, Search};
use crate::Solution;
use crate::limits::{Budget, Limited};
use crate::table::IMPOSSIBLE;

/// The subproblems that one member searches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Share {
    variable: usize,
    member: u64,
    members: u64,
}

impl Share {
    pub const ALL: Self = Self { variable: usize::MAX, member: 0, members: 1 };

    #[inline]
    pub fn excludes(&self, variable: usize, key: Key) -> bool {
        // Keys are linear in the states, so their bits must be mixed or few variables would decide.
        const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
        variable == self.variable
            && ((key as u64).wrapping_mul(MIXER) >> 32) % self.members != self.member
    }
}

/// Searches that run side by side.
#[derive(Debug)]
pub struct Team<'a>(Vec<Recursive<'a>>);

impl<'a> Team<'a> {
    /// Shares out the subproblems of `variable` among `members` that have not begun.
    pub fn new(mut members: Vec<Recursive<'a>>, variable: usize) -> Self {
        let count = members.len() as u64;
        for (search, member) in members.iter_mut().zip(0..) {
            search.share = Share { variable, member, members: count };
        }
        Self(members)
    }
}

impl Search for Team<'_> {
    fn advance(&mut self, floor: f64, until: u64, budget: &mut Budget) -> Limited<bool> {
        let slice = until.saturating_sub(budget.work()).div_ceil(self.0.len() as u64);
        budget.each(&mut self.0, usize::MAX, |search, budget| {
            search.advance(floor, budget.work() + slice, budget).map(drop)
        })?;
        Ok(self.0.iter().all(Recursive::has_finished))
    }

    fn upper_bound(&self) -> f64 {
        self.0.iter().map(Search::upper_bound).fold(IMPOSSIBLE, f64::max)
    }

    fn solution(&mut self, budget: &mut Budget) -> Limited<Solution> {
        let solutions = self.0.iter_mut().map(|search| search.solution(budget));
        let solutions = solutions.collect::<Limited<Vec<_>>>()?.into_iter();
        Ok(solutions
            .max_by(|first, second| first.value.total_cmp(&second.value))
            .expect("a team has members"))
    }

    fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        self.0.iter().for_each(|search| counts += search.counts());
        Counts {
            cache_bytes: self.0.iter().map(|search| search.counts().cache_bytes).sum(),
            ..counts
        }
    }
}
