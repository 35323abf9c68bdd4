//! The formats of the UAI inference competitions.

mod dialect;
mod lists;

use super::named::Text;
use super::network::is_bayesian;
use super::scanner::{Fault, Parsed, Scanner, Syntax, rest_of_line};
use super::{Dialect, MAX_IMPLIED, Network};
use crate::limits::Stop;
use crate::{Factor, Model, Result};

pub use lists::{parse_evidence, parse_query, read_evidence, read_order, read_query};

struct Uai;

impl Syntax for Uai {
    const PUNCTUATION: &'static [u8] = b"#";

    #[inline]
    fn comment(text: &[u8], position: usize) -> Option<usize> {
        let starts = text[position] == b'#' || text[position] == b'c' && opens_line(text, position);
        starts.then(|| rest_of_line(text, position))
    }
}

fn opens_line(text: &[u8], position: usize) -> bool {
    let before = text[..position].iter().rfind(|byte| !matches!(byte, b' ' | b'\t'));
    matches!(before, None | Some(b'\n' | b'\r'))
}

pub fn parse(text: &str, dialect: Dialect, stop: &Stop) -> Parsed<Network> {
    let mut scanner = Scanner::<Uai>::new(text, stop);
    let bayesian = scanner.accept_keyword("BAYES");
    if !bayesian && !scanner.accept_keyword("MARKOV") {
        return Err(scanner.expected("BAYES or MARKOV"));
    }
    let variables = scanner.count("the number of variables")?;
    let cardinalities = repeat(&mut scanner, variables, cardinality)?;
    let states: usize = cardinalities.iter().sum();
    if states > text.len() + MAX_IMPLIED {
        return Err(Fault::whole(format!(
            "it declares {states} states, far more than it describes"
        )));
    }

    let count = scanner.count("the number of factors")?;
    let scopes_start = scanner.position();
    let mut factors = repeat(&mut scanner, count, |scanner| {
        Ok(Factor { scope: scope(scanner, variables)?, values: Vec::new() })
    })?;
    let tables_start = scanner.position();
    for (index, factor) in factors.iter_mut().enumerate() {
        factor.values = table(&mut scanner, &factor.scope, &cardinalities)
            .map_err(|fault| fault.within(format_args!("factor {index}")))?;
    }
    if !scanner.at_end() {
        return Err(scanner.expected(&format!("the end of the file after {count} tables")));
    }

    if bayesian {
        let layout = dialect::Layout {
            scopes: &text[scopes_start..tables_start],
            tables: &text[tables_start..],
        };
        dialect::standardise(&mut factors, &cardinalities, dialect, &layout)?;
    }
    let model = Model::new(cardinalities, factors).map_err(Fault::whole)?;
    // Many BAYES files have evidence or constraints multiplied into their tables.
    let bayesian = bayesian && is_bayesian(&model);
    Ok(Network { model, variables: None, bayesian })
}

pub fn write(network: &Network, text: &mut Text) -> Result<()> {
    let (cardinalities, factors) = (network.model.cardinalities(), network.model.factors());
    let list = |numbers: &[usize]| numbers.iter().map(|n| format!(" {n}")).collect::<String>();
    text.push(&[if network.bayesian { "BAYES\n" } else { "MARKOV\n" }]);
    text.push(&[&cardinalities.len().to_string(), "\n", list(cardinalities).trim_start(), "\n"]);
    text.push(&[&factors.len().to_string(), "\n"]);
    for Factor { scope, .. } in factors {
        text.push(&[&scope.len().to_string(), &list(scope), "\n"]);
    }
    for Factor { scope, values } in factors {
        text.push(&["\n", &values.len().to_string(), "\n"]);
        for row in values.chunks(scope.last().map_or(1, |&last| cardinalities[last])) {
            text.push(&[" "]);
            text.numbers(row, " ")?;
            text.push(&["\n"]);
        }
    }
    Ok(())
}

/// Reads `count` items, without trusting the count further than the text reaches.
fn repeat<'a, T>(
    scanner: &mut Scanner<'a, Uai>,
    count: usize,
    mut item: impl FnMut(&mut Scanner<'a, Uai>) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let mut items = Vec::with_capacity(count.min(scanner.room()));
    for _ in 0..count {
        items.push(item(scanner)?);
    }
    Ok(items)
}

fn cardinality(scanner: &mut Scanner<Uai>) -> Parsed<usize> {
    let start = scanner.position();
    match scanner.count("a number of states")? {
        states @ 1..=Model::MAX_STATES => Ok(states),
        states => Err(Fault::at(
            start,
            format!("a variable has {states} states; it needs from 1 to {}", Model::MAX_STATES),
        )),
    }
}

fn scope(scanner: &mut Scanner<Uai>, variables: usize) -> Parsed<Vec<usize>> {
    let size = scanner.count("the size of a scope")?;
    repeat(scanner, size, |scanner| {
        let start = scanner.position();
        let variable = scanner.count("a variable's number")?;
        if variable >= variables {
            let range = format!("the model has {variables} variables, numbered from 0");
            return Err(Fault::at(start, format!("variable {variable} is out of range: {range}")));
        }
        Ok(variable)
    })
}

fn table(scanner: &mut Scanner<Uai>, scope: &[usize], cardinalities: &[usize]) -> Parsed<Vec<f64>> {
    let start = scanner.position();
    let declared = scanner.count("the size of its table")?;
    let states =
        scope.iter().map(|&variable| cardinalities[variable]).fold(1, usize::saturating_mul);
    if declared != states {
        let cause =
            format!("its scope has {states} joint states but its table declares {declared}");
        return Err(Fault::at(start, cause));
    }
    repeat(scanner, declared, Scanner::entry)
}
