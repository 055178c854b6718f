//! Dataset names: what GDAL should open, what a message may show, and which local files are meant.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::error::Cause;
use crate::gdal::vsi::VsiFile;

/// The lower-case extension, without any query of a URL.
pub fn extension(name: &str) -> String {
    let path = if is_url(name) { name.split('?').next().unwrap_or(name) } else { name };
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_url(name: &str) -> bool {
    name.contains("http://") || name.contains("https://")
}

pub fn is_database(name: &str) -> bool {
    name.get(..3).is_some_and(|prefix| prefix.eq_ignore_ascii_case("PG:")) || name.starts_with("postgresql://")
}

/// The name to hand to GDAL: archives and URLs get the prefix that reads them in place.
pub fn resolve(name: &str) -> String {
    let mut resolved = name.to_string();
    if name.starts_with("http://") || name.starts_with("https://") {
        let last_byte =
            |mut file: VsiFile| file.seek(SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut [0])).is_ok();
        let serves_ranges = VsiFile::open(&format!("/vsicurl/{name}")).is_ok_and(last_byte);
        resolved.insert_str(0, if serves_ranges { "/vsicurl/" } else { "/vsicurl_streaming/" });
    }
    match extension(name).as_str() {
        "zip" if !name.starts_with("/vsizip/") => format!("/vsizip/{{{resolved}}}"),
        "gz" if !name.starts_with("/vsi") => format!("/vsigzip/{resolved}"),
        _ => resolved,
    }
}

/// `text` with the password of every connection string and URL in it hidden.
pub fn without_password(text: &str) -> String {
    hide_url_passwords(&hide_keyword_passwords(text))
}

/// GDAL quotes connection strings in its errors. One that shows a password is replaced, sources and all.
pub fn without_password_in(cause: Cause) -> Cause {
    let said = cause.to_string();
    let hidden = without_password(&said);
    if hidden == said { cause } else { hidden.into() }
}

fn hide_keyword_passwords(mut rest: &str) -> String {
    const KEYWORD: &str = "password";
    let mut shown = String::new();
    while let Some(at) = rest.to_ascii_lowercase().find(KEYWORD) {
        let after_keyword = &rest[at + KEYWORD.len()..];
        let value = after_keyword.trim_start().strip_prefix('=').map(str::trim_start);
        let remainder = value.unwrap_or(after_keyword);
        shown.push_str(&rest[..rest.len() - remainder.len()]);
        rest = remainder;
        if value.is_some() {
            shown.push_str("***");
            rest = &rest[value_length(rest)..];
        }
    }
    shown + rest
}

/// The length of the value that `text` starts with: in single quotes, or up to a space or `&`. A backslash escapes.
fn value_length(text: &str) -> usize {
    let is_quoted = text.starts_with('\'');
    let mut is_escaped = false;
    for (at, letter) in text.char_indices().skip(usize::from(is_quoted)) {
        match letter {
            '\'' if is_quoted && !is_escaped => return at + 1,
            ' ' | '&' if !is_quoted && !is_escaped => return at,
            _ => is_escaped = letter == '\\',
        }
    }
    text.len()
}

fn hide_url_passwords(mut rest: &str) -> String {
    let mut shown = String::new();
    while let Some(start) = rest.find("://").map(|at| at + "://".len()) {
        shown.push_str(&rest[..start]);
        rest = &rest[start..];
        let authority = rest.split('/').next().unwrap_or_default();
        if let Some((colon, at)) = authority.find(':').zip(authority.rfind('@')).filter(|(colon, at)| colon < at) {
            shown.push_str(&rest[..=colon]);
            shown.push_str("***");
            rest = &rest[at..];
        }
    }
    shown + rest
}

/// The local file or folder that holds `name`, which may point inside an archive.
pub fn local_path(name: &str) -> Option<PathBuf> {
    let Some(inner) = ["/vsizip/", "/vsigzip/", "/vsitar/"].iter().find_map(|prefix| name.strip_prefix(prefix)) else {
        return Path::new(name).exists().then(|| name.into());
    };
    Path::new(&inner.replace(['{', '}'], "")).ancestors().find(|path| path.is_file()).map(Path::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_password_is_hidden() {
        for (given, shown) in [
            ("PG:password=a user=x, PG:PASSWORD=b", "PG:password=*** user=x, PG:PASSWORD=***"),
            (r"PG:password = 'a \' b' user=x", "PG:password = *** user=x"),
            ("postgresql://x:a@h/d and https://y:b@h", "postgresql://x:***@h/d and https://y:***@h"),
            ("postgresql://h/d?password=a&user=x", "postgresql://h/d?password=***&user=x"),
            ("passwords.gpkg", "passwords.gpkg"),
        ] {
            assert_eq!(without_password(given), shown);
        }
    }
}
