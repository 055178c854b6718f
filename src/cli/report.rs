//! Progress and the closing summary, on standard error.

use crate::summary::spelled_area;
use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::job::Done;
use crate::{Error, Progress, Summary};

const JSON_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Display {
    Auto,
    Json,
    None,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Reporting")]
pub struct ReportingArgs {
    /// Print only warnings and errors
    #[arg(short, long)]
    quiet: bool,
    /// Keep the work folder, and log time and memory for each stage
    #[arg(long)]
    pub debug: bool,
    /// Print the summary as JSON, on standard output
    #[arg(long)]
    json: bool,
    /// Do nothing, and print as JSON whether the command streams, reduces or needs the whole layer
    #[arg(long)]
    pub plan: bool,
    /// Bars on a terminal, a line of JSON for each advance, or nothing
    #[arg(long, value_name = "HOW", default_value = "auto")]
    progress: Display,
}

/// Writes a line to standard error, which may be closed.
pub fn say(line: &str) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Writes to standard output, whose reader may leave early.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut out = std::io::stdout();
    out.write_all(text.as_ref()).and_then(|()| out.flush()).map_err(|cause| {
        if crate::system::is_closed_pipe(&cause) {
            Error::Closed
        } else {
            Error::Failed(format!("cannot write standard output: {cause}"))
        }
    })
}

struct Stage {
    progress: Progress,
    started: Instant,
    told: Instant,
    bar: Option<ProgressBar>,
}

struct State {
    how: ReportingArgs,
    stage: Mutex<Option<Stage>>,
}

pub struct Reporter(Arc<State>, Instant);

fn peak_memory() -> Option<String> {
    Some(format!(", peak memory {} MB", crate::system::peak_memory()? >> 20))
}

impl State {
    fn begin(&self, progress: Progress) -> Stage {
        let bar =
            (self.how.progress == Display::Auto && !self.how.quiet && std::io::stderr().is_terminal()).then(|| {
                let template = if progress.total.is_some() {
                    "{prefix:>8} {wide_bar} {human_pos}/{human_len} {eta}"
                } else {
                    "{prefix:>8} {spinner} {human_pos}"
                };
                let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
                ProgressBar::new(progress.total.unwrap_or(0)).with_style(style).with_prefix(progress.stage)
            });
        self.tell(&progress);
        Stage { progress, started: Instant::now(), told: Instant::now(), bar }
    }

    fn tell(&self, progress: &Progress) {
        if self.how.progress == Display::Json {
            say(&serde_json::json!(progress).to_string());
        }
    }

    fn end(&self, stage: Option<Stage>) {
        let Some(Stage { progress, started, bar, .. }) = stage else { return };
        self.tell(&progress);
        if let Some(bar) = bar {
            bar.finish_and_clear();
        }
        if self.how.debug {
            say(&format!(
                "debug: {} took {:.3} s{}",
                progress.stage,
                started.elapsed().as_secs_f64(),
                peak_memory().unwrap_or_default()
            ));
        }
    }

    /// Threads report in any order, so a count may be below the last. A count of zero starts a stage.
    fn advance(&self, progress: Progress) {
        let mut current = self.stage.lock().unwrap_or_else(PoisonError::into_inner);
        match current.as_mut().filter(|stage| stage.progress.stage == progress.stage && progress.done > 0) {
            Some(stage) => {
                stage.progress.done = stage.progress.done.max(progress.done);
                if let Some(bar) = &stage.bar {
                    bar.set_position(stage.progress.done);
                }
                if stage.told.elapsed() >= JSON_INTERVAL {
                    stage.told = Instant::now();
                    self.tell(&stage.progress);
                }
            }
            None => {
                self.end(current.take());
                *current = Some(self.begin(progress));
            }
        }
    }

    fn stop(&self) {
        self.end(self.stage.lock().unwrap_or_else(PoisonError::into_inner).take());
    }
}

