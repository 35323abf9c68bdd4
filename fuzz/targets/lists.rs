#![no_main]

use std::path::Path;

use margmap::formats::{parse_evidence, parse_query};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = parse_query(bytes, Path::new("query"));
    let _ = parse_evidence(bytes, Path::new("evidence"), None);
    let _ = parse_evidence(bytes, Path::new("evidence"), Some(1));
});
