//! `--preview`: a picture of the result, what cut it, and the issues.

mod canvas;
mod palette;
mod scene;

pub use palette::Palette;
#[cfg(feature = "cli")]
pub use scene::paint;
pub use scene::{Backdrop, Scene, View, claim, draw, issue_style};
