//! What the caller may choose. No choice is needed for a good run.

use strum::{Display, EnumString, VariantNames};

/// How the space of query assignments is explored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Algorithm {
    /// Chosen from the problem.
    #[default]
    Auto,
    /// Depth-first AND/OR branch and bound.
    Aobb,
    /// Best-first AND/OR search, which keeps the explored graph in memory.
    Aobf,
    /// Recursive best-first AND/OR search with overestimation.
    Rbfaoo,
}

/// The upper bound that guides the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Heuristic {
    /// Weighted mini-buckets with one pass of moment matching.
    WmbMm,
}

/// The settings of one run. The time limit and the interrupt belong to its [`crate::limits::Stop`].
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The search algorithm.
    pub algorithm: Algorithm,
    /// The bound; by default the algorithm's own.
    pub heuristic: Option<Heuristic>,
    /// The most variables in a mini-bucket; by default table sizes are chosen from the problem.
    pub ibound: Option<usize>,
    /// An elimination order, first eliminated first. Observed and one-state variables are passed over.
    pub order: Option<Vec<usize>>,
    /// Whether to simplify the problem before bounding it.
    pub presolve: bool,
    /// Bytes; by default half of what the process may still take.
    pub memory_limit: Option<usize>,
    /// The most bytes for the search cache, 0 for none; by default what the memory limit leaves.
    pub cache_limit: Option<usize>,
    /// How far, in natural-log units, RBFAOO follows a branch after it stops being the best.
    pub overestimation: f64,
    /// The most threads to use; by default one a core.
    pub threads: Option<usize>,
    /// Seeds the tie-breaking of orders and of local search.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::Auto,
            heuristic: None,
            ibound: None,
            order: None,
            presolve: true,
            memory_limit: None,
            cache_limit: None,
            overestimation: 1.0,
            threads: None,
            seed: 0,
        }
    }
}
