//! Running a command line as a program: messages, signals and an exit code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::FromArgMatches;

use super::definition::with_whole_values;
use super::definition::{Cli, Command, definition};
use super::host::Host;
use super::job::Job;
use super::report::{Reporter, print, say};
use super::{signals, words};
use crate::error::Context;
use crate::secrets::without_password;
use crate::{Error, Settings};

/// The exit code of a check that found something to mend.
const HAS_DEFECTS: i32 = 3;

fn formats(json: bool) -> Result<(), Error> {
    let formats = crate::formats();
    if json {
        return print(format!("{}\n", serde_json::json!(formats)));
    }
    let line = |format: &crate::FormatInfo| {
        let can = [(format.read, "read"), (format.write, "write")].map(|(can, word)| if can { word } else { "" });
        format!("{:<18} {:<4} {:<5}  {}", format.name, can[0], can[1], format.extensions.join(" "))
            .trim_end()
            .to_string()
            + "\n"
    };
    print(formats.iter().map(line).collect::<String>())
}

fn man(folder: Option<PathBuf>) -> Result<(), Error> {
    let mut page = Vec::new();
    let written = match &folder {
        Some(folder) => std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(definition(), folder)),
        None => clap_mangen::Man::new(definition()).render(&mut page),
    };
    written.map_err(|cause| Error::Failed(format!("cannot write the man pages: {cause}"))).and_then(|()| print(page))
}

/// Returns the exit code.
fn perform(job: Job) -> Result<i32, Error> {
    if job.run.reporting.plan {
        return print(format!("{}\n", job.work.facts())).map(|()| 0);
    }
    let (reporter, verb) = (Reporter::new(&job.run.reporting), job.work.verb());
    let done = job.work.run(&Settings { progress: Some(reporter.listener()), ..job.run.settings() })?;
    reporter.close(&done, verb)?;
    Ok(if done.summaries().iter().any(|summary| summary.defects > Some(0)) { HAS_DEFECTS } else { 0 })
}

/// The parser quotes the word that it cannot place, which may be a URL with a password.
fn without_secrets(error: clap::Error) -> clap::Error {
    let said = error.render().to_string();
    let hidden = without_password(&said);
    if hidden == said || !error.use_stderr() {
        return error;
    }
    clap::Error::raw(error.kind(), hidden.trim_start_matches("error: "))
}

/// Points GDAL and PROJ at the data that comes with them in `folder`, if there is any.
pub fn use_bundled_data(folder: &Path) -> Result<(), Error> {
    crate::gdal::bundle::use_data(folder).reading(folder.display())
}

/// A portable archive has the program in `bin`, and its data in `share/ogrcut`.
fn data_of_archive() -> Option<PathBuf> {
    let program = crate::system::real_path(&std::env::current_exe().ok()?).ok()?;
    Some(program.parent()?.with_file_name("share").join("ogrcut"))
}

/// Returns the exit code.
fn execute(arguments: Vec<OsString>, host: &Host) -> Result<i32, Error> {
    data_of_archive().map_or(Ok(()), |folder| use_bundled_data(&folder))?;
    crate::serve_as_worker(arguments.clone());
    signals::follow_caller()?;
    // A program that calls this one repeats a flag for each value, so that a column's name may hold a comma.
    let parser =
        if std::env::var_os("OGRCUT_WHOLE_VALUES").is_some() { with_whole_values(definition()) } else { definition() };
    let matches = parser.try_get_matches_from(words::prepare(arguments.into_iter())?);
    let cli = matches.and_then(|matches| Cli::from_arg_matches(&matches));
    let printed = match cli.unwrap_or_else(|error| without_secrets(error).exit()).command {
        Command::Work(work) => return perform(work.job(host)?),
        Command::Info(args) => args.run(),
        Command::Formats { json } => formats(json),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "ogrcut", &mut script);
            print(script)
        }
        Command::Man { folder } => man(folder),
    };
    printed.map(|()| 0)
}

/// The library turns a decoder's panic on a damaged file into an error, which is all that a user should see.
pub fn silence_panics() {
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
}

/// Does what the `arguments` say, of which the first is the program's name, and ends the process.
pub fn main(arguments: Vec<OsString>, host: Host) -> ! {
    silence_panics();
    let outcome = std::panic::catch_unwind(|| signals::watch().and_then(|()| execute(arguments, &host)));
    let outcome = outcome.unwrap_or_else(|_| {
        Err(Error::Failed("internal error; run again with RUST_BACKTRACE=1 and report what it prints".into()))
    });
    crate::exit_cleanly(match outcome {
        Ok(code) => code,
        Err(Error::Closed) => 0,
        Err(_) if signals::interrupted() => signals::INTERRUPTED,
        Err(error) => {
            say(&format!("error: {error}"));
            if matches!(error, Error::Usage(_)) { 2 } else { 1 }
        }
    })
}
