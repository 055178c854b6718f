//! `--preview`: a picture of the result, what cut it, and the issues.

mod canvas;
mod palette;
mod scene;

#[cfg(feature = "cli")]
pub use scene::paint;
pub use scene::{Backdrop, Scene, claim, draw};
