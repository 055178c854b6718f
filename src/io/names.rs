//! Dataset names: what GDAL should open, what a message may show, and which local files are meant.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::gdal::vsi::{self, VsiFile};
pub use crate::secrets::without_password;
use crate::system;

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

/// Whether a resolved name is read by ranges over a network.
pub fn is_remote(name: &str) -> bool {
    ["/vsicurl/", "/vsicurl?", "/vsis3/", "/vsigs/", "/vsiaz/", "/vsiadls/", "/vsioss/", "/vsiswift/", "/vsiwebhdfs/"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

/// Whether a name is the path of a local file or folder, which need not exist, or a pattern of those.
fn is_path(name: &str) -> bool {
    // A colon may be in a file's name, or follow a driver's, as in `NETCDF:"file.nc":v`; those are in capitals.
    let is_driver =
        |word: &str| word.len() > 1 && word.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let is_connection =
        name.contains("://") || is_database(name) || name.split_once(':').is_some_and(|(word, _)| is_driver(word));
    !is_connection && !name.starts_with("/vsi") && !name.starts_with('{')
}

/// A local path with `/` between its steps, as all our code that takes names apart expects. Other names stay as they are.
pub fn with_slashes(name: &str) -> String {
    if is_path(name) { system::with_slashes(name) } else { name.into() }
}

/// The name by which GDAL can open a local path of any length.
pub fn openable(name: &str) -> String {
    let long = system::absolute(Path::new(name)).ok().filter(|path| path.to_string_lossy().starts_with(r"\\?\"));
    long.filter(|path| is_path(name) && path.exists()).map_or(name.into(), |path| path.to_string_lossy().into_owned())
}

/// Whether a name is a glob pattern, of local files or of objects in a store.
pub fn is_pattern(name: &str) -> bool {
    let is_listed = is_remote(name) && !is_url(name) || is_path(name);
    with_slashes(name).contains(['*', '?', '[']) && is_listed && !Path::new(name).exists()
}

/// The folder of a pattern that has no wildcard in it, with its slash.
pub fn root_of(pattern: &str) -> &str {
    let plain = &pattern[..pattern.find(['*', '?', '[']).unwrap_or(pattern.len())];
    &plain[..plain.rfind(std::path::is_separator).map_or(0, |slash| slash + 1)]
}

/// `s3://bucket/key` as GDAL spells it, or a local path [`with_slashes`].
pub fn in_store(name: &str) -> String {
    let as_path = |scheme| Some(format!("/vsi{scheme}/{}", name.strip_prefix(scheme)?.strip_prefix("://")?));
    ["s3", "gs", "az"].into_iter().find_map(as_path).unwrap_or_else(|| with_slashes(name))
}

pub fn is_database(name: &str) -> bool {
    name.get(..3).is_some_and(|prefix| prefix.eq_ignore_ascii_case("PG:")) || name.starts_with("postgresql://")
}

/// The name to hand to GDAL: archives and URLs get the prefix that reads them in place.
pub fn resolve(name: &str) -> String {
    let mut resolved = in_store(name);
    if is_url(name) || is_remote(&resolved) {
        vsi::forget(&if name.starts_with("http") {
            format!("/vsicurl/{name}")
        } else {
            resolved.split(['*', '[']).next().unwrap_or_default().into()
        });
    }
    if name.starts_with("http://") || name.starts_with("https://") {
        let last_byte =
            |mut file: VsiFile| file.seek(SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut [0])).is_ok();
        let serves_ranges = VsiFile::open(&format!("/vsicurl/{name}")).is_ok_and(last_byte);
        resolved.insert_str(0, if serves_ranges { "/vsicurl/" } else { "/vsicurl_streaming/" });
    }
    match extension(name).as_str() {
        "zip" if !name.starts_with("/vsizip/") => format!("/vsizip/{{{resolved}}}"),
        "gz" if (!name.starts_with("/vsi") || is_remote(name)) && !name.ends_with(".parquet.gz") => {
            format!("/vsigzip/{resolved}")
        }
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
