//! Posterior marginals from buckets that are not split.

use super::MiniBuckets;
use crate::limits::{Budget, Limited};
use crate::table::Grid;
use crate::table::math::exp;

impl MiniBuckets {
    /// The distribution of each variable, or nothing for one that is not `wanted`. No bucket may be
    /// split or maximised, and a forward pass must have found the problem possible.
    pub fn posteriors(&self, wanted: &[bool], budget: &mut Budget) -> Limited<Vec<Vec<f64>>> {
        let mut outside = self.outside(budget)?;
        outside.is_wanted.fill(true);
        self.backward(&mut outside, 1.0, budget)?;
        let mut posteriors = vec![Vec::new(); self.states.len()];
        for bucket in self.buckets.iter().filter(|bucket| wanted[bucket.variable]) {
            let (variable, own) = (bucket.variable, bucket.members.start);
            // A message into the bucket has the variable too, and is smaller than their product.
            let sources = self.minis[own].sources.iter();
            let children = sources.filter_map(|source| source.checked_sub(self.first_message()));
            let child = children.min_by_key(|&child| self.minis[child].message.len());
            let mini = &self.minis[child.unwrap_or(own)];
            let separator = child.map(|_| Grid::new(None, mini.grid.kept(), &self.states));
            let grid = separator.as_ref().unwrap_or(&mini.grid);
            let kept = grid.map(grid.kept(), &self.states);
            let mut terms = match child {
                Some(_) => [(&kept, &self.values[mini.message.clone()])].into_iter().collect(),
                None => mini.terms(&self.values),
            };
            terms.push((&kept, outside.term(child.unwrap_or(own)).1));

            let mut posterior = vec![0.0; self.states[variable]];
            let target = [(&grid.map(&[variable], &self.states), 0..posterior.len())];
            grid.marginalise(&terms, 1.0, &target, &mut posterior, None, budget)?;
            posterior.iter_mut().for_each(|entry| *entry = exp(*entry));
            let total: f64 = posterior.iter().sum();
            posterior.iter_mut().for_each(|entry| *entry /= total);
            posteriors[variable] = posterior;
        }
        Ok(posteriors)
    }
}
