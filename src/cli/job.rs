//! A command line that has been understood, and can be run on a terminal or for a host.

use crate::{Command, Execution, Plan};
use serde::Serialize;
use serde_json::{Value, json};

use super::common::RunArgs;
use crate::{Destination, Error, Settings, Source, Summary};

type Work = Box<dyn FnOnce(&Settings) -> Result<Done, Error>>;

pub enum Task {
    Planned(Box<Plan>),
    /// A command that is not from layers to one result.
    Other(Work),
}

impl Task {
    pub fn run(self, settings: &Settings) -> Result<Done, Error> {
        match self {
            Self::Planned(plan) => plan.run(settings).map(|summary| Done::One(summary.into())),
            Self::Other(work) => work(settings),
        }
    }

    /// What it does to the features that its summary counts as `cut`.
    pub fn verb(&self) -> &'static str {
        if let Self::Planned(plan) = self { plan.command.wording().verb } else { "cut" }
    }

    /// What a front end needs to know of it, as `--plan` prints that.
    pub fn facts(&self) -> Value {
        let Self::Planned(plan) = self else { return json!(Execution::Whole(None)) };
        let mut facts = json!(plan.execution());
        facts["has_stages"] = plan.has_stages().into();
        facts["takes_parts"] = plan.takes_parts().into();
        facts["is_lazy"] = plan.is_lazy().into();
        facts["keeps_rows"] = plan.keeps_rows().into();
        facts
    }
}

pub struct Job {
    pub run: RunArgs,
    pub work: Task,
}

/// What a job did, as `--json` gives it.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Done {
    One(Box<Summary>),
    Several(Vec<Summary>),
    Shards(Vec<String>),
}

impl Done {
    pub fn summaries(&self) -> &[Summary] {
        match self {
            Self::One(summary) => std::slice::from_ref(summary),
            Self::Several(summaries) => summaries,
            Self::Shards(_) => &[],
        }
    }
}

impl Job {
    pub fn new(run: RunArgs, work: impl FnOnce(&Settings) -> Result<Done, Error> + 'static) -> Self {
        Self { run, work: Task::Other(Box::new(work)) }
    }

    pub fn planned(run: RunArgs, all_layers: bool, inputs: Vec<Source>, output: Destination, command: Command) -> Self {
        Self { run, work: Task::Planned(Box::new(Plan { command, inputs, output, all_layers })) }
    }
}
