//! The joint states of some variables, cut into blocks, and where each one lies in a table.
//!
//! A product of tables is never stored. It is formed one block at a time, with a row for each
//! state of the eliminated variable, so that elimination runs down contiguous rows.

use smallvec::{SmallVec, smallvec};

use super::{Scope, strides};

/// A block stays within both of these unless a single variable exceeds them.
const MAX_COLUMNS: usize = 256;
const MAX_BLOCK: usize = 2048;

/// The joint states of one variable to eliminate and of the variables that are kept.
#[derive(Clone, Debug)]
pub struct Grid {
    eliminated: Option<usize>,
    kept: Scope,
    /// The kept variables from here on change within a block, the others between blocks.
    first_inner: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) blocks: usize,
}

/// Where the joint states of a [`Grid`] lie in one table.
#[derive(Clone, Debug)]
pub struct Map {
    /// A row is a sequence of runs of this length.
    run: usize,
    /// Whether a run reads consecutive entries, and not one entry again and again.
    advances: bool,
    row_stride: usize,
    runs: usize,
    /// The offset of each run within a row, then the offset of each block.
    offsets: SmallVec<[u32; 10]>,
}

impl Grid {
    /// A grid whose results are tables over `kept`. `states` counts the states of all variables.
    pub fn new(eliminated: Option<usize>, kept: &[usize], states: &[usize]) -> Self {
        let rows = eliminated.map_or(1, |variable| states[variable]);
        let (mut first_inner, mut columns) = (kept.len(), 1);
        for &variable in kept.iter().rev() {
            let wider = columns * states[variable];
            if columns > 1 && (wider > MAX_COLUMNS || wider * rows > MAX_BLOCK) {
                break;
            }
            (first_inner, columns) = (first_inner - 1, wider);
        }
        let blocks = kept[..first_inner].iter().map(|&variable| states[variable]).product();
        Self { eliminated, kept: kept.into(), first_inner, rows, columns, blocks }
    }

    /// The variables that are kept.
    pub fn kept(&self) -> &[usize] {
        &self.kept
    }

    /// The number of joint states of the kept variables.
    pub fn kept_entries(&self) -> usize {
        self.blocks * self.columns
    }

    /// Locates this grid in a table over `scope`. Variables outside the grid stay at state 0: to
    /// fix them at another, pass the table's values from a later offset.
    pub fn map(&self, scope: &[usize], states: &[usize]) -> Map {
        let strides: SmallVec<[_; 32]> = strides(scope, states).collect();
        let stride_of = |variable| {
            strides.iter().find(|axis| axis.0 == variable).map_or(0, |&(_, stride)| stride)
        };
        let axis = |&variable: &usize| (states[variable], stride_of(variable));
        let (outer, inner) = self.kept.split_at(self.first_inner);
        let mut inner = inner.iter().rev().map(axis).peekable();

        let advances = inner.peek().is_some_and(|&(_, stride)| stride != 0);
        let step = usize::from(advances);
        let mut span = 1;
        while let Some((count, _)) = inner.next_if(|&(_, stride)| stride == span * step) {
            span *= count;
        }
        // Runs of a length known at compile time beat short loops.
        let run = match span {
            32.. => span,
            _ if span % 4 == 0 => 4,
            7.. => span,
            _ if span % 2 == 0 => 2,
            _ => 1,
        };
        let runs = self.columns / run;
        let mut offsets = smallvec![0; runs + self.blocks];
        let (of_runs, of_blocks) = offsets.split_at_mut(runs);
        fill_offsets(of_runs, [(span / run, run * step)].into_iter().chain(inner));
        fill_offsets(of_blocks, outer.iter().rev().map(axis));
        Map { run, advances, row_stride: self.eliminated.map_or(0, stride_of), runs, offsets }
    }
}

/// Writes the offset of each joint state of `axes`, given as (states, stride), fastest first.
fn fill_offsets(offsets: &mut [u32], axes: impl Iterator<Item = (usize, usize)>) {
    let mut filled = 1;
    for (states, stride) in axes {
        for entry in filled..filled * states {
            offsets[entry] = offsets[entry - filled] + stride as u32;
        }
        filled *= states;
    }
}

impl Map {
    /// Calls `visit(run, offset, advances)` on each run of one block's `cells`.
    #[inline(always)]
    pub(super) fn walk(
        &self,
        block: usize,
        cells: &mut [f64],
        mut visit: impl FnMut(&mut [f64], usize, bool),
    ) {
        // Each arm compiles to a loop of its own.
        match (self.run, self.advances) {
            (1, _) => self.walk_runs(block, cells, 1, true, &mut visit),
            (2, true) => self.walk_runs(block, cells, 2, true, &mut visit),
            (2, false) => self.walk_runs(block, cells, 2, false, &mut visit),
            (4, true) => self.walk_runs(block, cells, 4, true, &mut visit),
            (4, false) => self.walk_runs(block, cells, 4, false, &mut visit),
            (run, advances) => self.walk_runs(block, cells, run, advances, &mut visit),
        }
    }

    #[inline(always)]
    fn walk_runs(
        &self,
        block: usize,
        mut cells: &mut [f64],
        run: usize,
        advances: bool,
        visit: &mut impl FnMut(&mut [f64], usize, bool),
    ) {
        let (of_runs, of_blocks) = self.offsets.split_at(self.runs);
        let mut start = of_blocks[block] as usize;
        while let Some(row) = cells.split_off_mut(..run * self.runs) {
            for (cells, &offset) in row.chunks_exact_mut(run).zip(of_runs) {
                visit(cells, start + offset as usize, advances);
            }
            start += self.row_stride;
        }
    }
}
