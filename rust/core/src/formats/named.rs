//! What the formats with names share: gathering a network, and writing text.

use rustc_hash::{FxHashMap, FxHashSet};

use super::network::{Node, ROUNDING, describe_row, far_off};
use super::scanner::{Fault, Name, Parsed};
use super::{MAX_IMPLIED, Network, Variable};
use crate::limits::Stop;
use crate::{Error, Factor, Model, Result};

/// The property under which files keep [`Variable::types`].
pub const TYPES: &str = "margmap_types";
/// The property that keeps a variable's name where its format allows only identifiers.
pub const NAME: &str = "margmap_name";

/// A Bayesian network, part by part.
pub struct Builder {
    variables: Vec<Variable>,
    /// By the identifiers with which the file refers to variables.
    numbers: FxHashMap<String, usize>,
    names: FxHashSet<String>,
    /// Where each variable is declared.
    offsets: Vec<usize>,
    tables: Vec<Option<Factor>>,
    entries_left: usize,
}

impl Builder {
    /// Starts on the network of `text`.
    pub fn new(text: &str) -> Self {
        Self {
            variables: Vec::new(),
            numbers: FxHashMap::default(),
            names: FxHashSet::default(),
            offsets: Vec::new(),
            tables: Vec::new(),
            entries_left: text.len() + MAX_IMPLIED,
        }
    }

    pub fn declare(&mut self, identifier: Name, mut variable: Variable) -> Parsed<()> {
        // They are written back without quoting.
        variable.types.retain(|character| matches!(character, 'a'..='z' | ' '));
        let offset = identifier.offset;
        let Variable { name, states, .. } = &variable;
        let mut seen = FxHashSet::default();
        let cause = if states.is_empty() {
            format!("{name:?} has no states")
        } else if let Some(state) = states.iter().find(|&state| !seen.insert(state)) {
            format!("{name:?} has the state {state:?} twice")
        } else if !self.names.insert(name.clone())
            || self.numbers.insert(identifier.into(), self.variables.len()).is_some()
        {
            format!("{name:?} is declared twice")
        } else {
            self.variables.push(variable);
            self.offsets.push(offset);
            self.tables.push(None);
            return Ok(());
        };
        Err(Fault::at(offset, cause))
    }

    pub fn knows(&self, name: &Name) -> bool {
        self.numbers.contains_key(&*name.text)
    }

    pub fn variable(&self, number: usize) -> &Variable {
        &self.variables[number]
    }

    pub fn states(&self, number: usize) -> usize {
        self.variables[number].states.len()
    }

    /// Opens the table of `child`, and returns its scope and its number of entries.
    pub fn family(&mut self, child: &Name, parents: &[Name]) -> Parsed<(Vec<usize>, usize)> {
        let fault = |name: &Name, cause| Fault::at(name.offset, format!("{:?} {cause}", name.text));
        let (mut scope, mut seen) = (Vec::new(), FxHashSet::default());
        let mut entries = 1usize;
        for name in parents.iter().chain([child]) {
            let number = self.numbers.get(&*name.text);
            let &number = number.ok_or_else(|| fault(name, "is not a declared variable"))?;
            if !seen.insert(number) {
                return Err(fault(name, "is in the same table twice"));
            }
            entries = entries.saturating_mul(self.states(number));
            scope.push(number);
        }
        if self.tables[scope[parents.len()]].is_some() {
            return Err(fault(child, "has a second table"));
        }
        self.entries_left = self.entries_left.checked_sub(entries).ok_or_else(|| {
            fault(child, "has so many parents that its table is far larger than the file")
        })?;
        Ok((scope, entries))
    }

    /// Checks the count of the values given for a whole table.
    pub fn check_size(&self, offset: usize, factor: &Factor, entries: usize) -> Parsed<()> {
        let child = &self.variables[factor.scope[factor.scope.len() - 1]].name;
        match factor.values.len() {
            found if found == entries => Ok(()),
            found => Err(Fault::at(
                offset,
                format!("the table of {child:?} needs {entries} entries but has {found}"),
            )),
        }
    }

