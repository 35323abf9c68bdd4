//! Reductions that make a problem smaller and keep its optimum, with the way back.
//!
//! Every assignment of the reduced problem lifts to one of the original with the same value.

mod reducer;
mod rules;
mod trail;

pub use reducer::Reducer;
pub use rules::Rules;
pub use trail::Trail;

use crate::Problem;
use crate::structure::Graph;

/// An independent part of a problem, with its variables numbered anew.
#[derive(Clone, Debug)]
pub struct Piece {
    /// Its tables. The constant stays with the whole.
    pub problem: Problem,
    /// The number that each of its variables has in the whole.
    pub variables: Vec<usize>,
}

impl Piece {
    /// The states of this piece's variables in an assignment of the whole.
    pub fn project(&self, whole: &[usize]) -> Vec<usize> {
        self.variables.iter().map(|&variable| whole[variable]).collect()
    }
}

/// Writes the `states` of a piece, which has these `variables`, into an assignment of the whole.
pub fn embed(variables: &[usize], states: &[usize], whole: &mut [usize]) {
    variables.iter().zip(states).for_each(|(&variable, &state)| whole[variable] = state);
}

/// The connected components of `problem`, without the variables that have one state.
pub fn split(problem: Problem) -> Vec<Piece> {
    let graph = Graph::new(&problem);
    let groups = graph.components().filter(|group| problem.states[group[0]] > 1).collect();
    gather(problem, groups)
}

/// All of `problem` as one piece, without the variables that have one state.
pub fn compact(problem: Problem) -> Piece {
    let free = (0..problem.variable_count()).filter(|&variable| problem.states[variable] > 1);
    let groups = vec![free.collect()];
    gather(problem, groups).remove(0)
}

fn gather(whole: Problem, groups: Vec<Vec<usize>>) -> Vec<Piece> {
    let mut places = vec![(0, 0); whole.variable_count()];
    let mut pieces = Vec::with_capacity(groups.len());
    for variables in groups {
        for (number, &variable) in variables.iter().enumerate() {
            places[variable] = (pieces.len(), number);
        }
        let states = variables.iter().map(|&variable| whole.states[variable]).collect();
        let maximised = variables.iter().map(|&variable| whole.maximised[variable]).collect();
        let problem = Problem { states, maximised, tables: Vec::new(), constant: 0.0 };
        pieces.push(Piece { problem, variables });
    }
    for mut table in whole.tables {
        let piece = places[table.scope[0]].0;
        table.scope.iter_mut().for_each(|variable| *variable = places[*variable].1);
        pieces[piece].problem.tables.push(table);
    }
    pieces
}
