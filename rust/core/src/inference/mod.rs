//! Questions that only sum: evidence, marginals, scores and samples.