    /// Closes a table. `offset_of` says where each of its rows stands.
    pub fn define(&mut self, factor: Factor, offset_of: impl Fn(usize) -> usize) -> Parsed<()> {
        let child = factor.scope[factor.scope.len() - 1];
        for (row, values) in factor.values.chunks(self.states(child)).enumerate() {
            let sum: f64 = values.iter().sum();
            if (sum - 1.0).abs() > ROUNDING || sum.is_nan() {
                let cause = far_off(&self.describe_row(&factor.scope, row), sum);
                return Err(Fault::at(offset_of(row), cause));
            }
        }
        self.tables[child] = Some(factor);
        Ok(())
    }

    pub fn describe_row(&self, scope: &[usize], row: usize) -> String {
        describe_row(scope, &self.variables, row)
    }

    pub fn finish(self) -> Parsed<Network> {
        if self.variables.is_empty() {
            return Err(Fault::whole("it declares no variables"));
        }
        if let Some(number) = self.tables.iter().position(Option::is_none) {
            let cause = format!("{:?} has no table", self.variables[number].name);
            return Err(Fault::at(self.offsets[number], cause));
        }
        let cardinalities = self.variables.iter().map(|variable| variable.states.len()).collect();
        Model::new(cardinalities, self.tables.into_iter().flatten().collect())
            .and_then(|model| Network::bayesian(model, self.variables))
            .map_err(Fault::whole)
    }
}

/// The [`Variable::types`] in the text of a property, if it is that property.
pub fn types_in(property: &str) -> Option<String> {
    Some(property.strip_prefix(TYPES)?.trim_matches([' ', '=', '"']).into())
}

/// The fault of meeting a part of an influence diagram.
pub fn influence_diagram(offset: usize, kind: &str, name: &str) -> Fault {
    let cause = format!(
        "{name:?} is a {kind} node, so this is an influence diagram; margmap reads Bayesian networks"
    );
    Fault::at(offset, cause)
}

/// The fault of meeting a variable that is not a discrete chance variable.
pub fn unsupported(offset: usize, kind: &str, name: &str) -> Fault {
    Fault::at(offset, format!("{name:?} is of the kind {kind:?}; margmap reads discrete tables"))
}

/// An identifier for each variable: its name if that is one, or else one made from it.
pub struct Identifiers<'a>(FxHashMap<&'a str, String>);

impl<'a> Identifiers<'a> {
    pub fn new(nodes: &[Node<'a>]) -> Self {
        let names = || nodes.iter().map(|node| &*node.variable.name);
        let mut taken: FxHashSet<String> = names().map(String::from).collect();
        let identify = |(number, name): (usize, &'a str)| {
            let mut identifier = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            if !identifier.starts_with(|c: char| c.is_ascii_alphabetic()) {
                identifier.insert(0, 'v');
            }
            while identifier != name && !taken.insert(identifier.clone()) {
                identifier += &format!("_{number}");
            }
            (name, identifier)
        };
        Self(names().enumerate().map(identify).collect())
    }

    pub fn of(&self, variable: &Variable) -> &str {
        &self.0[&*variable.name]
    }

    pub fn list(&self, variables: &[&Variable]) -> String {
        variables.iter().map(|variable| self.of(variable)).collect::<Vec<_>>().join(" ")
    }
}

/// The text of a file that is being written.
pub struct Text<'a> {
    text: String,
    stop: &'a Stop<'a>,
    numbers: usize,
}

impl<'a> Text<'a> {
    pub fn new(stop: &'a Stop<'a>) -> Self {
        Self { text: String::new(), stop, numbers: 0 }
    }

    pub fn push(&mut self, parts: &[&str]) {
        parts.iter().for_each(|part| self.text.push_str(part));
    }

    /// Writes each value with the fewest digits that read back to the same bits.
    pub fn numbers(&mut self, values: &[f64], separator: &str) -> Result<()> {
        let mut buffer = ryu::Buffer::new();
        for (place, &value) in values.iter().enumerate() {
            let digits = buffer.format(value);
            self.push(&[if place > 0 { separator } else { "" }, digits]);
            self.numbers += 1;
            if self.numbers.is_multiple_of(1 << 16) {
                self.stop.check().map_err(|_| Error::Invalid("writing was interrupted".into()))?;
            }
        }
        Ok(())
    }
}

impl From<Text<'_>> for String {
    fn from(text: Text) -> Self {
        text.text
    }
}
