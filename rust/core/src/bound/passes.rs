//! Passes over the mini-buckets: forward to compute the bound, backward to learn how to tighten it.
//!
//! Costs are shifted until the mini-buckets of a variable agree on the marginal of the variables
//! that they share. After a backward pass those marginals take the whole problem into account.

use std::ops::Range;

use smallvec::SmallVec;

use super::mini_buckets::{Bucket, MiniBucket};
use super::{MiniBuckets, Pace};
use crate::limits::{Budget, Buffer, Limited};
use crate::table::math::larger;
use crate::table::{IMPOSSIBLE, Map, Term};

/// Marginals are matched down to this many times the weight below their peak. The floor keeps
/// every shift finite, so that the shifts of a bucket cancel even where tables hold zeros.
const MATCHED_RANGE: f64 = 400.0;
/// No mini-bucket's share of the weight falls below this part of an even share.
const LEAST_SHARE: f64 = 1e-3;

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

    fn weight(&self, bucket: &Bucket) -> f64 {
        if bucket.maximised { self.temperature } else { 1.0 }
    }
}

/// What the rest of the problem adds to each mini-bucket, as a table over its message's scope.
#[derive(Debug)]
pub struct Outside {
    places: Vec<(Map, Range<usize>)>,
    values: Buffer<f64>,
}

impl Outside {
    pub(super) fn term(&self, mini: usize) -> Term<'_> {
        let (map, range) = &self.places[mini];
        (map, &self.values[range.clone()])
    }
}

impl MiniBuckets {
    /// Shifts costs and weights, computes every message and returns the bound.
    pub fn forward(
        &mut self,
        tuning: Tuning,
        outside: Option<&Outside>,
        budget: &mut Budget,
    ) -> Limited<f64> {
        self.pass(tuning, outside, None, budget)
    }

    /// As [`MiniBuckets::forward`], at a `pace` that learns from pass to pass.
    pub fn descend(
        &mut self,
        tuning: Tuning,
        outside: &Outside,
        pace: &mut Pace,
        budget: &mut Budget,
    ) -> Limited<f64> {
        self.pass(tuning, Some(outside), Some(pace), budget)
    }

    /// Takes true maxima after a pass that softened them.
    pub fn sharpen(&mut self, budget: &mut Budget) -> Limited<()> {
        let first = self.buckets.iter().position(|bucket| bucket.maximised);
        (first.unwrap_or(self.buckets.len())..self.buckets.len())
            .try_for_each(|place| self.send(place, Tuning::KEEP, budget))
    }

    fn pass(
        &mut self,
        tuning: Tuning,
        outside: Option<&Outside>,
        mut pace: Option<&mut Pace>,
        budget: &mut Budget,
    ) -> Limited<f64> {
        let room = |bucket| if tuning.shift_step > 0.0 { self.matching_room(bucket) } else { 0 };
        let mut marginals =
            budget.memory.zeroed(self.buckets.iter().map(room).max().unwrap_or(0))?;
        for place in 0..self.buckets.len() {
            if self.buckets[place].members.len() > 1 && tuning.shift_step > 0.0 {
                self.match_marginals(
                    place,
                    tuning,
                    outside,
                    pace.as_deref_mut(),
                    &mut marginals,
                    budget,
                )?;
            }
            self.send(place, tuning, budget)?;
        }
        Ok(self.bound())
    }

    fn send(&mut self, place: usize, tuning: Tuning, budget: &mut Budget) -> Limited<()> {
        let bucket = &self.buckets[place];
        for mini in &mut self.minis[bucket.members.clone()] {
            mini.weight = mini.share * tuning.weight(bucket);
            let (before, rest) = self.values.split_at_mut(mini.message.start);
            let message = &mut rest[..mini.message.len()];
            mini.grid.eliminate(&mini.terms(before), mini.weight, message, budget)?;
        }
        Ok(())
    }

    /// The entries of one table over the shared variables for each mini-bucket, and one more.
    pub(super) fn matching_room(&self, bucket: &Bucket) -> usize {
        match &self.minis[bucket.members.clone()] {
            minis @ [first, _, ..] => (minis.len() + 1) * first.shift().range.len(),
            _ => 0,
        }
    }

    fn match_marginals(
        &mut self,
        place: usize,
        tuning: Tuning,
        outside: Option<&Outside>,
        pace: Option<&mut Pace>,
        marginals: &mut [f64],
        budget: &mut Budget,
    ) -> Limited<()> {
        let bucket = &self.buckets[place];
        let weight = tuning.weight(bucket);
        let minis = &mut self.minis[bucket.members.clone()];
        let size = minis[0].shift().range.len();
        let (total, marginals) = marginals.split_at_mut(size);
        total.fill(0.0);
        let moves_weight = tuning.weight_step > 0.0 && !bucket.maximised;
        let mut entropies: SmallVec<[f64; 8]> = SmallVec::from_elem(0.0, minis.len());
        for (index, (mini, marginal)) in minis.iter().zip(marginals.chunks_mut(size)).enumerate() {
            let mut terms = mini.terms(&self.values);
            terms.extend(outside.map(|outside| outside.term(bucket.members.start + index)));
            let target = [(&mini.shift().map, 0..size)];
            let entropy = moves_weight.then(|| &mut entropies[index]);
            mini.grid.marginalise(
                &terms,
                mini.share * weight,
                &target,
                marginal,
                entropy,
                budget,
            )?;
            let peak = marginal.iter().copied().fold(IMPOSSIBLE, larger);
            let floor = -if pace.is_some() {
                crate::solve::round::tune("range", 400.0)
            } else {
                crate::solve::round::tune("range0", MATCHED_RANGE)
            } * mini.share
                * if weight > 0.0 { weight } else { 1.0 };
            for (entry, total) in marginal.iter_mut().zip(&mut *total) {
                *entry = larger(*entry - peak, floor);
                *total += *entry;
            }
        }
        let moves = &mut marginals[..minis.len() * size];
        for (mini, marginal) in minis.iter().zip(moves.chunks_exact_mut(size)) {
            for (entry, total) in marginal.iter_mut().zip(&*total) {
                *entry = tuning.shift_step * (mini.share * total - *entry);
            }
        }
        if let Some(pace) = pace {
            pace.adjust(place, bucket, moves, total);
        }
        for (mini, moves) in minis.iter().zip(moves.chunks_exact(size)) {
            let shift = &mut self.values[mini.shift().range.clone()];
            shift.iter_mut().zip(moves).for_each(|(shift, change)| *shift += change);
        }
        if moves_weight {
            move_weight(minis, &entropies, tuning.weight_step);
        }
        budget.spend(2 * size * minis.len())
    }

