//! What must hold of any bytes given to a model's parser.

use std::path::Path;

use margmap::formats::{Dialect, Format};
use margmap::limits::Stop;

/// They are refused, or give a model that comes back the same after being written.
pub fn check_model(format: Format, bytes: &[u8]) {
    let (path, stop) = (Path::new("model"), Stop::never());
    let parse = |bytes| format.parse(bytes, path, Dialect::Auto, &stop);
    let Ok(network) = parse(bytes) else { return };
    let Ok(text) = format.print(&network, &stop) else { return };
    let again = format.parse(text.as_bytes(), path, Dialect::Standard, &stop);
    let again = again.expect("what is written can be read");
    // XDSL puts parents first, so its variables may move once.
    if format == Format::Xdsl {
        assert_eq!(format.print(&again, &stop).ok(), Some(text));
    } else {
        assert_eq!(again.model, network.model);
        let names = |network: margmap::formats::Network| {
            let variables = network.variables.into_iter().flatten();
            variables.map(|variable| (variable.name, variable.states)).collect::<Vec<_>>()
        };
        assert_eq!(names(again), names(network));
    }
}
