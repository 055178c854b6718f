//! Cutting features to overlay polygons. A [`Planner`] says what each is cut to; a [`Trimmer`] does that as they stream past,
//! and an [`Executor`] has it done by child processes.

mod assign;
mod bare_land;
mod clipped;
mod clipper;
mod executor;
mod features;
mod folder;
mod launcher;
mod mend;
mod options;
mod outputs;
mod placements;
mod planner;
mod schedule;
mod shards;
mod worker;

pub use bare_land::Filling;
pub use clipper::Clipper;
pub use executor::Executor;
pub use folder::{AssignRecord, InputsRecord, WorkFolder};
pub use launcher::{Launcher, WorkerJob};
pub use mend::Original;
pub use options::{Assign, ClipOptions, Step};
pub use outputs::{Assembler, Trimmer};
pub use planner::{Planner, Settled};
pub use worker::{clip_shard, shard_names};
