//! From pieces to rows, and from rows to datasets that appear whole or not at all.

mod cell_sums;
mod deliver;
mod draft;
mod finish;
mod gathered;
mod preview;
mod row_sink;
mod staging;
mod stream;
mod targets;

pub use cell_sums::CellSums;
pub use deliver::Delivery;
pub use finish::Finish;
pub use preview::Backdrop;
pub use row_sink::{Origin, RowPlan, RowSink};
pub use staging::Slot;
pub use stream::Pieces;
