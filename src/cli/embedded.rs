//! The commands as calls from another language, whose keywords are the flags.

use super::job::Job;
use std::collections::BTreeMap;
use std::sync::Arc;

use clap::error::{ContextKind, ContextValue};
use clap::{Arg, ArgAction, FromArgMatches, Subcommand};
use serde_json::{Value, json};

use super::definition::Work;
use super::definition::with_whole_values;
use super::host::Host;
use crate::commands::survey;
use crate::error::guarded;
use crate::gdal::config::with_run;
use crate::io::arrow::host_write::HostOutput;
use crate::io::input::Input;
use crate::io::raster::dataset::Raster;
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::output::view;
use crate::{Cancel, Error, GeometryEncoding, Progress, Settings, Source, flag};

fn commands() -> clap::Command {
    Work::augment_subcommands(clap::Command::new("ogrcut").no_binary_name(true).subcommand_required(true))
}

fn is_switch(argument: &Arg) -> bool {
    !argument.get_action().takes_values() || argument.is_require_equals_set()
}

/// An option as Python's keyword.
fn as_keyword(name: &str, value: Option<&str>) -> String {
    let keyword = name.replace('-', "_");
    let commands = commands();
    let arguments = commands.get_subcommands().flat_map(clap::Command::get_arguments);
    match value {
        Some(value) => format!("{keyword}={value:?}"),
        None if arguments.filter(|argument| argument.get_long() == Some(name)).all(is_switch) => {
            format!("{keyword}=True")
        }
        None => keyword,
    }
}

fn describe_argument(argument: &Arg) -> Value {
    let is_switch = is_switch(argument);
    let choices = argument.get_possible_values();
    let choices = choices.iter().filter(|choice| !is_switch && !choice.is_hide_set());
    let choices: Vec<_> =
        choices.map(|choice| json!([choice.get_name(), choice.get_help().map(ToString::to_string)])).collect();
    json!({
        "name": argument.get_long().unwrap_or(argument.get_id().as_str()),
        "help": argument.get_help().map(ToString::to_string),
        "value_name": argument.get_value_names().and_then(|names| names.first()).map(|name| name.as_str()),
        "default": argument.get_default_values().first().map(|value| value.to_string_lossy()),
        "choices": choices,
        "is_positional": argument.is_positional(),
        "is_required": argument.is_required_set(),
        "is_switch": is_switch,
        "repeats": matches!(argument.get_action(), ArgAction::Append),
        "takes_commas": argument.get_value_delimiter().is_some(),
    })
}

/// Each command with its arguments, as `--help` shows them.
pub fn describe() -> Value {
    let describe_command = |command: &clap::Command| {
        let shown = command.get_arguments().filter(|argument| !argument.is_hide_set());
        json!({
            "name": command.get_name(),
            "about": command.get_about().map(ToString::to_string),
            "arguments": shown.map(describe_argument).collect::<Vec<_>>(),
        })
    };
    commands().get_subcommands().map(describe_command).collect()
}

/// A command by its name, with the values of its keywords. A switch has none, and a value may hold commas.
pub struct Call {
    pub command: String,
    pub keywords: BTreeMap<String, Vec<String>>,
}

impl Call {
    /// Keywords are parsed by the command line's own definition, so the two cannot differ.
    fn job(&self, host: &Host) -> Result<Job, Error> {
        flag::spell_with(as_keyword);
        let commands = with_whole_values(commands());
        let (mut flags, mut positionals, mut left) =
            (vec![self.command.clone()], vec!["--".to_string()], self.keywords.clone());
        let arguments = commands.find_subcommand(&self.command).into_iter().flat_map(clap::Command::get_arguments);
        // An output and further inputs have flags too, which serve wherever an earlier argument is left out.
        for argument in arguments.filter(|argument| argument.is_positional() && argument.get_id() != "output") {
            let values = left.entry(argument.get_id().to_string()).or_default();
            positionals.extend(values.drain(
                ..if matches!(argument.get_action(), ArgAction::Append) { values.len() } else { values.len().min(1) },
            ));
            if values.is_empty() {
                left.remove(argument.get_id().as_str());
            }
        }
        for (name, values) in left.into_iter().map(|(keyword, values)| (keyword.replace('_', "-"), values)) {
            flags.extend(
                values
                    .is_empty()
                    .then(|| format!("--{name}"))
                    .into_iter()
                    .chain(values.iter().map(|value| format!("--{name}={value}"))),
            );
        }
        let matches = commands.try_get_matches_from([flags, positionals].concat());
        matches.and_then(|matches| Work::from_arg_matches(&matches)).map_err(refusal)?.job(host)
    }

