//! What can be wrong with a request. Running out of time or memory is a status instead.

use std::path::PathBuf;

/// The result of anything that can refuse its input.
pub type Result<T> = std::result::Result<T, Error>;

/// A fault in the caller's input.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be opened, read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        source: std::io::Error,
    },
    /// A file's contents are malformed.
    #[error("{}{}: {cause}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
    Format {
        /// The file.
        path: PathBuf,
        /// The line of the fault, counted from 1, unless it concerns the whole file.
        line: Option<usize>,
        /// What is wrong there.
        cause: String,
    },
    /// A model, query or option is invalid.
    #[error("{0}")]
    Invalid(String),
    /// Every assignment that agrees with the evidence has probability zero.
    #[error(
        "the evidence is impossible: every assignment that agrees with it has probability zero"
    )]
    ImpossibleEvidence,
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::Error::Invalid(format!($($message)+)).into()),
        }
    };
}
