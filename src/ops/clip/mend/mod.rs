//! Mending what clipping detaches: small pieces go to the neighbour that they lie against, and slivers are absorbed.
//!
//! Only features that fell into several pieces, or left a sliver, are held in memory. The rest stream past as neighbours.

mod edits;
mod lands;
mod mender;
mod neighbours;
mod originals;
mod suspects;

pub use edits::Mends;
pub use mender::Mender;
pub use originals::Original;
