//! Inputs on which a fuzzer found a fault. The Python tests cover the formats as a whole.

use std::path::Path;

use margmap::formats::{Dialect, Format, Network};
use margmap::limits::Stop;

fn parse(format: Format, text: &str) -> margmap::Result<Network> {
    format.parse(text.as_bytes(), Path::new("model"), Dialect::Auto, &Stop::never())
}

#[test]
fn a_garbled_property_does_not_spoil_the_file_that_is_written() {
    let text = r#"variable a { type discrete [1] {x}; property margmap_types x "int"; }
                  probability (a) { table 1; }"#;
    let network = parse(Format::Bif, text).unwrap();
    let written = Format::Bif.print(&network, &Stop::never()).unwrap();
    assert_eq!(parse(Format::Bif, &written).unwrap(), network);
}
