//! Dataset names: what GDAL should open, what a message may show, and which local files are meant.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::gdal::vsi::VsiFile;
pub use crate::secrets::without_password;

/// The lower-case extension, without any query of a URL.
pub fn extension(name: &str) -> String {
    Path::new(without_query(name)).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn without_query(name: &str) -> &str {
    if is_url(name) { name.split('?').next().unwrap_or(name) } else { name }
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

/// The local file or folder that holds `name`, which may point inside an archive.
pub fn local_path(name: &str) -> Option<PathBuf> {
    let Some(inner) = ["/vsizip/", "/vsigzip/", "/vsitar/"].iter().find_map(|prefix| name.strip_prefix(prefix)) else {
        return Path::new(name).exists().then(|| name.into());
    };
    Path::new(&inner.replace(['{', '}'], "")).ancestors().find(|path| path.is_file()).map(Path::to_owned)
}
