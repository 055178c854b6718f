//! Running a lab's command lines on Windows. A plain call of ogrcut starts it directly, and any other line goes to bash.
//!
//! Under Wine, `OGRCUT_BASH` names the bash of the Linux around it, which has GDAL's programs, and on whose path `ogrcut`
//! starts the Windows program. Wine can start that bash, but can neither wait for it nor pipe from it, so it reports in files.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{DEADLINE, Lab, OGRCUT, Outcome, wait_for, wait_within_deadline};

/// Links take a privilege on Windows, so it is a copy.
pub fn share_folder(folder: &Path, name: &Path) {
    for entry in walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap) {
        let copy = name.join(entry.path().strip_prefix(folder).unwrap());
        if entry.file_type().is_dir() { fs::create_dir(copy) } else { fs::copy(entry.path(), copy).map(drop) }.unwrap();
    }
}

/// The arguments of a line that only calls ogrcut, with no part for a shell but its quotes.
fn plain_arguments(line: &str) -> Option<Vec<String>> {
    let arguments = line.trim_start_matches("exec ").strip_prefix("ogrcut ")?.trim_end();
    let mut unquoted = arguments.split('\'').step_by(2);
    shlex::split(arguments).filter(|_| !unquoted.any(|text| text.contains(['|', '&', ';', '<', '>', '$', '\n'])))
}

impl Lab {
    /// A plain call of ogrcut, quoted as for a shell.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(OGRCUT);
        command.args(plain_arguments(line).expect("a plain call of ogrcut")).current_dir(self.0.path());
        command.env("TMP", self.path("tmp")).env_remove("RUST_BACKTRACE");
        command
    }

    pub(super) fn outcome(&self, line: &str) -> Outcome {
        if plain_arguments(line).is_none() {
            return self.outcome_in_bash(line);
        }
        let run = self.command(line).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        wait_within_deadline(run.unwrap()).unwrap_or_else(|| panic!("{line}\ndid not end within {DEADLINE:?}"))
    }

    fn outcome_in_bash(&self, line: &str) -> Outcome {
        let post = tempfile::tempdir().unwrap();
        let there = format!("../{}", post.path().file_name().unwrap().display());
        let script = format!(
            "cd '{lab}'; unset RUST_BACKTRACE; [ -z \"$WINEPREFIX\" ] || unset PROJ_DATA GDAL_DATA
             bash -e -o pipefail {there}/line >{there}/out 2>{there}/err </dev/null; echo $? >{there}/code",
            lab = format_args!("../{}", self.0.path().file_name().unwrap().display()),
        );
        fs::write(post.path().join("line"), line).unwrap();
        fs::write(post.path().join("script"), script).unwrap();
        let mut bash = Command::new(std::env::var_os("OGRCUT_BASH").unwrap_or("bash".into()));
        let started = bash.arg("script").current_dir(post.path()).env("TMP", self.path("tmp")).spawn();
        drop(started.expect("bash on PATH, or in OGRCUT_BASH"));
        let read = |name: &str| fs::read(post.path().join(name));
        let code = wait_for(line, || String::from_utf8(read("code").ok()?).ok()?.strip_suffix('\n')?.parse().ok());
        (Some(code), [read("out").unwrap(), read("err").unwrap()].concat())
    }
}
