//! Cutting features to overlay polygons. A work folder, its shards and their workers stay behind [`Clipper`].

mod assign;
mod assign_layer;
mod bare_land;
mod choice;
mod clearings;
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
mod survey;
mod worker;

pub use assign_layer::{Assignments, assign_layer};
pub use clipper::{ClipPlan, Clipper, FinishedClip};
pub use folder::{InputsRecord, WorkFolder};
pub use mend::Original;
pub use options::{Assign, Choosing, ClipOptions, Step};
pub use schedule::{WorkerCommand, WorkerJob};
pub use worker::{clip_shard, shard_names};
