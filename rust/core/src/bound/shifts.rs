//! A copy of all that passes change, from which the messages can be computed again.

use super::mini_buckets::MiniBucket;
use super::{MiniBuckets, Tuning};
use crate::limits::{Budget, Buffer, Limited};

/// For each mini-bucket of a split bucket, its share of the weight and then its shift.
#[derive(Debug)]
pub struct Shifts(Buffer<f64>);

fn is_shifted(mini: &MiniBucket) -> bool {
    mini.inputs.len() > mini.sources.len()
}

impl MiniBuckets {
    /// Copies the shifts and weights as they are now.
    pub fn shifts(&self, budget: &mut Budget) -> Limited<Shifts> {
        let minis = || self.minis.iter().filter(|mini| is_shifted(mini));
        let mut copy =
            budget.memory.zeroed(minis().map(|mini| 1 + mini.shift().range.len()).sum())?;
        let mut rest = &mut copy[..];
        for mini in minis() {
            let shift = &self.values[mini.shift().range.clone()];
            budget.spend(shift.len())?;
            rest[0] = mini.share;
            rest[1..=shift.len()].copy_from_slice(shift);
            rest = &mut rest[1 + shift.len()..];
        }
        Ok(Shifts(copy))
    }

    /// Goes back to `shifts`, and returns their bound with true maxima.
    pub fn restore(&mut self, shifts: &Shifts, budget: &mut Budget) -> Limited<f64> {
        let mut rest = &shifts.0[..];
        for mini in self.minis.iter_mut().filter(|mini| is_shifted(mini)) {
            let shift = &mut self.values[mini.shift().range.clone()];
            mini.share = rest[0];
            shift.copy_from_slice(&rest[1..=shift.len()]);
            rest = &rest[1 + shift.len()..];
        }
        self.forward(Tuning::KEEP, None, budget)
    }
}