    /// Room for the results of backward passes.
    pub fn outside(&self, budget: &mut Budget) -> Limited<Outside> {
        let mut used = 0;
        let place = |mini: &MiniBucket| {
            used += mini.message.len();
            (mini.grid.map(mini.grid.kept(), &self.states), used - mini.message.len()..used)
        };
        let places = self.minis.iter().map(place).collect();
        Ok(Outside { places, values: budget.memory.zeroed(used)? })
    }

    /// Fills `outside` from the messages of the last forward pass.
    ///
    /// If that pass took true maxima, a summed variable below them weighs the query's assignments
    /// at `temperature`, and with 0 it is passed over.
    pub fn backward(
        &self,
        outside: &mut Outside,
        temperature: f64,
        budget: &mut Budget,
    ) -> Limited<()> {
        let first_message = self.first_message();
        for (index, mini) in self.minis.iter().enumerate().rev() {
            if mini.weight > 0.0 && temperature == 0.0 {
                break;
            }
            let (map, own) = &outside.places[index];
            let (before, rest) = outside.values.split_at_mut(own.start);
            if mini.grid.kept().is_empty() {
                rest[0] = subtract(0.0, self.values[mini.message.start]);
            }
            let children = (mini.sources.iter().zip(&mini.inputs))
                .filter_map(|(source, input)| Some((source.checked_sub(first_message)?, input)))
                .filter(|&(child, _)| temperature > 0.0 || self.minis[child].weight == 0.0);
            let targets: SmallVec<[_; 4]> = (children.clone())
                .map(|(child, input)| (&input.map, outside.places[child].1.clone()))
                .collect();
            if targets.is_empty() {
                continue;
            }
            let mut terms = mini.terms(&self.values);
            terms.push((map, &rest[..own.len()]));
            mini.grid.marginalise(&terms, mini.weight, &targets, before, None, budget)?;
            for (child, input) in children {
                let ratio = match (self.minis[child].weight, mini.weight) {
                    (0.0, _) => 1.0,
                    (weight, 0.0) => weight / temperature,
                    (weight, own_weight) => weight / own_weight,
                };
                let marginal = &mut before[outside.places[child].1.clone()];
                for (entry, &message) in marginal.iter_mut().zip(&self.values[input.range.clone()])
                {
                    *entry = subtract(ratio * *entry, message);
                }
            }
        }
        Ok(())
    }

    /// For each state of each maximised variable, how far below the bound all assignments with
    /// that state are sure to be. The last forward pass must have taken true maxima.
    pub fn regrets(&self, outside: &mut Outside, budget: &mut Budget) -> Limited<Vec<Vec<f64>>> {
        self.backward(outside, 0.0, budget)?;
        let mut regrets = vec![Vec::new(); self.states.len()];
        let mut marginal = Vec::new();
        for bucket in self.buckets.iter().filter(|bucket| bucket.maximised) {
            let states = self.states[bucket.variable];
            regrets[bucket.variable].resize(states, 0.0);
            marginal.resize(states, 0.0);
            for index in bucket.members.clone() {
                let mini = &self.minis[index];
                let mut terms = mini.terms(&self.values);
                terms.push(outside.term(index));
                let map = mini.grid.map(&[bucket.variable], &self.states);
                mini.grid.marginalise(
                    &terms,
                    0.0,
                    &[(&map, 0..states)],
                    &mut marginal,
                    None,
                    budget,
                )?;
                for (regret, entry) in regrets[bucket.variable].iter_mut().zip(&marginal) {
                    *regret = larger(*regret, -entry);
                }
            }
        }
        Ok(regrets)
    }
}

/// Takes a message out of a marginal that includes it. What it ruled out stays ruled out.
fn subtract(marginal: f64, message: f64) -> f64 {
    if message == IMPOSSIBLE { IMPOSSIBLE } else { marginal - message }
}

/// One step of exponentiated gradient descent: the bound grows with each weight at the rate of
/// its mini-bucket's entropy.
fn move_weight(minis: &mut [MiniBucket], entropies: &[f64], step: f64) {
    let mean: f64 = minis.iter().zip(entropies).map(|(mini, entropy)| mini.share * entropy).sum();
    let least = crate::solve::round::tune("ls", LEAST_SHARE) / minis.len() as f64;
    for (mini, entropy) in minis.iter_mut().zip(entropies) {
        mini.share = (mini.share * (step * (mean - entropy)).exp()).max(least);
    }
    let total: f64 = minis.iter().map(|mini| mini.share).sum();
    minis.iter_mut().for_each(|mini| mini.share /= total);
}
