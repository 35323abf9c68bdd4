//! The one tokenizer of the text formats, and the faults that their parsers report.

use crate::limits::Stop;

/// Ctrl-C is checked once in this many bytes.
const POLL_BYTES: usize = 1 << 20;

/// What is wrong with a text, before the file is named.
#[derive(Debug)]
pub struct Fault {
    /// The byte at which it was found, unless it concerns the whole text.
    pub offset: Option<usize>,
    pub cause: String,
}

pub type Parsed<T> = Result<T, Fault>;

impl Fault {
    pub fn at(offset: usize, cause: impl ToString) -> Self {
        Self { offset: Some(offset), cause: cause.to_string() }
    }

    pub fn whole(cause: impl ToString) -> Self {
        Self { offset: None, cause: cause.to_string() }
    }

    /// Puts the thing that was being read before the cause.
    pub fn within(self, subject: impl std::fmt::Display) -> Self {
        Self { cause: format!("{subject}: {}", self.cause), ..self }
    }
}

/// The lexical rules of one format.
pub trait Syntax {
    /// The characters that end a word, besides white space.
    const PUNCTUATION: &'static [u8];

    /// The length of the comment that starts at `position`, if one does.
    fn comment(text: &[u8], position: usize) -> Option<usize>;
}

/// The length of what is left of the line.
pub fn rest_of_line(text: &[u8], position: usize) -> usize {
    let rest = &text[position..];
    rest.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(rest.len())
}

/// A position in a text. Between calls it rests on the first byte of a token, or at the end.
pub struct Scanner<'a, S> {
    text: &'a str,
    position: usize,
    stop: &'a Stop<'a>,
    next_poll: usize,
    syntax: std::marker::PhantomData<S>,
}

impl<'a, S: Syntax> Scanner<'a, S> {
    pub fn new(text: &'a str, stop: &'a Stop<'a>) -> Self {
        let mut scanner =
            Self { text, position: 0, stop, next_poll: POLL_BYTES, syntax: Default::default() };
        scanner.advance(0);
        scanner
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn at_end(&self) -> bool {
        self.rest().is_empty()
    }

    /// The most tokens that can be left, which bounds what a declared count may allocate.
    pub fn room(&self) -> usize {
        self.rest().len().div_ceil(2)
    }

    /// Takes the next word if it is `keyword` in any letter case.
    pub fn accept_keyword(&mut self, keyword: &str) -> bool {
        let found = self.peek_word().eq_ignore_ascii_case(keyword);
        if found {
            self.advance(keyword.len());
        }
        found
    }

    /// Takes a whole number.
    #[inline]
    pub fn count(&mut self, what: &str) -> Parsed<usize> {
        let rest = self.rest();
        let (mut value, mut length) = (0u64, 0);
        // Eighteen digits cannot overflow.
        while length < 18
            && let Some(digit @ b'0'..=b'9') = rest.get(length)
        {
            value = 10 * value + u64::from(digit - b'0');
            length += 1;
        }
        if length == 0 || !self.word_ends(length) {
            return Err(self.expected(what));
        }
        self.advance(length);
        self.poll()?;
        Ok(usize::try_from(value).unwrap_or(usize::MAX))
    }

    /// Takes an entry of a table.
    #[inline]
    pub fn entry(&mut self) -> Parsed<f64> {
        let (value, length) = match *self.rest() {
            [digit @ b'0'..=b'9', b' ' | b'\n', ..] => (f64::from(digit - b'0'), 1),
            _ => match fast_float2::parse_partial::<f64, _>(self.rest()) {
                Ok((value, length))
                    if self.word_ends(length) && (0.0..f64::INFINITY).contains(&value) =>
                {
                    // Adding zero turns -0 into 0.
                    (value + 0.0, length)
                }
                _ => return Err(self.expected("a number that is finite and not negative")),
            },
        };
        self.advance(length);
        self.poll()?;
        Ok(value)
    }

    /// The fault of finding the next token instead of `what`.
    #[cold]
    pub fn expected(&self, what: &str) -> Fault {
        let Some(first) = self.text[self.position..].chars().next() else {
            let end = self.text.trim_end().len();
            return Fault::at(end, format!("expected {what}, but the file ends"));
        };
        let found: String = match self.peek_word() {
            "" => first.into(),
            word => word.chars().take(40).collect(),
        };
        Fault::at(self.position, format!("expected {what}, found {found:?}"))
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    fn peek_word(&self) -> &'a str {
        let length = (0..).find(|&length| self.word_ends(length)).unwrap_or_default();
        &self.text[self.position..self.position + length]
    }

    #[inline]
    fn word_ends(&self, length: usize) -> bool {
        let ends = |byte: &u8| byte.is_ascii_whitespace() || S::PUNCTUATION.contains(byte);
        self.rest().get(length).is_none_or(ends)
    }

    /// Moves past `length` bytes, and past the white space and comments after them.
    #[inline]
    fn advance(&mut self, length: usize) {
        let text = self.text.as_bytes();
        let mut position = self.position + length;
        while let Some(byte) = text.get(position) {
            if byte.is_ascii_whitespace() {
                position += 1;
            } else if let Some(comment) = S::comment(text, position) {
                position += comment;
            } else {
                break;
            }
        }
        self.position = position;
    }

    #[inline]
    fn poll(&mut self) -> Parsed<()> {
        if self.position >= self.next_poll {
            self.next_poll = self.position + POLL_BYTES;
            self.stop.check().map_err(|_| Fault::whole("reading was interrupted"))?;
        }
        Ok(())
    }
}
