//! libpq's password file and service file.

use std::{fs, path::Path};

use super::parse::Parameters;

/// The password of the first line that matches `wanted`: host, port, database and user.
pub fn password(file: &Path, wanted: [&str; 4]) -> Option<String> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&fs::metadata(file).ok()?) & 0o077 != 0 {
        tracing::warn!(file = %file.display(), "ignoring a password file that others can read");
        return None;
    }
    lines(file)?.iter().find_map(|line| {
        let mut fields = fields(line).into_iter();
        let mut matches =
            |wanted| fields.next().is_some_and(|field| field == "*" || field == wanted);
        wanted.into_iter().all(&mut matches).then(|| fields.next())?
    })
}

fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => field.push(characters.next().unwrap_or('\\')),
            ':' => fields.push(std::mem::take(&mut field)),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

/// The parameters under `[name]`.
pub fn service(file: &Path, name: &str) -> Option<Parameters> {
    let lines = lines(file)?;
    let mut lines = lines.iter().map(|line| line.trim());
    lines.find(|line| *line == format!("[{name}]"))?;
    let pairs =
        lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    Some(pairs.map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned())).collect())
}

fn lines(file: &Path) -> Option<Vec<String>> {
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines();
    Some(lines.filter(|line| !line.starts_with('#')).map(str::to_owned).collect())
}
