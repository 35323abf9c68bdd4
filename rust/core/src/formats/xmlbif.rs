//! XMLBIF 0.3, as Weka, SamIam, pgmpy and pyAgrum write it.

use super::named::{Builder, TYPES, Text, influence_diagram, types_in, unsupported};
use super::network::Node;
use super::scanner::Parsed;
use super::xml::{self, Element, spell};
use super::{Network, Variable};
use crate::limits::Stop;
use crate::{Factor, Result};

pub fn parse(text: &str, stop: &Stop) -> Parsed<Network> {
    let document = xml::parse(text, "bif", stop)?;
    let network = document.only("bif")?.only("network")?;
    network.allow(&["name", "property", "variable", "definition"])?;
    let mut builder = Builder::new(text);
    for element in network.all("variable") {
        declare(element, &mut builder)?;
    }
    for definition in network.all("definition") {
        definition.allow(&["for", "given", "table", "property"])?;
        let parents: Vec<_> = definition.all("given").map(Element::text).collect();
        let (scope, size) = builder.family(&definition.only("for")?.text(), &parents)?;
        let table = definition.only("table")?;
        let (values, offsets) = table.entries(builder.states(scope[parents.len()]), stop)?;
        let factor = Factor { scope, values };
        builder.check_size(table.offset, &factor, size)?;
        builder.define(factor, |row| offsets[row])?;
    }
    builder.finish()
}

fn declare(element: &Element, builder: &mut Builder) -> Parsed<()> {
    let name = element.only("name")?.text();
    match &*element.attribute("type").unwrap_or("nature").to_ascii_lowercase() {
        "nature" | "chance" | "discrete" => {}
        kind @ ("decision" | "utility") => {
            return Err(influence_diagram(element.offset, kind, &name.text));
        }
        kind => return Err(unsupported(element.offset, kind, &name.text)),
    }
    element.allow(&["name", "outcome", "property"])?;
    let types = element.all("property").find_map(|property| types_in(&property.text().text));
    let variable = Variable {
        name: name.text.to_string(),
        states: element.all("outcome").map(|outcome| outcome.text().into()).collect(),
        types: types.unwrap_or_default(),
    };
    builder.declare(name, variable)
}

pub fn write(nodes: &[Node], text: &mut Text) -> Result<()> {
    text.push(&["<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<BIF VERSION=\"0.3\">\n"]);
    text.push(&["<NETWORK>\n<NAME>unknown</NAME>\n"]);
    for Node { variable, .. } in nodes {
        text.push(&["<VARIABLE TYPE=\"nature\">\n  <NAME>", &spell(&variable.name)?, "</NAME>\n"]);
        for state in &variable.states {
            text.push(&["  <OUTCOME>", &spell(state)?, "</OUTCOME>\n"]);
        }
        if !variable.types.is_empty() {
            text.push(&["  <PROPERTY>", TYPES, " = ", &variable.types, "</PROPERTY>\n"]);
        }
        text.push(&["</VARIABLE>\n"]);
    }
    for Node { variable, parents, values, .. } in nodes {
        text.push(&["<DEFINITION>\n  <FOR>", &spell(&variable.name)?, "</FOR>\n"]);
        for parent in parents {
            text.push(&["  <GIVEN>", &spell(&parent.name)?, "</GIVEN>\n"]);
        }
        text.push(&["  <TABLE>"]);
        for row in values.chunks(variable.states.len()) {
            text.push(&["\n    "]);
            text.numbers(row, " ")?;
        }
        text.push(&["\n  </TABLE>\n</DEFINITION>\n"]);
    }
    text.push(&["</NETWORK>\n</BIF>\n"]);
    Ok(())
}
