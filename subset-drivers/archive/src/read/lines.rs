//! A file as numbered lines of bounded length, each a row.

use std::io::{BufRead, BufReader, Read};

use subset_executor::{Error, Result};

use super::object::{self, Member};
use crate::LONGEST_LINE;

/// The key that marks the first line of a DbGate file as the table's structure.
const DBGATE_HEADER: &str = "\"__isStreamHeader\"";

pub(super) struct Lines {
    reader: BufReader<Box<dyn Read + Send>>,
    file: String,
    number: u64,
    bytes: Vec<u8>,
    after_carriage_return: bool,
}

/// One line, without its line end.
pub(super) struct Line<'a> {
    pub text: &'a str,
    file: &'a str,
    number: u64,
}

impl Line<'_> {
    /// `file:line:column` for a byte of the line.
    pub(super) fn place(&self, offset: usize) -> String {
        let before = self.text[..self.text.floor_char_boundary(offset)].chars().count();
        format!("{}:{}:{}", self.file, self.number, before + 1)
    }

    pub(super) fn error(&self, offset: usize, problem: impl Into<String>) -> Error {
        Error::File { place: self.place(offset), problem: problem.into() }
    }
}

impl Lines {
    pub(super) fn new(reader: Box<dyn Read + Send>, file: String) -> Self {
        let reader = BufReader::with_capacity(128 * 1024, reader);
        Self { reader, file, number: 0, bytes: Vec::new(), after_carriage_return: false }
    }

    /// The next row, with its keys and values in `members`.
    pub(super) fn next_row(&mut self, members: &mut Vec<Member>) -> Result<Option<Line<'_>>> {
        while self.read_line()? {
            if !self.holds_no_row(members)? {
                let line = self.line()?;
                object::parse(&line, members)?;
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// Whether the line is blank or a header.
    fn holds_no_row(&self, members: &mut Vec<Member>) -> Result<bool> {
        if !self.bytes.starts_with(b"{") && self.line()?.text.trim().is_empty() {
            return Ok(true);
        }
        // `members` is empty only until the first row is read.
        if !members.is_empty() {
            return Ok(false);
        }
        let line = self.line()?;
        object::parse(&line, members)?;
        let text = |range: &std::ops::Range<usize>| &line.text[range.clone()];
        Ok(members
            .iter()
            .any(|member| text(&member.key) == DBGATE_HEADER && text(&member.value) == "true"))
    }

    fn line(&self) -> Result<Line<'_>> {
        // Files that were joined have a byte order mark where each began.
        let bytes = self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes);
        let line = |text| Line { text, file: &self.file, number: self.number };
        str::from_utf8(bytes).map(line).map_err(|error| {
            let valid = str::from_utf8(&bytes[..error.valid_up_to()]).unwrap_or_default();
            line(valid).error(valid.len(), "the text is not UTF-8; save the file as UTF-8")
        })
    }

    /// Reads up to an LF, a CRLF or a CR. `false` at the end of the file.
    fn read_line(&mut self) -> Result<bool> {
        self.bytes.clear();
        self.number += 1;
        let error = |problem: String| Error::File {
            place: format!("{}:{}:1", self.file, self.number),
            problem,
        };
        loop {
            let chunk = self
                .reader
                .fill_buf()
                .map_err(|cause| error(format!("the file cannot be read: {cause}")))?;
            if chunk.is_empty() {
                return Ok(!self.bytes.is_empty());
            }
            if std::mem::take(&mut self.after_carriage_return) && chunk[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            let length = end.unwrap_or(chunk.len());
            if self.bytes.len() + length > LONGEST_LINE {
                return Err(error(format!(
                    "the line is longer than {} MiB; write one row a line",
                    LONGEST_LINE >> 20
                )));
            }
            self.bytes.extend_from_slice(&chunk[..length]);
            self.after_carriage_return = end.is_some_and(|end| chunk[end] == b'\r');
            self.reader.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}
