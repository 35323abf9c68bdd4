//! The primal graph: variables are neighbours when they share a table.

use crate::Problem;

/// An undirected graph over all variables of a problem.
#[derive(Clone, Debug)]
pub struct Graph {
    /// Where each variable's neighbours start, and where the last one's end.
    starts: Vec<usize>,
    neighbours: Vec<usize>,
}

impl Graph {
    /// The graph of all variables.
    pub fn new(problem: &Problem) -> Self {
        Self::among(problem, |_| true)
    }

    /// The graph in which the variables that are not `included` are fixed, and so have no edges.
    pub fn among(problem: &Problem, included: impl Fn(usize) -> bool) -> Self {
        let count = problem.variable_count();
        let scopes = || problem.tables.iter().map(|table| &table.scope);
        // Lists are laid out with room for repeats, then packed.
        let mut ends = vec![0; count + 1];
        for scope in scopes() {
            scope.iter().for_each(|&variable| ends[variable + 1] += scope.len() - 1);
        }
        (0..count).for_each(|variable| ends[variable + 1] += ends[variable]);
        let mut starts = ends.clone();
        let mut neighbours = vec![0; ends[count]];
        for scope in scopes() {
            for &variable in scope.iter().filter(|&&variable| included(variable)) {
                for &other in scope.iter().filter(|&&other| other != variable && included(other)) {
                    neighbours[ends[variable]] = other;
                    ends[variable] += 1;
                }
            }
        }
        let (mut packed, mut seen_by) = (0, vec![usize::MAX; count]);
        for variable in 0..count {
            for entry in std::mem::replace(&mut starts[variable], packed)..ends[variable] {
                let other = neighbours[entry];
                neighbours[packed] = other;
                packed += usize::from(std::mem::replace(&mut seen_by[other], variable) != variable);
            }
        }
        starts[count] = packed;
        Self { starts, neighbours }
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The variables that share a table with `variable`.
    pub fn neighbours(&self, variable: usize) -> &[usize] {
        &self.neighbours[self.starts[variable]..self.starts[variable + 1]]
    }

    /// The variables that `start` reaches, nearest first, passing over and adding to the `seen`.
    pub fn breadth_first(&self, start: usize, seen: &mut [bool]) -> Vec<usize> {
        let (mut reached, mut next) = (vec![start], 0);
        seen[start] = true;
        while let Some(&variable) = reached.get(next) {
            let unseen = |&&other: &&usize| !std::mem::replace(&mut seen[other], true);
            reached.extend(self.neighbours(variable).iter().filter(unseen));
            next += 1;
        }
        reached
    }

    /// The connected components, each in breadth-first order.
    pub fn components(&self) -> impl Iterator<Item = Vec<usize>> {
        let mut seen = vec![false; self.variable_count()];
        (0..self.variable_count()).filter_map(move |start| match seen[start] {
            true => None,
            false => Some(self.breadth_first(start, &mut seen)),
        })
    }
}
