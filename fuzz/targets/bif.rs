#![no_main]

use margmap::formats::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| margmap_fuzz::check_model(Format::Bif, bytes));
