//! The forward pass, which shifts costs and computes the bound.
//!
//! Costs are shifted until the mini-buckets of a variable agree on the marginal of the variables
//! that they share. After a backward pass those marginals take the whole problem into account.

use smallvec::SmallVec;

use super::mini_buckets::{Bucket, MiniBucket};
use super::{MiniBuckets, Outside, Pace, pace};
use crate::limits::{Budget, Limited};
use crate::table::math::larger;
use crate::table::{IMPOSSIBLE, Term};

/// Marginals are matched down to this many times the weight below their peak. The floor keeps
/// every shift finite, so that the shifts of a bucket cancel even where tables hold zeros.
const MATCHED_RANGE: f64 = 400.0;
/// The same at a pace. With the outside a marginal is often tiny, and a leap there does harm.
const PACED_RANGE: f64 = 10.0;
/// No mini-bucket's share of the weight falls below this part of an even share.
const LEAST_SHARE: f64 = 0.1;

/// How one forward pass changes the bound.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    /// The weight of a maximised variable. Above 0 the pass softens each maximum, and so serves
    /// all good assignments and not the best alone. The bound stays valid.
    pub temperature: f64,
    /// How far costs move towards agreement, from 0 to 1.
    pub shift_step: f64,
    /// How fast weight moves to the mini-buckets of low entropy; 0 keeps it even.
    pub weight_step: f64,
}

impl Tuning {
    /// Moment matching, with even weights.
    pub const MATCH: Self = Self { temperature: 0.0, shift_step: 1.0, weight_step: 0.0 };
    /// Only computes the messages.
    pub const KEEP: Self = Self { temperature: 0.0, shift_step: 0.0, weight_step: 0.0 };
}

impl MiniBuckets {
    /// Shifts costs and weights, computes every message and returns the bound.
    pub fn forward(
        &mut self,
        tuning: Tuning,
        outside: Option<&Outside>,
        budget: &mut Budget,
    ) -> Limited<f64> {
        self.pass(tuning, outside, None, |_| true, budget)
    }

    /// As [`MiniBuckets::forward`], at a `pace` that learns from pass to pass. It cannot be the
    /// first pass.
    pub fn descend(
        &mut self,
        tuning: Tuning,
        outside: &Outside,
        pace: &mut Pace,
        budget: &mut Budget,
    ) -> Limited<f64> {
        self.pass(tuning, Some(outside), Some(pace), |bucket| bucket.is_live, budget)
    }

    /// Takes true maxima after a pass that softened them. The order must eliminate them last.
    pub fn sharpen(&mut self, budget: &mut Budget) -> Limited<f64> {
        self.pass(Tuning::KEEP, None, None, |bucket| bucket.maximised, budget)
    }

    fn pass(
        &mut self,
        tuning: Tuning,
        outside: Option<&Outside>,
        pace: Option<&mut Pace>,
        includes: impl Fn(&Bucket) -> bool + Sync,
        budget: &mut Budget,
    ) -> Limited<f64> {
        let room =
            |bucket: &Bucket| if tuning.shift_step > 0.0 { bucket.matching_room() } else { 0 };
        let levels = || self.buckets.chunk_by(|first, second| first.level == second.level);
        let most_room = levels().map(|level| level.iter().map(room).sum()).max();
        let mut scratch = budget.memory.zeroed(most_room.unwrap_or(0))?;
        let (mut minis, mut pace) = (&mut self.minis[..], pace.map(|pace| &mut pace.0[..]));
        for level in levels() {
            let (earlier, mut values) = self.values.split_at_mut(level[0].values.start);
            let mut scratch = &mut scratch[..];
            let visits = level.iter().map(|bucket| Visit {
                bucket,
                earlier,
                minis: take(&mut minis, bucket.members.len()),
                values: take(&mut values, bucket.values.len()),
                scratch: take(&mut scratch, room(bucket)),
                pace: pace.as_mut().map(|pace| take(pace, bucket.matching_room())),
            });
            let work = level.iter().map(|bucket| bucket.entries).sum();
            budget.each(
                visits.filter(|visit| includes(visit.bucket)),
                work,
                |mut visit, budget| {
                    if !visit.scratch.is_empty() {
                        visit.match_marginals(tuning, outside, budget)?;
                    }
                    visit.send(tuning, budget)
                },
            )?;
        }
        Ok(self.bound())
    }
}

/// Splits off the first `count` items.
pub(super) fn take<'a, T>(items: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    items.split_off_mut(..count).expect("the layout has room for every bucket")
}

