//! How far each entry of each shift moves in a pass.
//!
//! All buckets shift at once, against the same stale outside. Where they pull together the bound
//! creeps, and where a variable is tied to one of less weight it swings ever wider. So each entry
//! repeats a part of its last move, and has a step of its own that shrinks when it turns back.

use super::MiniBuckets;
use super::mini_buckets::Bucket;
use crate::limits::{Budget, Buffer, Limited};

const MOMENTUM: f64 = 0.25;
const SHRINK: f64 = 0.7;
const RECOVER: f64 = 1.1;
const LEAST_STEP: f64 = 0.1;
/// The shift of a sum serves every assignment of the query at once, and not only those that the
/// outside favours, so it takes shorter steps than that of a maximum.
const SUM_STEP: f64 = 0.5;

/// For each split bucket in turn: its steps, then the last move of each mini-bucket's shift.
#[derive(Debug)]
pub struct Pace(pub(super) Buffer<f64>);

impl Pace {
    /// At rest.
    pub fn new(bound: &MiniBuckets, budget: &Budget) -> Limited<Self> {
        budget.memory.zeroed(bound.buckets.iter().map(Bucket::matching_room).sum()).map(Self)
    }
}

/// Turns `gaps`, which has a row for each mini-bucket, into moves. `spare` is one more row.
pub(super) fn adjust(pace: &mut [f64], maximised: bool, gaps: &mut [f64], spare: &mut [f64]) {
    let size = spare.len();
    let (steps, moves) = pace.split_at_mut(size);
    let agreement = spare;
    agreement.fill(0.0);
    for (gaps, moves) in gaps.chunks_exact(size).zip(moves.chunks_exact(size)) {
        for ((agreement, gap), last) in agreement.iter_mut().zip(gaps).zip(moves) {
            *agreement += gap * last;
        }
    }
    let full = if maximised { 1.0 } else { SUM_STEP };
    for (step, &agreement) in steps.iter_mut().zip(&*agreement) {
        let changed = *step * if agreement < 0.0 { SHRINK } else { RECOVER };
        *step = if *step == 0.0 { full } else { changed.clamp(LEAST_STEP, full) };
    }
    for (gaps, moves) in gaps.chunks_exact_mut(size).zip(moves.chunks_exact_mut(size)) {
        for ((gap, last), step) in gaps.iter_mut().zip(moves).zip(&*steps) {
            *last = MOMENTUM * *last + step * *gap;
            *gap = *last;
        }
    }
}
