//! AND/OR search for marginal MAP (Marinescu, Dechter and Ihler, 2015).
//!
//! All algorithms walk one [`Space`], remember subproblems in one [`Cache`], and run in slices, so
//! that the caller can report bounds, try the best guess so far, or turn to a stronger bound.

mod best_first;
mod cache;
mod ranking;
mod recursive;
mod space;
mod team;
mod walker;

pub use best_first::BestFirst;
pub use cache::{Cache, Entry};
pub use ranking::rank;
pub use recursive::Recursive;
pub use space::Space;
pub use team::Team;
pub use walker::{Counts, Walker};

use crate::Solution;
use crate::limits::{Budget, Limited};

/// Values this close are tied. It is far above rounding error and far below any that matters.
pub const TIE: f64 = 1e-10;

/// A search that can be paused.
pub trait Search {
    /// Looks for the best assignment whose value is above `floor`, which may rise from call to
    /// call. Pauses once the budget has counted `until` work. Returns whether it has finished.
    fn advance(&mut self, floor: f64, until: u64, budget: &mut Budget) -> Limited<bool>;

    /// A value that no assignment exceeds.
    fn upper_bound(&self) -> f64;

    /// The best assignment if the search has finished above the floor, and otherwise a good guess.
    fn solution(&mut self, budget: &mut Budget) -> Limited<Solution>;

    /// What the search has done so far.
    fn counts(&self) -> Counts;
}
