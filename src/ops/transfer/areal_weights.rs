//! What source features give to targets.

use arrow_array::{ArrayRef, Float64Array};

use ogrcut_kernel::Kind;

/// The part of one source feature that lies on one target.
pub struct ArealWeight {
    pub row: usize,
    pub target: usize,
    pub share: f64,
    pub count: f64,
    pub kind: Kind,
    pub size: f64,
}

/// The shares of a source feature that are given to nobody, and given more than once.
pub struct Misplaced {
    pub row: usize,
    pub on_none: f64,
    pub on_several: f64,
}

/// What one batch of the source gives.
pub struct BatchWeights {
    pub sums: Vec<Float64Array>,
    pub means: Vec<Float64Array>,
    pub categories: Vec<ArrayRef>,
    pub areal_weights: Vec<ArealWeight>,
    pub misplaced: Vec<Misplaced>,
}