/// One bucket, with all that a pass changes in it.
struct Visit<'a> {
    bucket: &'a Bucket,
    /// The values of the problem and of earlier levels.
    earlier: &'a [f64],
    minis: &'a mut [MiniBucket],
    /// The shift of each mini-bucket, if it has one, and then its message.
    values: &'a mut [f64],
    scratch: &'a mut [f64],
    pace: Option<&'a mut [f64]>,
}

impl Visit<'_> {
    fn weight(&self, tuning: Tuning) -> f64 {
        if self.bucket.maximised { tuning.temperature } else { 1.0 }
    }

    fn send(&mut self, tuning: Tuning, budget: &mut Budget) -> Limited<()> {
        let (weight, mut values) = (self.weight(tuning), &mut *self.values);
        let jobs = self.minis.iter_mut().map(|mini| {
            (&*take(&mut values, self.bucket.shared), take(&mut values, mini.message.len()), mini)
        });
        budget.each(jobs, self.bucket.entries, |(shift, message, mini), budget| {
            mini.weight = mini.share * weight;
            mini.grid.eliminate(&terms(mini, self.earlier, shift), mini.weight, message, budget)
        })
    }

    fn match_marginals(
        &mut self,
        tuning: Tuning,
        outside: Option<&Outside>,
        budget: &mut Budget,
    ) -> Limited<()> {
        let (bucket, size, weight) = (self.bucket, self.bucket.shared, self.weight(tuning));
        let own_shift = |mini: &MiniBucket| {
            let start = mini.shift().range.start - bucket.values.start;
            start..start + size
        };
        let (total, marginals) = self.scratch.split_at_mut(size);
        let range = if self.pace.is_some() { PACED_RANGE } else { MATCHED_RANGE };
        let moves_weight = tuning.weight_step > 0.0 && !bucket.maximised;
        let mut entropies: SmallVec<[f64; 8]> = SmallVec::from_elem(0.0, self.minis.len());
        let results = marginals.chunks_exact_mut(size).zip(&mut entropies);
        let jobs = self.minis.iter().zip(bucket.members.clone()).zip(results);
        budget.each(jobs, bucket.entries, |((mini, index), (marginal, entropy)), budget| {
            let mut terms = terms(mini, self.earlier, &self.values[own_shift(mini)]);
            terms.extend(outside.map(|outside| outside.term(index)));
            let (target, entropy) =
                ([(&mini.shift().map, 0..size)], moves_weight.then_some(entropy));
            mini.grid.marginalise(
                &terms,
                mini.share * weight,
                &target,
                marginal,
                entropy,
                budget,
            )?;
            let peak = marginal.iter().copied().fold(IMPOSSIBLE, larger);
            let floor = -range * if weight > 0.0 { mini.share * weight } else { 1.0 };
            marginal.iter_mut().for_each(|entry| *entry = larger(*entry - peak, floor));
            Ok(())
        })?;

        total.fill(0.0);
        for marginal in marginals.chunks_exact(size) {
            total.iter_mut().zip(marginal).for_each(|(total, entry)| *total += entry);
        }
        let moves = marginals;
        for (mini, marginal) in self.minis.iter().zip(moves.chunks_exact_mut(size)) {
            for (entry, total) in marginal.iter_mut().zip(&*total) {
                *entry = tuning.shift_step * (mini.share * total - *entry);
            }
        }
        if let Some(pace) = &mut self.pace {
            pace::adjust(pace, bucket.maximised, moves, total);
        }
        for (mini, moves) in self.minis.iter().zip(moves.chunks_exact(size)) {
            self.values[own_shift(mini)]
                .iter_mut()
                .zip(moves)
                .for_each(|(shift, step)| *shift += step);
        }
        if moves_weight {
            move_weight(self.minis, &entropies, tuning.weight_step);
        }
        budget.spend(3 * moves.len())
    }
}

fn terms<'a>(
    mini: &'a MiniBucket,
    earlier: &'a [f64],
    shift: &'a [f64],
) -> SmallVec<[Term<'a>; 8]> {
    let mut terms = SmallVec::new();
    for input in &mini.inputs {
        terms.push((&input.map, earlier.get(input.range.clone()).unwrap_or(shift)));
    }
    terms
}

/// One step of exponentiated gradient descent: the bound grows with each weight at the rate of
/// its mini-bucket's entropy.
fn move_weight(minis: &mut [MiniBucket], entropies: &[f64], step: f64) {
    let mean: f64 = minis.iter().zip(entropies).map(|(mini, entropy)| mini.share * entropy).sum();
    let least = LEAST_SHARE / minis.len() as f64;
    for (mini, entropy) in minis.iter_mut().zip(entropies) {
        mini.share = (mini.share * (step * (mean - entropy)).exp()).max(least);
    }
    let total: f64 = minis.iter().map(|mini| mini.share).sum();
    minis.iter_mut().for_each(|mini| mini.share /= total);
}
