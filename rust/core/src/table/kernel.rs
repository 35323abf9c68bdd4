//! The two things done with a product of tables: eliminate a variable, or take marginals.
//!
//! Both take the power sum `weight * ln(sum(exp(entry / weight)))`, which is the plain sum at
//! weight 1 and the maximum at weight 0. The vector instructions are chosen at run time.

use std::cell::RefCell;
use std::ops::Range;

use multiversion::multiversion;

use super::math::{exp, larger, ln, ln_normal};
use super::{Grid, IMPOSSIBLE, Map};
use crate::limits::{Budget, Limited};

/// The work of a call on the smallest of tables.
const CALL_WORK: usize = 20;
/// How far, in exponents, entries may outgrow the scale of a running sum before it is rescaled.
const HEADROOM: f64 = 200.0;

thread_local! {
    static SCRATCH: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

/// One table of a product: its place in the grid, and its values.
pub type Term<'a> = (&'a Map, &'a [f64]);

/// One marginal to take: its place in the grid, and the part of the output that receives it.
pub type Target<'a> = (&'a Map, Range<usize>);

impl Grid {
    /// Writes the product of `terms`, with the eliminated variable summed out at `weight`.
    pub fn eliminate(
        &self,
        terms: &[Term],
        weight: f64,
        output: &mut [f64],
        budget: &mut Budget,
    ) -> Limited<()> {
        let fill = |(first_block, output): (usize, &mut [f64]), budget: &mut Budget| {
            self.with_scratch(|cells, _| {
                eliminate(self, terms, weight, first_block, output, cells, budget)
            })
        };
        let work = output.len() * self.rows;
        if !budget.shares(work / 2) {
            return fill((0, output), budget);
        }
        let blocks = self.blocks.div_ceil(4 * budget.threads());
        budget.each((0..).step_by(blocks).zip(output.chunks_mut(blocks * self.columns)), work, fill)
    }

    /// Eliminates at weight 0, and also writes the first best state for each entry.
    pub fn maximise(
        &self,
        terms: &[Term],
        output: &mut [f64],
        choices: &mut [u32],
        budget: &mut Budget,
    ) -> Limited<()> {
        let blocks = output.chunks_mut(self.columns).zip(choices.chunks_mut(self.columns));
        self.with_scratch(|cells, _| {
            for (block, (output, choices)) in blocks.enumerate() {
                budget.spend((CALL_WORK + cells.len()) * terms.len())?;
                multiply(terms, block, cells);
                fold_rows(cells, output, larger);
                for (state, row) in cells.chunks_exact(self.columns).enumerate().rev() {
                    for ((choice, cell), top) in choices.iter_mut().zip(row).zip(&*output) {
                        *choice = if cell == top { state as u32 } else { *choice };
                    }
                }
            }
            Ok(())
        })
    }

    /// Writes marginals of the product of `terms`, summing at `weight`. With a positive weight,
    /// entries more than 500 times `weight` below the largest may come out as impossible.
    ///
    /// If `entropy` is given and the weight is positive, it receives the entropy of the eliminated
    /// variable given the kept ones, with probabilities in proportion to `exp(entry / weight)`.
    pub fn marginalise(
        &self,
        terms: &[Term],
        weight: f64,
        targets: &[Target],
        output: &mut [f64],
        entropy: Option<&mut f64>,
        budget: &mut Budget,
    ) -> Limited<()> {
        let marginals = Marginals { targets, output, weight, entropy };
        self.with_scratch(|cells, spare| match weight {
            0.0 => max_marginals(self, terms, marginals, cells, budget),
            _ => sum_marginals(self, terms, marginals, cells, spare, budget),
        })
    }

    /// Lends `work` a block and one spare row.
    fn with_scratch<T>(&self, work: impl FnOnce(&mut [f64], &mut [f64]) -> T) -> T {
        // Taken, not borrowed: an interrupt handler may run a query of its own on this thread.
        let mut scratch = SCRATCH.take();
        let block = self.rows * self.columns;
        scratch.resize(scratch.len().max(block + self.columns), 0.0);
        let (cells, spare) = scratch.split_at_mut(block);
        let result = work(cells, &mut spare[..self.columns]);
        SCRATCH.set(scratch);
        result
    }
}

