//! A shallow pseudo tree by hypergraph decomposition (Marinescu and Dechter, 2009).
//!
//! The tables are split in two so that few variables are on both sides. Those variables form a
//! chain, below which hang the trees of what is left. Each split is grown from a random table and
//! improved by the moves of Fiduccia and Mattheyses (1982).

use std::collections::BinaryHeap;

use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashMap;

use crate::Problem;
use crate::limits::{Budget, Limited};
use crate::table::Scope;

/// The best of this many splits is taken.
const ATTEMPTS: usize = 8;
/// Each side keeps at least this share of the tables.
const LEAST_SHARE: f64 = 0.3;
/// A pass ends after this many moves that gave no better split.
const PATIENCE: usize = 200;

/// The variables that have several states, in a breadth-first walk of the tree with random ties.
pub fn dissection_order(problem: &Problem, seed: u64, budget: &mut Budget) -> Limited<Vec<usize>> {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut depths = vec![None; problem.variable_count()];
    let scopes = problem.tables.iter().map(|table| table.scope.clone());
    let mut waiting: Vec<_> = Hypergraph::new(scopes).components().map(|part| (part, 0)).collect();
    while let Some((part, mut depth)) = waiting.pop() {
        let mut chain = part.separator(&mut random, budget)?;
        chain.shuffle(&mut random);
        for variable in chain {
            depths[variable] = Some(depth);
            depth += 1;
        }
        let rest = (0..part.scopes.len())
            .map(|table| part.scope(table).filter(|&v| depths[v].is_none()).collect());
        waiting.extend(Hypergraph::new(rest).components().map(|part| (part, depth)));
    }
    let mut variables: Vec<usize> = (0..depths.len()).filter(|&v| problem.states[v] > 1).collect();
    variables.shuffle(&mut random);
    variables.sort_by_key(|&variable| depths[variable].unwrap_or(0));
    Ok(variables)
}

/// Some tables, with their variables numbered anew.
#[derive(Default)]
struct Hypergraph {
    scopes: Vec<Scope>,
    /// The tables of each variable.
    tables: Vec<Scope>,
    /// The number that each variable has in the problem.
    names: Vec<usize>,
}

impl Hypergraph {
    fn new(scopes: impl Iterator<Item = Scope>) -> Self {
        let (mut graph, mut numbers) = (Self::default(), FxHashMap::default());
        for mut scope in scopes.filter(|scope| !scope.is_empty()) {
            for variable in &mut scope {
                *variable = *numbers.entry(*variable).or_insert_with(|| {
                    graph.names.push(*variable);
                    graph.tables.push(Scope::new());
                    graph.names.len() - 1
                });
                graph.tables[*variable].push(graph.scopes.len());
            }
            graph.scopes.push(scope);
        }
        graph
    }

    fn scope(&self, table: usize) -> impl Iterator<Item = usize> {
        self.scopes[table].iter().map(|&variable| self.names[variable])
    }

    /// The tables that `start` reaches through variables not `seen` yet, nearest first.
    fn breadth_first(&self, start: usize, seen: &mut Seen) -> Vec<usize> {
        let (mut reached, mut next) = (Vec::new(), 0);
        let mut is_new = |table: &usize| !std::mem::replace(&mut seen.tables[*table], true);
        reached.extend(Some(start).filter(&mut is_new));
        while let Some(&table) = reached.get(next) {
            for &variable in &self.scopes[table] {
                if !std::mem::replace(&mut seen.variables[variable], true) {
                    reached.extend(self.tables[variable].iter().copied().filter(&mut is_new));
                }
            }
            next += 1;
        }
        reached
    }

    fn unseen(&self) -> Seen {
        Seen { tables: vec![false; self.scopes.len()], variables: vec![false; self.names.len()] }
    }

    fn components(&self) -> impl Iterator<Item = Self> {
        let mut seen = self.unseen();
        (0..self.scopes.len())
            .map(move |start| self.breadth_first(start, &mut seen))
            .filter(|tables| !tables.is_empty())
            .map(|tables| Self::new(tables.into_iter().map(|table| self.scope(table).collect())))
    }

