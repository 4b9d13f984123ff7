//! Reads the table of contents of `pg_dump --format=custom`.
//!
//! It holds each object's DDL as a counted string, with the objects that it depends on, so no SQL
//! has to be split or parsed. The layout is that of `WriteHead` and `WriteToc` in PostgreSQL's
//! `pg_backup_archiver.c`: version 1.14 in PostgreSQL 12 to 15, 1.15 in 16, and 1.16 since.

/// One object, or one later step in making it.
pub struct Entry {
    pub id: i64,
    /// The OIDs of its catalogue and of its row there, or zeros for a step with no row.
    pub address: (u32, u32),
    pub name: String,
    /// Its type, such as `TABLE` or `FK CONSTRAINT`.
    pub object: String,
    pub after_rows: bool,
    pub sql: String,
    pub schema: String,
    pub needs: Vec<i64>,
}

const POST_DATA_SECTION: i64 = 4;

struct Cursor<'a> {
    rest: &'a [u8],
    integer_size: usize,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn integer(&mut self) -> Option<i64> {
        let (sign, digits) = self.take(1 + self.integer_size)?.split_first()?;
        let size = digits.iter().rev().fold(0, |size, byte| size << 8 | i64::from(*byte));
        Some(if *sign == 0 { size } else { size.wrapping_neg() })
    }

    /// A missing string reads as an empty one.
    fn text(&mut self) -> Option<&'a str> {
        let length = usize::try_from(self.integer()?).unwrap_or(0);
        std::str::from_utf8(self.take(length)?).ok()
    }

    fn skip_texts(&mut self, count: usize) -> Option<()> {
        (0..count).try_for_each(|_| self.text().map(drop))
    }
}

/// `None` unless the whole archive has the layout described above.
pub fn read(archive: &[u8]) -> Option<Vec<Entry>> {
    let (&[1, version @ 14..=255, _, integer_size, offset_size, _], rest) =
        archive.strip_prefix(b"PGDMP")?.split_first_chunk()?
    else {
        return None;
    };
    let mut cursor = Cursor { rest, integer_size: integer_size.into() };
    let compression = if version >= 15 { 1 } else { 1 + cursor.integer_size };
    let date = 7 * (1 + cursor.integer_size);
    cursor.take(compression + date)?;
    cursor.skip_texts(3)?;

    let mut entries = Vec::new();
    for _ in 0..cursor.integer()? {
        let id = cursor.integer()?;
        let _has_rows = cursor.integer()?;
        let address = (cursor.text()?.parse().ok()?, cursor.text()?.parse().ok()?);
        let (name, object) = (cursor.text()?.to_owned(), cursor.text()?.to_owned());
        let after_rows = cursor.integer()? == POST_DATA_SECTION;
        let sql = cursor.text()?.trim().trim_end_matches(';').to_owned();
        cursor.skip_texts(2)?; // The DROP and COPY statements.
        let schema = cursor.text()?.to_owned();
        cursor.skip_texts(2)?; // The tablespace and the access method.
        if version >= 16 {
            let _relation_kind = cursor.integer()?;
        }
        cursor.skip_texts(2)?; // The owner, and a flag no longer used.
        let mut needs = Vec::new();
        while let Ok(id) = cursor.text()?.parse() {
            needs.push(id);
        }
        cursor.take(1 + usize::from(offset_size))?;
        entries.push(Entry { id, address, name, object, after_rows, sql, schema, needs });
    }
    cursor.rest.is_empty().then_some(entries)
}
