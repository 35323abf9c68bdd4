//! XML as a tree of elements that know where they stand. Declared entities are refused.

use std::borrow::Cow;

use encoding_rs::Encoding;
use quick_xml::Reader;
use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};

use super::scanner::{Fault, Name, Parsed, Scanner, Syntax};
use crate::limits::Stop;
use crate::{Result, require};

const MAX_DEPTH: usize = 100;
/// Tags, comments and stretches of text. A variable takes about forty.
const MAX_PARTS: u32 = 8_000_000;

#[derive(Default)]
pub struct Element<'a> {
    pub offset: usize,
    /// In lower case, as are the names of the attributes.
    pub tag: String,
    pub children: Vec<Self>,
    pub comments: Vec<&'a str>,
    attributes: Vec<(String, String)>,
    /// The stretches of text between comments, references and children.
    pieces: Vec<Name<'a>>,
}

/// Words or numbers in the text of an element.
struct Words;

impl Syntax for Words {
    const PUNCTUATION: &'static [u8] = b"";

    fn comment(_: &[u8], _: usize) -> Option<usize> {
        None
    }
}

/// The encoding that the XML declaration names, if the bytes open with one.
pub fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let opening = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let Ok(Event::Decl(declaration)) = Reader::from_str(&opening).read_event() else { return None };
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}

/// The document, as an element whose only child is the root, which must be `root`.
pub fn parse<'a>(text: &'a str, root: &str, stop: &Stop) -> Parsed<Element<'a>> {
    // The reader does not count a byte order mark in its positions.
    if text.starts_with('\u{feff}') {
        return Err(Fault::at(0, "it opens with two byte order marks"));
    }
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut ancestors, mut open) = (Vec::new(), Element::default());
    for events in 1u32.. {
        if events > MAX_PARTS {
            return Err(Fault::whole(format!(
                "it has over {MAX_PARTS} tags and stretches of text"
            )));
        }
        if events.is_multiple_of(1 << 12) {
            stop.check().map_err(|_| Fault::interrupted())?;
        }
        let offset = reader.buffer_position() as usize;
        let fault = |cause: &dyn ToString| Fault::at(offset, cause.to_string());
        let event = reader.read_event().map_err(|error| fault(&explain(&error)))?;
        let source = &text[offset..reader.buffer_position() as usize];
        let mut keep = |text: Cow<'a, str>| open.pieces.push(Name { offset, text });
        match event {
            Event::Start(_) if ancestors.len() == MAX_DEPTH => {
                return Err(fault(&format!("elements are nested more than {MAX_DEPTH} deep")));
            }
            Event::Start(start) => {
                ancestors.push(std::mem::replace(&mut open, Element::new(offset, &start)?));
            }
            Event::End(_) => {
                let parent = ancestors.pop().ok_or_else(|| fault(&"this closes no element"))?;
                let child = std::mem::replace(&mut open, parent);
                open.children.push(child);
            }
            Event::Text(_) => keep(source.into()),
            Event::CData(_) => keep(source["<![CDATA[".len()..source.len() - "]]>".len()].into()),
            Event::GeneralRef(_) => keep(unescape(source).map_err(|cause| fault(&cause))?),
            Event::Comment(_) => open.comments.push(source),
            Event::DocType(_) if source.contains("<!ENTITY") => {
                return Err(fault(&"it declares XML entities, which margmap does not expand"));
            }
            Event::Eof => break,
            _ => {}
        }
    }
    match &open.children[..] {
        _ if !ancestors.is_empty() => Err(open.fault("is never closed: the file ends")),
        [only] if only.tag == root => Ok(open),
        [] => Err(Fault::whole(format!("expected XML with the root <{root}>, found no element"))),
        [.., last] => Err(last.fault(&format!("stands where one <{root}> is expected"))),
    }
}

/// The library names only the kind of an error, and leaves the particulars to its source.
fn explain(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), |source| format!("{error}: {source}"))
}

impl<'a> Element<'a> {
    fn new(offset: usize, start: &BytesStart) -> Parsed<Self> {
        let mut attributes = Vec::new();
        // The check for repeated attributes takes quadratic time.
        for attribute in start.attributes().with_checks(false) {
            let attribute = attribute.map_err(|cause| Fault::at(offset, cause))?;
            let value = unescape(&attribute.value).map_err(|cause| Fault::at(offset, cause))?;
            attributes.push((attribute.key.as_ref().to_ascii_lowercase(), value.into_owned()));
        }
        let tag = start.local_name().as_ref().to_ascii_lowercase();
        Ok(Self { offset, tag, attributes, ..Self::default() })
    }

    pub fn fault(&self, cause: &str) -> Fault {
        Fault::at(self.offset, format!("<{}> {cause}", self.tag.escape_debug()))
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    pub fn all(&self, tag: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    pub fn only(&self, tag: &'static str) -> Parsed<&Self> {
        let mut found = self.all(tag);
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(only),
            _ => Err(self.fault(&format!("needs exactly one <{tag}>"))),
        }
    }

    /// Refuses other children than `known`, which might change what the model means.
    pub fn allow(&self, known: &[&str]) -> Parsed<()> {
        match self.children.iter().find(|child| !known.contains(&&*child.tag)) {
            Some(child) => Err(child.fault(&format!("is not understood within <{}>", self.tag))),
            None => Ok(()),
        }
    }

    /// The text, without the white space around it.
    pub fn text(&self) -> Name<'a> {
        let whole: String = self.pieces.iter().map(|piece| &*piece.text).collect();
        Name { offset: self.offset, text: whole.trim_ascii().to_owned().into() }
    }

    pub fn words(&self) -> Vec<Name<'a>> {
        let word = |word: &str| Name { offset: self.offset, text: word.to_owned().into() };
        self.text().text.split_ascii_whitespace().map(word).collect()
    }

    /// The entries of a table, and where each row of `states` of them starts.
    pub fn entries(&self, states: usize, stop: &Stop) -> Parsed<(Vec<f64>, Vec<usize>)> {
        self.allow(&[])?;
        let (mut values, mut offsets) = (Vec::new(), Vec::new());
        for Name { offset, text } in &self.pieces {
            let shift = |fault: Fault| Fault { offset: fault.offset.map(|o| offset + o), ..fault };
            let mut scanner = Scanner::<Words>::new(text, stop);
            while !scanner.at_end() {
                if values.len() == offsets.len() * states {
                    offsets.push(offset + scanner.position());
                }
                values.push(scanner.entry().map_err(shift)?);
            }
        }
        Ok((values, offsets))
    }
}

/// A name as the text of an element or an attribute.
pub fn spell(name: &str) -> Result<Cow<'_, str>> {
    require!(
        !name.contains(char::is_control) && name.trim_ascii() == name,
        "the name {name:?} has a control character, or a space at one end"
    );
    Ok(escape(name))
}
