//! From pieces to rows, and from rows to datasets that appear whole or not at all.

mod cell_sums;
mod deliver;
mod disk;
mod draft;
mod finish;
mod gathered;
mod geodatabase;
mod issue_rows;
mod labels;
mod partitioner;
mod preview;
mod publish;
mod report;
mod row_sink;
mod sidecars;
mod slot;
mod split_by;
mod staging;
mod stream;
mod targets;
#[cfg(feature = "cli")]
pub mod view;

pub use cell_sums::CellSums;
pub use deliver::Delivery;
pub use finish::Finish;
pub use preview::Backdrop;
pub use row_sink::{Origin, RowPlan, RowSink};
pub use slot::Slot;
pub use split_by::file_name_for;
pub use staging::Staged;
pub use stream::Pieces;