struct Marginals<'a> {
    targets: &'a [Target<'a>],
    output: &'a mut [f64],
    weight: f64,
    entropy: Option<&'a mut f64>,
}

impl Marginals<'_> {
    #[inline(always)]
    fn update(&mut self, change: impl Fn(f64) -> f64) {
        for (_, range) in self.targets {
            self.output[range.clone()].iter_mut().for_each(|entry| *entry = change(*entry));
        }
    }

    #[inline(always)]
    fn absorb(
        &mut self,
        block: usize,
        cells: &mut [f64],
        combine: impl Fn(f64, f64) -> f64 + Copy,
    ) {
        for (map, range) in self.targets {
            let target = &mut self.output[range.clone()];
            map.walk(
                block,
                cells,
                #[inline(always)]
                |run, offset, advances| match advances {
                    true => zip_with(&mut target[offset..offset + run.len()], run, combine),
                    false => target[offset] = combine(target[offset], fold(run, combine)),
                },
            );
        }
    }
}

#[inline(always)]
fn zip_with(left: &mut [f64], right: &[f64], combine: impl Fn(f64, f64) -> f64) {
    left.iter_mut().zip(right).for_each(|(left, &right)| *left = combine(*left, right));
}

/// Combines one or more values, in eight lanes where there are enough.
#[inline(always)]
fn fold(values: &[f64], combine: impl Fn(f64, f64) -> f64 + Copy) -> f64 {
    let in_turn = |first, values: &[f64]| values.iter().copied().fold(first, combine);
    let ([first, chunks @ ..], rest) = values.as_chunks::<8>() else {
        return in_turn(values[0], &values[1..]);
    };
    let mut lanes = *first;
    chunks.iter().for_each(|chunk| zip_with(&mut lanes, chunk, combine));
    let halves: [f64; 4] = std::array::from_fn(|lane| combine(lanes[lane], lanes[lane + 4]));
    in_turn(combine(combine(halves[0], halves[2]), combine(halves[1], halves[3])), rest)
}

#[inline(always)]
fn add(first: f64, second: f64) -> f64 {
    first + second
}

/// Combines the rows of a block into `output`, column by column.
#[inline(always)]
fn fold_rows(cells: &[f64], output: &mut [f64], combine: impl Fn(f64, f64) -> f64 + Copy) {
    if let [only] = output {
        *only = fold(cells, combine);
        return;
    }
    let (first, mut rest) = cells.split_at(output.len());
    let second = rest.split_off(..output.len());
    match second {
        Some(second) => (output.iter_mut().zip(first).zip(second))
            .for_each(|((entry, &first), &second)| *entry = combine(first, second)),
        None => output.copy_from_slice(first),
    }
    while let Some(row) = rest.split_off(..output.len()) {
        zip_with(output, row, combine);
    }
}

#[inline(always)]
fn multiply(terms: &[Term], block: usize, cells: &mut [f64]) {
    match terms {
        [] => cells.fill(0.0),
        [first, rest @ ..] => {
            gather(first, block, cells, |_, value| value);
            for term in rest {
                gather(term, block, cells, add);
            }
        }
    }
}

