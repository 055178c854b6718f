//! Giving each feature its partners in another layer: those that it meets, those near it, or those with its key.

mod by_distance;
mod by_key;
mod by_predicate;
mod finder;
mod in_blocks;
mod pairs;
mod totals;

pub use by_distance::ByDistance;
pub use by_key::ByKey;
pub use by_predicate::ByPredicate;
pub use finder::{Finder, Partners};
pub use in_blocks::InBlocks;
pub use pairs::Pairs;
pub use totals::{Aggregate, Totals};