    /// What `--plan` would print. No dataset is opened.
    pub fn plan(&self) -> Result<Value, Error> {
        let host = Host { receiver: Some(Arc::new(crate::ArrowResult::default())), ..Host::default() };
        Ok(self.job(&host)?.work.facts())
    }

    /// Runs it, and returns what `--json` would print.
    pub fn run(
        &self,
        host: &Host,
        cancel: Cancel,
        progress: Arc<dyn Fn(Progress) + Send + Sync>,
    ) -> Result<Value, Error> {
        guarded(|| {
            let job = self.job(host)?;
            let settings = Settings { cancel, progress: Some(progress), ..job.run.settings() };
            Ok(json!(job.work.run(&settings)?))
        })
    }
}

/// What is wrong, without the usage that follows it on a terminal.
fn refusal(mut error: clap::Error) -> Error {
    let respell = |shown: &String| {
        let name = shown.strip_prefix("--").and_then(|rest| rest.split([' ', '[', '=']).next());
        name.map_or_else(|| shown.clone(), |name| name.replace('-', "_"))
    };
    for kind in [ContextKind::InvalidArg, ContextKind::PriorArg] {
        let spelled = match error.get(kind) {
            Some(ContextValue::String(shown)) => ContextValue::String(respell(shown)),
            Some(ContextValue::Strings(shown)) => ContextValue::Strings(shown.iter().map(respell).collect()),
            _ => continue,
        };
        error.insert(kind, spelled);
    }
    let rendered = error.render().to_string();
    let first = rendered.lines().take_while(|line| !line.is_empty()).map(str::trim).collect::<Vec<_>>().join(" ");
    Error::usage(first.trim_start_matches("error: "))
}

/// Gives the host's receiver the rows of a result that was written.
pub fn read_back(dataset: &str, layer: Option<String>, host: &Host, cancel: Cancel) -> Result<(), Error> {
    let Some(receiver) = host.receiver.clone() else { return Ok(()) };
    guarded(|| {
        with_run(&Settings { cancel, ..Settings::default() }, |run| {
            let input = Input::open(&Source { layer, ..Source::new(dataset) }, "", &run.report)?;
            let mut output = HostOutput { receiver, encoding: GeometryEncoding::Wkb, report: run.report.clone() };
            output.write_layer(&LayerPlan::new("", &input.schema, input.crs.as_ref()), view::rows_of(&input, run)?)
        })
    })
}

/// A PNG picture of two of the host's tables.
pub fn picture(result: &str, issues: &str, host: &Host) -> Result<Vec<u8>, Error> {
    guarded(|| {
        with_run(&Settings::default(), |run| {
            let open = |name| Input::open(&host.dataset(name), "", &run.report);
            view::picture(&open(result)?, &open(issues)?, run)
        })
    })
}

/// The box around the geometries of one of the host's tables, if it has any, found on one thread.
pub fn extent(table: &str, host: &Host) -> Result<Option<[f64; 4]>, Error> {
    with_run(&Settings { threads: Some(1), ..Settings::default() }, |run| {
        let (_, _, extent) = survey(&Input::open(&host.dataset(table), "", &run.report)?, run)?;
        Ok((!extent.is_empty()).then(|| extent.sides()))
    })
}

/// A raster's `crs` as PROJJSON, and its `width`, `height` and `transform`.
pub fn raster_grid(name: &str) -> Result<Value, Error> {
    with_run(&Settings::default(), |_| {
        let Raster { crs, size: [width, height], transform, .. } = &Raster::open(name, None)?;
        let crs = crs.as_ref().map(|crs| crs.projjson());
        Ok(json!({"crs": crs, "width": width, "height": height, "transform": transform}))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_name_only_options_that_exist() {
        let commands = commands();
        let arguments = || commands.get_subcommands().flat_map(clap::Command::get_arguments);
        for flag in flag::ALL {
            assert!(arguments().any(|argument| argument.get_long() == Some(flag.name)), "{}", flag.name);
        }
        let spelled = [("assign", Some("one")), ("allow-empty", None), ("gap-width", None)];
        assert_eq!(
            spelled.map(|(name, value)| as_keyword(name, value)),
            ["assign=\"one\"", "allow_empty=True", "gap_width"]
        );
    }
}
