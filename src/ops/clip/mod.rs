//! Cutting features to overlay polygons. A work folder, its shards and their workers stay behind [`Clipper`].

mod assign;
mod clipped;
mod clipper;
mod codes;
mod features;
mod folder;
mod mend;
mod options;
mod outputs;
mod placements;
mod schedule;
mod shards;
mod subject;
mod survey;
mod worker;

pub use clipper::{ClipPlan, Clipper, FinishedClip};
pub use folder::{InputsRecord, WorkFolder};
pub use options::{Assign, ClipOptions, Step};
pub use schedule::{WorkerCommand, WorkerJob};
pub use worker::{clip_shard, shard_names};
