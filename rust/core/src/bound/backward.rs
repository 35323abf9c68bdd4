//! The backward pass, which tells each mini-bucket what the rest of the problem makes of it.

use std::ops::Range;

use smallvec::SmallVec;

use super::MiniBuckets;
use super::forward::take;
use super::mini_buckets::{Input, MiniBucket};
use crate::limits::{Budget, Buffer, Limited};
use crate::table::math::larger;
use crate::table::{IMPOSSIBLE, Map, Term};

/// What the rest of the problem adds to each mini-bucket, as a table over its message's scope.
#[derive(Debug)]
pub struct Outside {
    places: Vec<(Map, Range<usize>)>,
    /// The tables of a mini-bucket's children lie together, from its start to the next one's.
    /// Those of the roots come last.
    starts: Vec<usize>,
    values: Buffer<f64>,
    /// The mini-buckets whose tables are filled.
    pub(super) is_wanted: Vec<bool>,
}

impl Outside {
    pub(super) fn term(&self, mini: usize) -> Term<'_> {
        let (map, range) = &self.places[mini];
        (map, &self.values[range.clone()])
    }
}

impl MiniBuckets {
    /// Room for the results of backward passes.
    pub fn outside(&self, budget: &mut Budget) -> Limited<Outside> {
        let map = |mini: &MiniBucket| (mini.grid.map(mini.grid.kept(), &self.states), 0..0);
        let mut places: Vec<_> = self.minis.iter().map(map).collect();
        let (mut starts, mut used) = (Vec::with_capacity(places.len() + 1), 0);
        for mini in &self.minis {
            starts.push(used);
            for (child, input) in self.children(mini) {
                places[child].1 = used..used + input.range.len();
                used += input.range.len();
            }
        }
        starts.push(used);
        for (_, root) in places.iter_mut().filter(|(_, range)| range.start == range.end) {
            *root = used..used + 1;
            used += 1;
        }
        budget.spend(100 * places.len())?;
        let is_wanted = self
            .buckets
            .iter()
            .flat_map(|bucket| std::iter::repeat_n(bucket.is_live, bucket.members.len()))
            .collect();
        Ok(Outside { places, starts, values: budget.memory.zeroed(used)?, is_wanted })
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
        let Outside { places, starts, values, is_wanted } = outside;
        for (mini, (_, own)) in self.minis.iter().zip(&*places) {
            if mini.grid.kept().is_empty() {
                values[own.start] = subtract(0.0, self.values[mini.message.start]);
            }
        }
        for level in self.buckets.chunk_by(|first, second| first.level == second.level).rev() {
            let members = level[0].members.start..level[level.len() - 1].members.end;
            let (values, later) = values.split_at_mut(starts[members.end]);
            let (passed, mut values) = (values.len(), &mut values[starts[members.start]..]);
            let jobs =
                members.map(|index| (index, take(&mut values, starts[index + 1] - starts[index])));
            let work = level.iter().map(|bucket| bucket.entries).sum();
            budget.each(
                jobs.filter(|(_, tables)| !tables.is_empty()),
                work,
                |(index, tables), budget| {
                    let (map, own) = &places[index];
                    let own = (map, &later[own.start - passed..own.end - passed]);
                    self.send_back(&self.minis[index], own, temperature, is_wanted, tables, budget)
                },
            )?;
        }
        Ok(())
    }

    /// Writes the outside of each child of `mini` to `tables`, given its `own`.
    fn send_back(
        &self,
        mini: &MiniBucket,
        own: Term,
        temperature: f64,
        is_wanted: &[bool],
        tables: &mut [f64],
        budget: &mut Budget,
    ) -> Limited<()> {
        let (mut targets, mut children) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
        let mut used = 0;
        for (child, input) in self.children(mini) {
            used += input.range.len();
            let is_maximum = self.minis[child].weight == 0.0 && mini.weight == 0.0;
            if is_wanted[child] && (temperature > 0.0 || is_maximum) {
                targets.push((&input.map, used - input.range.len()..used));
                children.push(&self.minis[child]);
            }
        }
        if targets.is_empty() {
            return Ok(());
        }
        let mut terms = mini.terms(&self.values);
        terms.push(own);
        mini.grid.marginalise(&terms, mini.weight, &targets, tables, None, budget)?;
        for (child, (_, range)) in children.iter().zip(&targets) {
            let ratio = match (child.weight, mini.weight) {
                (0.0, _) => 1.0,
                (weight, 0.0) => weight / temperature,
                (weight, own_weight) => weight / own_weight,
            };
            for (entry, &message) in
                tables[range.clone()].iter_mut().zip(&self.values[child.message.clone()])
            {
                *entry = subtract(ratio * *entry, message);
            }
        }
        budget.spend(tables.len() / 2)
    }

    /// The mini-buckets whose messages `mini` reads.
    fn children<'a>(
        &self,
        mini: &'a MiniBucket,
    ) -> impl Iterator<Item = (usize, &'a Input)> + use<'a> {
        let first_message = self.first_message();
        (mini.sources.iter().zip(&mini.inputs))
            .filter_map(move |(source, input)| Some((source.checked_sub(first_message)?, input)))
    }

    /// For each state of each maximised variable, how far below the bound all assignments with
    /// that state are sure to be. The last forward pass must have taken true maxima.
    pub fn regrets(&self, outside: &mut Outside, budget: &mut Budget) -> Limited<Vec<Vec<f64>>> {
        self.backward(outside, 0.0, budget)?;
        let mut regrets = vec![Vec::new(); self.states.len()];
        let maximised = self.buckets.iter().filter(|bucket| bucket.maximised);
        let mut found = vec![Vec::new(); maximised.clone().count()];
        let work = maximised.clone().map(|bucket| bucket.entries).sum();
        budget.each(maximised.clone().zip(&mut found), work, |(bucket, regrets), budget| {
            let states = self.states[bucket.variable];
            regrets.resize(states, 0.0);
            let mut marginal = vec![0.0; states];
            for index in bucket.members.clone() {
                let mini = &self.minis[index];
                let mut terms = mini.terms(&self.values);
                terms.push(outside.term(index));
                let target = [(&mini.grid.map(&[bucket.variable], &self.states), 0..states)];
                mini.grid.marginalise(&terms, 0.0, &target, &mut marginal, None, budget)?;
                for (regret, entry) in regrets.iter_mut().zip(&marginal) {
                    *regret = larger(*regret, -entry);
                }
            }
            Ok(())
        })?;
        maximised.zip(found).for_each(|(bucket, found)| regrets[bucket.variable] = found);
        Ok(regrets)
    }
}

/// Takes a message out of a marginal that includes it. What it ruled out stays ruled out.
fn subtract(marginal: f64, message: f64) -> f64 {
    if message == IMPOSSIBLE { IMPOSSIBLE } else { marginal - message }
}
