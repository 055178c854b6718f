//! `clip`: cutting features to overlay polygons, in four stages that hand on their work through a folder.

mod assign;
mod clipped;
mod codes;
mod folder;
mod inputs;
mod mend;
mod options;
mod outputs;
mod placements;
mod schedule;
mod shards;
mod stages;
mod subject;
mod survey;
mod worker;

pub use self::options::{Assign, ClipOptions, Step};
pub use self::worker::{clip_shard, shard_names};
use crate::error::{Error, Result};
use crate::options::{Destination, Settings, Source};
use crate::summary::Summary;

/// Clips the features of `inputs` to an overlay, and writes them to `output` in input order.
///
/// An input's name may be a glob pattern. Features that an overlay edge meets are clipped by child processes;
/// the first of those to fail fails the run, and no output appears.
pub fn clip(inputs: &[Source], output: &Destination, options: &ClipOptions, settings: &Settings) -> Result<Summary> {
    options.check()?;
    if inputs.is_empty() {
        return Err(Error::Usage("name at least one input".into()));
    }
    let stages = stages::Stages::new(inputs, output, options, settings)?;
    let mut summary = options.step.map_or_else(|| stages.run_all(), |step| stages.run_one(step))?;
    summary.work_folder = stages.kept_folder();
    Ok(summary)
}