#[inline(always)]
fn gather(term: &Term, block: usize, cells: &mut [f64], combine: impl Fn(f64, f64) -> f64 + Copy) {
    let &(map, values) = term;
    map.walk(
        block,
        cells,
        #[inline(always)]
        |run, offset, advances| match advances {
            true => zip_with(run, &values[offset..offset + run.len()], combine),
            false => {
                let value = values[offset];
                run.iter_mut().for_each(|cell| *cell = combine(*cell, value));
            }
        },
    );
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn eliminate(
    grid: &Grid,
    terms: &[Term],
    weight: f64,
    first_block: usize,
    output: &mut [f64],
    cells: &mut [f64],
    budget: &mut Budget,
) -> Limited<()> {
    let sharpness = 1.0 / weight;
    let sums = weight > 0.0 && grid.rows > 1;
    let work = (CALL_WORK + cells.len() / 4) * (terms.len() + if sums { 6 } else { 1 });
    let mut outputs = output;
    for block in first_block.. {
        let Some(output) = outputs.split_off_mut(..grid.columns) else { break };
        budget.spend(work)?;
        multiply(terms, block, cells);
        if sums && grid.rows == 2 {
            let (first, second) = cells.split_at(grid.columns);
            for ((entry, &first), &second) in output.iter_mut().zip(first).zip(second) {
                let lesser = exp(-(first - second).abs() * sharpness);
                *entry = larger(first, second) + weight * ln_normal(1.0 + lesser);
            }
            continue;
        }
        fold_rows(cells, output, larger);
        if sums {
            for row in cells.chunks_exact_mut(grid.columns) {
                zip_with(row, output, |cell, top| cell - top);
            }
            cells.iter_mut().for_each(|cell| *cell = exp(*cell * sharpness));
            let (total, rest) = cells.split_at_mut(grid.columns);
            rest.chunks_exact(grid.columns).for_each(|row| zip_with(total, row, add));
            for (top, &total) in output.iter_mut().zip(&*total) {
                *top += weight * ln_normal(total);
            }
        }
    }
    Ok(())
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn max_marginals(
    grid: &Grid,
    terms: &[Term],
    mut marginals: Marginals,
    cells: &mut [f64],
    budget: &mut Budget,
) -> Limited<()> {
    let work = (CALL_WORK + cells.len() / 4) * (terms.len() + 2 * marginals.targets.len());
    marginals.update(|_| IMPOSSIBLE);
    for block in 0..grid.blocks {
        budget.spend(work)?;
        multiply(terms, block, cells);
        marginals.absorb(block, cells, larger);
    }
    Ok(())
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn sum_marginals(
    grid: &Grid,
    terms: &[Term],
    mut marginals: Marginals,
    cells: &mut [f64],
    spare: &mut [f64],
    budget: &mut Budget,
) -> Limited<()> {
    let work = (CALL_WORK + cells.len() / 4) * (terms.len() + 3 * marginals.targets.len() + 6);
    let (weight, sharpness) = (marginals.weight, 1.0 / marginals.weight);
    // The sums are kept linear, relative to `scale`.
    let (mut scale, mut mass, mut surprise) = (IMPOSSIBLE, 0.0, 0.0);
    marginals.update(|_| 0.0);
    for block in 0..grid.blocks {
        budget.spend(work)?;
        multiply(terms, block, cells);
        let top = fold(cells, larger);
        if top > scale + HEADROOM * weight {
            if scale > IMPOSSIBLE {
                let shrink = exp((scale - top) * sharpness);
                marginals.update(|sum| sum * shrink);
                (mass, surprise) = (mass * shrink, surprise * shrink);
            }
            scale = top;
        }
        if marginals.entropy.is_some() {
            let mut rest = &mut *cells;
            spare.fill(0.0);
            while let Some(row) = rest.split_off_mut(..grid.columns) {
                for (cell, moment) in row.iter_mut().zip(&mut *spare) {
                    let exponent = larger((*cell - scale) * sharpness, -1000.0);
                    *cell = exp(exponent);
                    *moment += *cell * exponent;
                }
            }
            surprise -= fold(spare, add);
            fold_rows(cells, spare, add);
            mass += fold(spare, add);
            spare.iter_mut().for_each(|column| *column *= ln_normal(*column));
            surprise += fold(spare, add);
        } else {
            cells.iter_mut().for_each(|cell| *cell = exp((*cell - scale) * sharpness));
        }
        marginals.absorb(block, cells, add);
    }
    marginals.update(
        #[inline(always)]
        |sum| scale + weight * ln(sum),
    );
    if let Some(entropy) = marginals.entropy {
        *entropy = if mass > 0.0 { surprise / mass } else { 0.0 };
    }
    Ok(())
}

/// Replaces each value by its logarithm.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn take_logarithms(values: &mut [f64]) {
    for value in values {
        *value = ln(*value);
    }
}
