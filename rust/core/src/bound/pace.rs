//! How far each entry of each shift moves in a pass.
//!
//! All buckets shift at once, against the same stale outside. Where they pull together the bound
//! creeps, and where a variable is tied to one of less weight it swings ever wider. So each entry
//! repeats a part of its last move, and has a step of its own that shrinks when it turns back.

use std::ops::Range;

use super::MiniBuckets;
use super::mini_buckets::Bucket;
use crate::limits::{Budget, Buffer, Limited};
use crate::solve::round::tune;

/// The last moves and the steps of all split buckets.
#[derive(Debug)]
pub struct Pace {
    /// For each bucket: its steps, then the last move of each mini-bucket's shift.
    places: Vec<Range<usize>>,
    values: Buffer<f64>,
    k: [f64; 6],
}

impl Pace {
    /// At rest.
    pub fn new(bound: &MiniBuckets, budget: &Budget) -> Limited<Self> {
        let mut used = 0;
        let place = |bucket: &Bucket| {
            let size = bound.matching_room(bucket);
            used += size;
            used - size..used
        };
        let places = bound.buckets.iter().map(place).collect();
        let k = [
            tune("mom", 0.25),
            tune("up", 1.1),
            tune("down", 0.6),
            tune("most", 1.0),
            tune("least", 0.1),
            tune("sstep", 0.5),
        ];
        Ok(Self { places, values: budget.memory.zeroed(used)?, k })
    }

    /// Turns `gaps`, which has a row for each of `minis`, into moves. `spare` is one more row.
    pub(super) fn adjust(
        &mut self,
        place: usize,
        bucket: &Bucket,
        gaps: &mut [f64],
        spare: &mut [f64],
    ) {
        let [mom, up, down, most, least, sstep] = self.k;
        let size = spare.len();
        let (steps, moves) = self.values[self.places[place].clone()].split_at_mut(size);
        let agreement = spare;
        agreement.fill(0.0);
        for (gaps, moves) in gaps.chunks_exact(size).zip(moves.chunks_exact(size)) {
            for ((agreement, gap), last) in agreement.iter_mut().zip(gaps).zip(moves) {
                *agreement += gap * last;
            }
        }
        let first = if bucket.maximised { 1.0 } else { sstep };
        for (step, &agreement) in steps.iter_mut().zip(&*agreement) {
            let changed = if agreement < 0.0 {
                (*step * down).max(least)
            } else {
                (*step * up).min(most * first)
            };
            *step = if *step == 0.0 { first } else { changed };
        }
        for (gaps, moves) in gaps.chunks_exact_mut(size).zip(moves.chunks_exact_mut(size)) {
            for ((gap, last), step) in gaps.iter_mut().zip(moves).zip(&*steps) {
                *last = mom * *last + step * *gap;
                *gap = *last;
            }
        }
    }
}