    /// The variables on both sides of a good split of this connected graph; all, if it has one table.
    fn separator(&self, random: &mut SmallRng, budget: &mut Budget) -> Limited<Vec<usize>> {
        let mut best = self.names.clone();
        for _ in 0..ATTEMPTS.min(self.scopes.len() - 1) {
            let mut split = Split::grown(self, random.random_range(0..self.scopes.len()));
            while split.improve(budget)? {}
            let cut =
                (0..self.names.len()).filter(|&variable| !split.counts[variable].contains(&0));
            let cut: Vec<usize> = cut.map(|variable| self.names[variable]).collect();
            if cut.len() < best.len() {
                best = cut;
            }
        }
        Ok(best)
    }
}

struct Seen {
    tables: Vec<bool>,
    variables: Vec<bool>,
}

struct Split<'a> {
    graph: &'a Hypergraph,
    sides: Vec<usize>,
    sizes: [usize; 2],
    /// How many of each variable's tables are on each side.
    counts: Vec<[usize; 2]>,
}

impl<'a> Split<'a> {
    /// Puts the half of the tables that is nearest to `start` on one side.
    fn grown(graph: &'a Hypergraph, start: usize) -> Self {
        let size = graph.scopes.len();
        let counts = graph.tables.iter().map(|tables| [tables.len(), 0]).collect();
        let mut split = Self { graph, sides: vec![0; size], sizes: [size, 0], counts };
        let nearest = graph.breadth_first(start, &mut graph.unseen());
        nearest[..size / 2].iter().for_each(|&table| split.flip(table));
        split
    }

    fn flip(&mut self, table: usize) {
        let from = self.sides[table];
        self.sides[table] = 1 - from;
        let variables = self.graph.scopes[table].iter();
        variables.for_each(|&variable| move_one(&mut self.counts[variable], from));
        move_one(&mut self.sizes, from);
    }

    /// How many fewer variables would be on both sides if `table` changed its side.
    fn gain(&self, table: usize) -> isize {
        let from = self.sides[table];
        let counts = self.graph.scopes[table].iter().map(|&variable| self.counts[variable]);
        counts.map(|count| isize::from(count[from] == 1) - isize::from(count[1 - from] == 0)).sum()
    }

    /// Moves tables, each at most once and best first, then goes back to the best split on the way.
    fn improve(&mut self, budget: &mut Budget) -> Limited<bool> {
        let size = self.sides.len();
        budget.spend(50 * size)?;
        let least = (LEAST_SHARE * size as f64).ceil() as usize;
        // Of equal gains the latest is taken, so that neighbours move together.
        let mut queue: BinaryHeap<_> =
            (0..size).map(|table| (self.gain(table), 0, table)).collect();
        let (mut moves, mut has_moved) = (Vec::new(), vec![false; size]);
        let (mut total, mut best, mut kept) = (0, 0, 0);
        while let Some((gain, _, table)) = queue.pop().filter(|_| moves.len() < kept + PATIENCE) {
            budget.spend(100)?;
            let from = self.sides[table];
            if has_moved[table] || gain != self.gain(table) || self.sizes[from] <= least {
                continue;
            }
            self.flip(table);
            has_moved[table] = true;
            moves.push(table);
            total += gain;
            if total > best {
                (best, kept) = (total, moves.len());
            }
            for &variable in &self.graph.scopes[table] {
                if self.counts[variable][from] <= 1 || self.counts[variable][1 - from] <= 2 {
                    let others = self.graph.tables[variable].iter().filter(|&&t| !has_moved[t]);
                    queue.extend(others.map(|&other| (self.gain(other), moves.len(), other)));
                }
            }
        }
        moves[kept..].iter().for_each(|&table| self.flip(table));
        Ok(best > 0)
    }
}

fn move_one(counts: &mut [usize; 2], from: usize) {
    counts[from] -= 1;
    counts[1 - from] += 1;
}
