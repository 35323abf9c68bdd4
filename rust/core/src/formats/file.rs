//! Reading a file's text within limits.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::scanner::{Fault, Parsed};
use crate::limits::Stop;
use crate::{Error, Result};

/// The most text in one file, after decompression.
const MAX_BYTES: usize = 1 << 30;
/// Text up to this size may be compressed by any ratio.
const ANY_RATIO_BYTES: usize = 128 << 20;
const MAX_RATIO: usize = 100;
/// The limits and Ctrl-C are checked after each piece of this size.
const PIECE_BYTES: u64 = 4 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Runs `parser` on the text of a file, and adds the file and the line to its fault.
pub fn parse<T>(path: &Path, stop: &Stop, parser: impl FnOnce(&str) -> Parsed<T>) -> Result<T> {
    let bytes = read(path, stop).map_err(|source| Error::Io { path: path.into(), source })?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let locate = |fault: Fault| Error::Format {
        path: path.into(),
        line: fault.offset.map(|offset| line_number(&text.as_bytes()[..offset])),
        cause: fault.cause,
    };
    if malformed {
        let offset = text.find(char::REPLACEMENT_CHARACTER);
        return Err(locate(Fault { offset, cause: "this is not UTF-8 text".into() }));
    }
    parser(&text).map_err(locate)
}

/// The number of the line that follows `before`, whichever way lines end.
fn line_number(before: &[u8]) -> usize {
    let count = |end: u8| before.iter().filter(|&&byte| byte == end).count();
    1 + count(b'\n').max(count(b'\r'))
}

fn read(path: &Path, stop: &Stop) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    check_size(size)?;
    let mut stored = Vec::with_capacity(size + 1);
    while read_piece(&mut file, &mut stored, stop)? {}
    if stored.starts_with(&GZIP_MAGIC) { decompress(&stored, stop) } else { Ok(stored) }
}

fn decompress(stored: &[u8], stop: &Stop) -> io::Result<Vec<u8>> {
    let mut decoder = MultiGzDecoder::new(stored);
    let mut bytes = Vec::with_capacity((8 * stored.len()).min(ANY_RATIO_BYTES));
    let explain = |error| io::Error::other(format!("cannot decompress it: {error}"));
    while read_piece(&mut decoder, &mut bytes, stop).map_err(explain)? {
        let consumed = stored.len() - decoder.get_ref().len();
        if bytes.len() > ANY_RATIO_BYTES.max(consumed.saturating_mul(MAX_RATIO)) {
            return Err(io::Error::other(format!(
                "it expands more than {MAX_RATIO} times, to over {} MiB; if you trust it, \
                 decompress it first",
                ANY_RATIO_BYTES >> 20
            )));
        }
    }
    Ok(bytes)
}

/// Appends the next piece of `source` to `bytes`, and says whether more may follow.
fn read_piece(source: &mut impl Read, bytes: &mut Vec<u8>, stop: &Stop) -> io::Result<bool> {
    stop.check().map_err(|_| io::Error::other("reading was interrupted"))?;
    let count = source.take(PIECE_BYTES).read_to_end(bytes)?;
    check_size(bytes.len())?;
    Ok(count as u64 == PIECE_BYTES)
}

fn check_size(size: usize) -> io::Result<()> {
    if size > MAX_BYTES {
        return Err(io::Error::other(format!("it is over the limit of {} GiB", MAX_BYTES >> 30)));
    }
    Ok(())
}
