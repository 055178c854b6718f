//! The files of a folder or a glob pattern, local or remote. A listing is whole, or it fails.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::names;
use crate::error::{Context, Error, Fallible, Result};
use crate::gdal::vsi;
use crate::system;

/// Whether readers of a folder pass over a file or folder of that name, as they do `_SUCCESS` and `_temporary`.
pub fn is_hidden(step: &str) -> bool {
    step.starts_with('.') || step.starts_with('_') && !step.contains('=')
}

/// The paths within a folder of all the files below it, with `/` between their steps.
///
/// Links are followed, except those that lead to files which are listed under their own names too.
pub fn files_under(folder: &str) -> Fallible<Vec<String>> {
    if folder.starts_with("/vsi") {
        return vsi::files_under(folder);
    }
    let within = |path: &Path| {
        let steps = path.strip_prefix(folder).unwrap_or(path).iter();
        steps.map(|step| step.to_string_lossy()).collect::<Vec<_>>().join("/")
    };
    let is_shown = |path: &str| !path.split('/').any(is_hidden);
    let (mut files, mut has_links) = (Vec::new(), false);
    for entry in WalkDir::new(folder).min_depth(1).follow_links(true) {
        match entry {
            Ok(entry) => {
                has_links |= entry.path_is_symlink();
                files.extend((!entry.file_type().is_dir()).then(|| within(entry.path())));
            }
            Err(error)
                if error.loop_ancestor().is_some() || error.path().is_some_and(|path| !is_shown(&within(path))) => {}
            Err(error) => return Err(error.into()),
        }
    }
    if has_links {
        let root = system::real_path(Path::new(folder))?;
        let shown: HashSet<PathBuf> = files.iter().filter(|file| is_shown(file)).map(|file| root.join(file)).collect();
        let is_second_name =
            |path: PathBuf| system::real_path(&path).is_ok_and(|real| real != path && shown.contains(&real));
        files.retain(|file| !is_second_name(root.join(file)));
    }
    Ok(files)
}

/// The files that a name means: itself, or those that match it as a pattern.
pub fn datasets_of(name: &str) -> Result<Vec<String>> {
    let pattern = names::in_store(name);
    if !names::is_pattern(&pattern) {
        return Ok(vec![name.into()]);
    }
    let datasets = if names::is_remote(&pattern) { remote_matches(&pattern) } else { local_matches(&pattern) };
    Some(datasets.reading(name)?)
        .filter(|all| !all.is_empty())
        .ok_or_else(|| Error::read(name, "no file matches the pattern"))
}

fn remote_matches(pattern: &str) -> Fallible<Vec<String>> {
    let (root, matcher) = (names::root_of(pattern), glob::Pattern::new(pattern)?);
    let how = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
    let files = vsi::files_under(root)?.into_iter().map(|file| format!("{root}{file}"));
    let mut files: Vec<String> = files.filter(|file| matcher.matches_with(file, how)).collect();
    files.sort();
    Ok(files)
}

fn local_matches(pattern: &str) -> Fallible<Vec<String>> {
    // The glob crate takes a plain name in a folder that may not be read to be absent, and fails only on a wildcard there.
    for (slash, _) in pattern.match_indices('/').filter(|(slash, _)| *slash >= names::root_of(pattern).len()) {
        glob::glob(&format!("{}/*", &pattern[..slash]))?.try_for_each(|entry| entry.map(drop))?;
    }
    let how = glob::MatchOptions { case_sensitive: !system::IGNORES_CASE, ..Default::default() };
    glob::glob_with(pattern, how)?.map(|file| Ok(system::with_slashes(&file?.to_string_lossy()))).collect()
}
