//! Issues: what happened to features that a user should look at.

mod issue;
mod log;
mod table;

pub use issue::{Issue, IssueKind, Tally};
pub use log::IssueLog;
pub use table::IssueTable;
