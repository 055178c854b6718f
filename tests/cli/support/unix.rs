//! Running a lab's command lines on Unix, where bash runs them all.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{DEADLINE, Lab, OGRCUT, Outcome, wait_within_deadline};

pub fn share_folder(folder: &Path, name: &Path) {
    std::os::unix::fs::symlink(folder, name).unwrap();
}

impl Lab {
    /// A shell command line, with `ogrcut` on its path.
    pub fn command(&self, line: &str) -> Command {
        let path = format!("{}:{}", Path::new(OGRCUT).parent().unwrap().display(), std::env::var("PATH").unwrap());
        // With a bare name Rust would fork, and PROJ can then wait for ever on a lock of another test's.
        let mut command = Command::new("/usr/bin/env");
        command
            .args(["bash", "-e", "-o", "pipefail", "-c", line])
            .current_dir(self.0.path())
            .env("PATH", path)
            .env("TMPDIR", self.path("tmp"))
            .env_remove("RUST_BACKTRACE");
        command
    }

    pub(super) fn outcome(&self, line: &str) -> Outcome {
        let mut command = self.command(line);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let run = command.spawn().unwrap();
        let group = run.id();
        wait_within_deadline(run).unwrap_or_else(|| {
            self.command(&format!("kill -KILL -- -{group}")).status().unwrap();
            panic!("{line}\ndid not end within {DEADLINE:?}")
        })
    }
}
