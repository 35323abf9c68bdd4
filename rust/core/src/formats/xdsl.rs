//! GeNIe's XDSL: chance nodes with tables, and deterministic nodes.

use rustc_hash::FxHashMap;

use super::named::{Builder, Identifiers, NAME, TYPES, Text, influence_diagram, unsupported};
use super::network::Node;
use super::scanner::{Fault, Name, Parsed};
use super::xml::{self, Element, spell};
use super::{Dialect, Network, Variable};
use crate::limits::Stop;
use crate::{Factor, Result};

/// The version of pyAgrum whose order of parents is known. Others may keep it or put it right.
const KNOWN_PYAGRUM: &str = "3.3.1";

pub fn parse(text: &str, dialect: Dialect, stop: &Stop) -> Parsed<Network> {
    let document = xml::parse(text, "smile", stop)?;
    let smile = document.only("smile")?;
    let nodes = &smile.only("nodes")?.children;
    let mut builder = Builder::new(text);
    for node in nodes {
        declare(node, &mut builder)?;
    }
    if let Some(dynamic) = smile.all("dynamic").next() {
        return Err(dynamic.fault("makes this a dynamic network; unroll it in GeNIe first"));
    }
    let dialect = if dialect == Dialect::Auto { detect(&document, smile) } else { dialect };
    let cardinalities: Vec<_> = (0..nodes.len()).map(|number| builder.states(number)).collect();
    for (number, node) in nodes.iter().enumerate() {
        let parents: Vec<_> = node.all("parents").flat_map(Element::words).collect();
        let (scope, size) = builder.family(&identifier(node)?, &parents)?;
        let is_table = node.tag == "cpt";
        let table = node.only(if is_table { "probabilities" } else { "resultingstates" })?;
        let values = match is_table {
            true => table.entries(cardinalities[number], stop)?.0,
            false => indicators(table, builder.variable(number), size)?,
        };
        let mut factor = Factor { scope, values };
        builder.check_size(table.offset, &factor, size)?;
        let as_pyagrum = || Dialect::Pyagrum.standard_values(&factor, &cardinalities);
        match dialect {
            Dialect::Pyagrum => factor.values = as_pyagrum(),
            Dialect::Auto if as_pyagrum() != factor.values => {
                return Err(Dialect::doubt("it names an unknown version of aGrUM", "pyAgrum"));
            }
            _ => {}
        }
        builder.define(factor, |_| table.offset)?;
    }
    builder.finish()
}

/// Who wrote the file; still `Auto` if that leaves the order of parents in doubt.
fn detect(document: &Element, smile: &Element) -> Dialect {
    let comments = document.comments.iter().chain(&smile.comments);
    let credits = comments.filter_map(|comment| Some(comment.split_once("created by pyAgrum")?.1));
    let genie = smile.all("extensions").flat_map(|extensions| extensions.all("genie"));
    let programs = genie.filter_map(|genie| genie.attribute("app")?.strip_prefix("aGrUM"));
    match credits.chain(programs).next().map(|rest| rest.split_whitespace().next()) {
        None => Dialect::Standard,
        Some(Some(KNOWN_PYAGRUM)) => Dialect::Pyagrum,
        Some(_) => Dialect::Auto,
    }
}

fn identifier<'a>(element: &'a Element) -> Parsed<Name<'a>> {
    let text = element.attribute("id").ok_or_else(|| element.fault("has no id"))?;
    Ok(Name { offset: element.offset, text: text.into() })
}

fn declare(node: &Element, builder: &mut Builder) -> Parsed<()> {
    let id = identifier(node)?;
    match &*node.tag {
        "cpt" | "deterministic" => {}
        kind @ ("decision" | "utility" | "mau") => {
            return Err(influence_diagram(node.offset, kind, &id.text));
        }
        kind => return Err(unsupported(node.offset, kind, &id.text)),
    }
    let property = |key| {
        let mut found = node.all("property").filter(|each| each.attribute("id") == Some(key));
        found.next().map(|property| String::from(property.text()))
    };
    let states = node.all("state").map(|state| identifier(state).map(String::from));
    let variable = Variable {
        name: property(NAME).unwrap_or_else(|| id.text.to_string()),
        states: states.collect::<Parsed<_>>()?,
        types: property(TYPES).unwrap_or_default(),
    };
    builder.declare(id, variable)
}

/// The table of `size` entries of a deterministic node, which lists one state a row.
fn indicators(results: &Element, variable: &Variable, size: usize) -> Parsed<Vec<f64>> {
    let numbers: FxHashMap<&str, usize> =
        variable.states.iter().map(String::as_str).zip(0..).collect();
    let (words, rows) = (results.words(), size / numbers.len());
    if words.len() != rows {
        return Err(results.fault(&format!("needs {rows} states but has {}", words.len())));
    }
    let mut values = vec![0.0; size];
    for (row, word) in values.chunks_mut(numbers.len()).zip(words) {
        let cause = || format!("{:?} is not a state of {:?}", word.text, variable.name);
        row[*numbers.get(&*word.text).ok_or_else(|| Fault::at(word.offset, cause()))?] = 1.0;
    }
    Ok(values)
}

pub fn write(nodes: &[Node], text: &mut Text) -> Result<()> {
    let identifiers = Identifiers::new(nodes);
    // GeNIe wants parents before their children.
    let mut ordered: Vec<_> = nodes.iter().collect();
    ordered.sort_by_key(|node| node.rank);
    text.push(&["<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"]);
    text.push(&["<smile version=\"1.0\" id=\"unknown\">\n  <nodes>\n"]);
    for Node { variable, parents, values, .. } in &ordered {
        let id = identifiers.of(variable);
        text.push(&["    <cpt id=\"", id, "\">\n"]);
        for state in &variable.states {
            text.push(&["      <state id=\"", &spell(state)?, "\" />\n"]);
        }
        if !parents.is_empty() {
            text.push(&["      <parents>", &identifiers.list(parents), "</parents>\n"]);
        }
        text.push(&["      <probabilities>"]);
        text.numbers(values, " ")?;
        text.push(&["</probabilities>\n"]);
        let name = (id != variable.name).then_some((NAME, &variable.name));
        let types = (!variable.types.is_empty()).then_some((TYPES, &variable.types));
        for (key, value) in name.into_iter().chain(types) {
            text.push(&["      <property id=\"", key, "\">", &spell(value)?, "</property>\n"]);
        }
        text.push(&["    </cpt>\n"]);
    }
    text.push(&["  </nodes>\n  <extensions>\n"]);
    text.push(&["    <genie version=\"1.0\" app=\"margmap\" name=\"unknown\">\n"]);
    for Node { variable, .. } in ordered {
        let (id, name) = (identifiers.of(variable), spell(&variable.name)?);
        text.push(&["      <node id=\"", id, "\"><name>", &name, "</name></node>\n"]);
    }
    text.push(&["    </genie>\n  </extensions>\n</smile>\n"]);
    Ok(())
}
