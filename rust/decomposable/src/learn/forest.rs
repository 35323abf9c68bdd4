//! The best forest (Chow and Liu, 1968), and for each column those that tell most about it.

use margmap::limits::{Budget, Limited};

use super::Options;
use super::counts::{Column, Counter};
use super::score::{MIN_GAIN, Scorer};

const PARTNERS: usize = 24;

/// A forest that grows by Prim's method, which weighs each pair once and stores none.
pub(super) struct Forest {
    pub edges: Vec<(usize, usize)>,
    /// Each column not yet joined, with its heaviest edge into the forest if one pays.
    outside: Vec<(usize, f64, Option<usize>)>,
    /// For each column, its heaviest edges so far, heaviest first.
    heaviest: Vec<Vec<(f64, usize)>>,
}

impl Forest {
    pub fn new(n: usize) -> Self {
        let outside = (0..n).rev().map(|column| (column, MIN_GAIN, None)).collect();
        Self { edges: Vec::new(), outside, heaviest: vec![Vec::new(); n] }
    }

    /// Joins every column of a table without missing cells.
    pub fn grow(&mut self, scorer: &mut Scorer) -> Limited<()> {
        let alone = Vec::from_iter((0..self.heaviest.len()).map(|column| scorer.set(&[column])));
        let nothing = scorer.set(&[]);
        self.grow_by(|u, v| {
            let mut weight = || Some(scorer.set(&[u, v])? - alone[u]? - alone[v]? + nothing?);
            let weight = weight();
            scorer.budget.spend(10).map(|()| weight)
        })
    }

    /// Joins every column, judging each pair by the rows that hold both. Cells filled at random
    /// would hide the ties of a column with many gaps, and later draws would keep them hidden.
    pub fn grow_with_gaps(
        &mut self,
        observed: &[Column],
        options: &Options,
        budget: &mut Budget,
    ) -> Limited<()> {
        let mut counter = Counter::default();
        for Column { states, codes } in observed {
            budget.spend(3 * codes.len())?;
            let codes = codes.iter().map(|&code| code.min(*states as u16)).collect();
            counter.push(Column { states: states + 1, codes });
        }
        self.grow_by(|u, v| {
            let (height, width) = (observed[u].states, observed[v].states);
            if height * width > options.max_table_size {
                return Ok(None);
            }
            budget
                .spend(counter.work(counter.states(&[u, v])) + 60 * (height + 1) * (width + 1))?;
            let table = counter.table(&[u, v]);
            let rows = table.chunks(width + 1).take(height);
            let counts =
                Vec::from_iter(rows.flat_map(|row| &row[..width]).map(|&count| f64::from(count)));
            let of_v =
                Vec::from_iter((0..width).map(|state| counts[state..].iter().step_by(width).sum()));
            let given = |counts: &[f64]| options.score.of_table(counts, width, options.ess);
            // Scaled up to all rows, but not so far that a few rows can outweigh many.
            let share = counts.iter().sum::<f64>() / counter.rows() as f64;
            Ok(Some((given(&counts) - given(&of_v)) / share.max(0.1)))
        })
    }

    /// If it is stopped, the edges so far are still a forest.
    fn grow_by(
        &mut self,
        mut weight: impl FnMut(usize, usize) -> Limited<Option<f64>>,
    ) -> Limited<()> {
        let outside = &mut self.outside;
        while let Some(next) =
            (0..outside.len()).max_by(|&a, &b| outside[a].1.total_cmp(&outside[b].1))
        {
            let (u, _, link) = outside.swap_remove(next);
            self.edges.extend(link.map(|link| (link, u)));
            for (v, best, link) in outside.iter_mut() {
                let Some(weight) = weight(u, *v)? else { continue };
                if weight > *best {
                    (*best, *link) = (weight, Some(u));
                }
                for (a, b) in [(u, *v), (*v, u)] {
                    let list = &mut self.heaviest[a];
                    if list.get(PARTNERS - 1).is_none_or(|last| weight > last.0) {
                        list.insert(list.partition_point(|known| known.0 >= weight), (weight, b));
                        list.truncate(PARTNERS);
                    }
                }
            }
        }
        Ok(())
    }

    /// For each column, those that tell most about it, best first.
    pub fn partners(&self) -> Vec<Vec<usize>> {
        self.heaviest.iter().map(|list| list.iter().map(|&(_, other)| other).collect()).collect()
    }
}
