//! A model with its names, and what makes one a Bayesian network.

use crate::{Error, Factor, Model, Result, require};

/// How far rounding may take a row's sum from 1: six entries of 0.17 are still a row.
pub const ROUNDING: f64 = 0.020_000_1;
/// Rows this close to 1 are left alone, so that saving and loading changes no bit.
const FLOATING_POINT: f64 = 1e-14;

/// The names of one variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    /// Its own name.
    pub name: String,
    /// Those of its states.
    pub states: Vec<String>,
    /// Words that say what the names stand for where they are not text. Files keep them as a
    /// property, so that a caller's numbers and Booleans come back as such.
    pub types: String,
}

/// A model with what its file says about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    /// The variables and factors.
    pub model: Model,
    /// The names, unless the format has none.
    pub variables: Option<Vec<Variable>>,
    /// Whether it is declared to be a Bayesian network: one table a variable, the child last.
    pub bayesian: bool,
}

/// A variable of a Bayesian network, as the named formats write it.
pub struct Node<'a> {
    pub variable: &'a Variable,
    pub parents: Vec<&'a Variable>,
    pub values: &'a [f64],
    /// Its place in an order that has parents before their children.
    pub rank: usize,
}

impl Network {
    /// Checks that `model` is a Bayesian network, and makes its rounded rows sum to 1.
    pub fn bayesian(model: Model, variables: Vec<Variable>) -> Result<Self> {
        let (cardinalities, mut factors) = model.into_parts();
        let tables = conditional_tables(&factors, &variables)?;
        topological_ranks(&factors, &tables, &variables)?;
        for &table in &tables {
            check_rows(&factors[table], &variables, ROUNDING)?;
        }
        for (&table, &states) in tables.iter().zip(&cardinalities) {
            factors[table].values.chunks_mut(states).for_each(normalise);
        }
        let model = Model::new(cardinalities, factors)?;
        Ok(Self { model, variables: Some(variables), bayesian: true })
    }

    /// The variables with their tables, if it is a Bayesian network, declared as one or not.
    pub(super) fn nodes(&self) -> Result<Vec<Node<'_>>> {
        let Some(variables) = &self.variables else {
            return Err(Error::Invalid("its variables have no names".into()));
        };
        let factors = self.model.factors();
        let not_bayesian = |cause| Error::Invalid(format!("it is not a Bayesian network: {cause}"));
        let tables = conditional_tables(factors, variables).map_err(not_bayesian)?;
        let ranks = topological_ranks(factors, &tables, variables).map_err(not_bayesian)?;
        let tolerance = if self.bayesian { ROUNDING } else { 1e-9 };
        let node = |((variable, table), rank): ((_, usize), _)| {
            let Factor { scope, values } = &factors[table];
            check_rows(&factors[table], variables, tolerance).map_err(not_bayesian)?;
            let parents = scope[..scope.len() - 1].iter().map(|&parent| &variables[parent]);
            Ok(Node { variable, parents: parents.collect(), values, rank })
        };
        variables.iter().zip(tables).zip(ranks).map(node).collect()
    }
}

/// Scales a row, whose sum is positive, to sum to 1.
pub fn normalise(row: &mut [f64]) {
    let sum: f64 = row.iter().sum();
    if (sum - 1.0).abs() > FLOATING_POINT {
        row.iter_mut().for_each(|entry| *entry /= sum);
    }
}

/// The parents' states in row `row` of a table, where the last parent changes fastest.
pub fn row_labels<'a>(parents: &[&'a Variable], mut row: usize) -> Vec<&'a str> {
    let mut labels = vec![""; parents.len()];
    for (label, parent) in labels.iter_mut().zip(parents).rev() {
        *label = &parent.states[row % parent.states.len()];
        row /= parent.states.len();
    }
    labels
}

/// Names row `row` of the table over `scope` in a message.
pub fn describe_row(scope: &[usize], variables: &[Variable], row: usize) -> String {
    let mut family: Vec<_> = scope.iter().map(|&variable| &variables[variable]).collect();
    let child = family.pop().map_or("", |child| &child.name);
    match row_labels(&family, row) {
        labels if labels.is_empty() => format!("the table of {child:?}"),
        labels => format!("the row {labels:?} of {child:?}"),
    }
}

/// The message for a row that does not sum to 1.
pub fn far_off(row: &str, sum: f64) -> String {
    format!("{row} sums to {}, too far from 1 for rounding", sum as f32)
}

fn check_rows(factor: &Factor, variables: &[Variable], tolerance: f64) -> Result<()> {
    let states = factor.scope.last().map_or(1, |&child| variables[child].states.len());
    for (row, values) in factor.values.chunks(states).enumerate() {
        let sum: f64 = values.iter().sum();
        let describe = || describe_row(&factor.scope, variables, row);
        require!((sum - 1.0).abs() <= tolerance, "{}", far_off(&describe(), sum));
    }
    Ok(())
}

/// The factor that has each variable last.
fn conditional_tables(factors: &[Factor], variables: &[Variable]) -> Result<Vec<usize>> {
    let mut tables = vec![None; variables.len()];
    for (number, factor) in factors.iter().enumerate() {
        let child = factor.scope.last();
        let &child = child.ok_or_else(|| Error::Invalid("a table has no variables".into()))?;
        let name = &variables[child].name;
        require!(tables[child].replace(number).is_none(), "{name:?} is the child in two tables");
    }
    let missing = |Variable { name, .. }: &_| Error::Invalid(format!("{name:?} has no table"));
    (tables.iter().zip(variables)).map(|(table, of)| table.ok_or_else(|| missing(of))).collect()
}

fn topological_ranks(
    factors: &[Factor],
    tables: &[usize],
    variables: &[Variable],
) -> Result<Vec<usize>> {
    const UNSEEN: usize = usize::MAX;
    const OPEN: usize = usize::MAX - 1;
    let parents = |child: usize| {
        let scope = &factors[tables[child]].scope;
        scope[..scope.len() - 1].iter()
    };
    let (mut ranks, mut finished) = (vec![UNSEEN; tables.len()], 0);
    for start in 0..tables.len() {
        if ranks[start] != UNSEEN {
            continue;
        }
        ranks[start] = OPEN;
        let mut path = vec![(start, parents(start))];
        while let Some((child, rest)) = path.last_mut() {
            match rest.next() {
                Some(&parent) if ranks[parent] == UNSEEN => {
                    ranks[parent] = OPEN;
                    path.push((parent, parents(parent)));
                }
                Some(&parent) => {
                    let name = &variables[parent].name;
                    require!(ranks[parent] != OPEN, "the arcs form a cycle through {name:?}");
                }
                None => {
                    ranks[*child] = finished;
                    finished += 1;
                    path.pop();
                }
            }
        }
    }
    Ok(ranks)
}
