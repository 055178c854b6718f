//! The two sides of an overlay.

/// Which side of the overlay stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Inside,
    Outside,
}