fn account(summary: &Summary, verb: &str) -> Vec<String> {
    if !summary.layers.is_empty() {
        return summary.layers.iter().flat_map(|layer| account(layer, verb)).collect();
    }
    let place = |dataset: &String, layer: &Option<String>| {
        layer.as_ref().map_or(dataset.clone(), |layer| format!("{dataset}, layer {layer}"))
    };
    let counted = |count: u64, noun: &str| format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" });
    let features = counted(summary.rows_in, "feature");
    let rows = counted(summary.rows_out, "row");
    let [cut, dropped, repaired] = [summary.cut, summary.dropped, summary.repaired].map(HumanCount);
    let changed = if verb.is_empty() { String::new() } else { format!("{cut} {verb}, ") };
    let land = summary
        .gained_m2
        .zip(summary.lost_m2)
        .map(|(gained, lost)| format!("; {} gained, {} lost", spelled_area(gained), spelled_area(lost)));
    let mut lines = vec![match &summary.output {
        Some(output) if let Some([width, height]) = summary.cells => {
            let outside = summary
                .outside
                .filter(|amount| *amount != 0.0)
                .map(|amount| format!("; a sum of {amount} fell outside"));
            format!(
                "{features} in, {width} by {height} cells out ({dropped} dropped, {repaired} repaired): {output}{}",
                outside.unwrap_or_default()
            )
        }
        Some(output) => {
            let files = if summary.outputs.is_empty() {
                String::new()
            } else {
                format!("{} named ", counted(summary.outputs.len() as u64, "file"))
            };
            format!(
                "{features} in, {rows} out ({changed}{dropped} dropped, {repaired} repaired{}): {files}{}",
                land.unwrap_or_default(),
                place(output, &summary.output_layer)
            )
        }
        None => match summary.defects {
            Some(defects) => format!("{features} checked, {} to mend", counted(defects, "defect")),
            None => format!("the step is done, for {features}"),
        },
    }];
    if !summary.changes.is_empty() {
        let classes = summary.changes.iter().map(|(class, count)| format!("{} {class}", HumanCount(*count)));
        lines.push(format!("units: {}", classes.collect::<Vec<_>>().join(", ")));
    }
    if let Some(&lonely) = summary.without_partner.get("input") {
        let others = summary
            .without_partner
            .get("other")
            .map(|&count| format!(", and {} of the other layer", HumanCount(count)));
        lines.push(format!(
            "with no partner: {} of the input{}",
            counted(lonely, "feature"),
            others.unwrap_or_default()
        ));
    }
    if !summary.issues.is_empty() {
        let kinds: Vec<String> =
            summary.issues.iter().map(|(kind, count)| format!("{} {kind}", HumanCount(*count))).collect();
        let written =
            summary.issues_output.as_ref().map(|output| format!(": {}", place(output, &summary.issues_layer)));
        lines.push(format!("issues ({}){}", kinds.join(", "), written.unwrap_or_default()));
    }
    lines.extend(summary.work_folder.iter().map(|folder| format!("work folder: {folder}")));
    lines
}

impl Reporter {
    pub fn new(how: &ReportingArgs) -> Self {
        Self(Arc::new(State { how: how.clone(), stage: Mutex::default() }), Instant::now())
    }

    pub fn listener(&self) -> Arc<dyn Fn(Progress) + Send + Sync> {
        let state = self.0.clone();
        Arc::new(move |progress| state.advance(progress))
    }

    /// Tells of a finished job.
    pub fn close(self, done: &Done, verb: &str) -> Result<(), Error> {
        let how = &self.0.how;
        self.0.stop();
        if let Done::Shards(names) = done {
            return print(names.iter().map(|name| format!("{name}\n")).collect::<String>());
        }
        let summaries = done.summaries();
        let as_json = serde_json::json!(done);
        for summary in summaries {
            for note in summary.notes.iter().filter(|_| !how.quiet) {
                say(&format!("note: {note}"));
            }
            for warning in &summary.warnings {
                say(&format!("warning: {warning}"));
            }
            for line in account(summary, verb).iter().filter(|_| !how.quiet && !how.json) {
                say(line);
            }
        }
        if how.debug {
            say(&format!("debug: the run took {:.3} s", self.1.elapsed().as_secs_f64()));
        }
        if how.json && summaries.iter().any(|summary| summary.output.as_deref() == Some("standard output")) {
            say(&as_json.to_string());
        } else if how.json {
            print(format!("{as_json}\n"))?;
        }
        Ok(())
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.0.stop();
    }
}
