//! A command line that has been understood, and can be run on a terminal or for a host.

use serde::Serialize;

use super::common::RunArgs;
use crate::flag::{ALL_LAYERS, INPUT};
use crate::{Destination, Error, Settings, Source, Summary};

type Task = Box<dyn FnOnce(&Settings) -> Result<Done, Error>>;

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
        Self { run, work: Box::new(work) }
    }

    /// A `command` from one or more `inputs` to one `output`, or for each of `all_layers` of one input.
    pub fn on_layers(
        run: RunArgs,
        all_layers: bool,
        inputs: Vec<Source>,
        output: Destination,
        command: impl Fn(&[Source], &Destination, &Settings) -> Result<Summary, Error> + 'static,
    ) -> Self {
        Self::new(run, move |settings| {
            let for_layer =
                |input: &Source, output: &Destination| command(std::slice::from_ref(input), output, settings);
            let summary = match &inputs[..] {
                _ if !all_layers => command(&inputs, &output, settings),
                [input] => crate::each_layer(input, &output, settings, for_layer),
                _ => Err(Error::usage(format!("{ALL_LAYERS} takes one dataset or folder, and no further {INPUT}"))),
            };
            Ok(Done::One(summary?.into()))
        })
    }
}
