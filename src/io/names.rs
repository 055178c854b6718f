//! Dataset names: what GDAL should open, what a message may show, and which local files are meant.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::ffi::vsi::VsiFile;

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

/// `text` with the password of any connection string or URL in it hidden.
pub fn without_password(text: &str) -> String {
    let mut text = text.to_string();
    if let Some(start) = text.to_ascii_lowercase().find("password=").map(|at| at + "password=".len()) {
        let rest = &text[start..];
        let length =
            rest.strip_prefix('\'').map_or(rest.find([' ', '&']), |quoted| quoted.find('\'').map(|end| end + 2));
        text.replace_range(start..length.map_or(text.len(), |length| start + length), "***");
    }
    if let Some(start) = text.find("://").map(|at| at + 3) {
        let authority = text[start..].split('/').next().unwrap_or_default();
        if let Some((colon, at)) = authority.find(':').zip(authority.rfind('@')).filter(|(colon, at)| colon < at) {
            text.replace_range(start + colon + 1..start + at, "***");
        }
    }
    text
}

/// The local file or folder that holds `name`, which may point inside an archive.
pub fn local_path(name: &str) -> Option<PathBuf> {
    let Some(inner) = ["/vsizip/", "/vsigzip/", "/vsitar/"].iter().find_map(|prefix| name.strip_prefix(prefix)) else {
        return Path::new(name).exists().then(|| name.into());
    };
    Path::new(&inner.replace(['{', '}'], "")).ancestors().find(|path| path.is_file()).map(Path::to_owned)
}
