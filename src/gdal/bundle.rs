//! Pointing the GDAL that an archive or a wheel carries at its own data.
//!
//! Nothing is set in the environment, which another GDAL in the process, such as pyogrio's, would heed too.

use std::path::{Path, PathBuf};

use gdal::config::set_config_option;
use gdal::cpl::CslStringList;

use crate::error::Fallible;
use crate::system;

/// Where Debian, Fedora, SUSE and macOS keep the certificates for HTTPS.
const CERTIFICATES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Uses the folders `gdal` and `proj` in `data` for the whole process. It does nothing if they are not there.
pub fn use_data(data: &Path) -> Fallible<()> {
    if !data.join("proj").join("proj.db").is_file() {
        return Ok(());
    }
    let text = |path: PathBuf| system::absolute(&path).map(|path| path.to_string_lossy().into_owned());
    // The user's folders may add grids. Our database comes first, as it is of our version.
    let mut folders = CslStringList::new();
    let of_user = std::env::var_os("PROJ_DATA").unwrap_or_default();
    for folder in [data.join("proj")].into_iter().chain(std::env::split_paths(&of_user)).flat_map(text) {
        folders.add_string(&folder)?;
    }
    // SAFETY: the list ends in null, and GDAL copies it.
    unsafe { gdal_sys::OSRSetPROJSearchPaths(folders.as_ptr().cast()) };
    set_config_option("GDAL_DATA", &text(data.join("gdal"))?)?;
    // The system's plugins would bring the system's GDAL with them.
    set_config_option("GDAL_DRIVER_PATH", "disable")?;
    let is_chosen = ["CURL_CA_BUNDLE", "SSL_CERT_FILE"].iter().any(|name| std::env::var_os(name).is_some());
    if let Some(file) = CERTIFICATES.into_iter().find(|file| !is_chosen && Path::new(file).is_file()) {
        set_config_option("CURL_CA_BUNDLE", file)?;
    }
    Ok(())
}
