//! What `assign` decided for each feature, kept batch for batch beside the features.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, RecordBatch, UInt32Array};

use crate::error::{Context, Result};

/// What a feature gives under one overlay feature.
#[derive(Clone, PartialEq)]
pub enum Outcome {
    /// Itself, uncut.
    Whole,
    /// This WKB.
    Clipped(Vec<u8>),
    /// The next result of the overlay feature's shard.
    Sharded,
}

#[derive(Clone)]
pub struct Placement {
    /// The feature's row in its batch.
    pub row: usize,
    /// The overlay feature's number.
    pub overlay: usize,
    pub outcome: Outcome,
}

pub fn to_batch(placements: &[Placement]) -> Result<RecordBatch> {
    let numbers = |of: fn(&Placement) -> usize| {
        Arc::new(UInt32Array::from_iter_values(placements.iter().map(|placement| of(placement) as u32))) as ArrayRef
    };
    let sharded: BooleanArray =
        placements.iter().map(|placement| Some(placement.outcome == Outcome::Sharded)).collect();
    let clipped: BinaryArray = placements
        .iter()
        .map(|placement| if let Outcome::Clipped(wkb) = &placement.outcome { Some(wkb) } else { None })
        .collect();
    let columns = [
        ("row", numbers(|it| it.row), false),
        ("overlay", numbers(|it| it.overlay), false),
        ("sharded", Arc::new(sharded), false),
        ("clipped", Arc::new(clipped), true),
    ];
    RecordBatch::try_from_iter_with_nullable(columns).or_fail()
}

pub fn from_batch(batch: &RecordBatch) -> Vec<Placement> {
    let [rows, overlays] = ["row", "overlay"].map(|column| batch[column].as_primitive::<UInt32Type>());
    let sharded = batch["sharded"].as_boolean();
    let clipped = batch["clipped"].as_binary::<i32>();
    let outcome = |at| match (sharded.value(at), clipped.is_valid(at)) {
        (true, _) => Outcome::Sharded,
        (false, true) => Outcome::Clipped(clipped.value(at).to_vec()),
        (false, false) => Outcome::Whole,
    };
    (0..batch.num_rows())
        .map(|at| Placement {
            row: rows.value(at) as usize,
            overlay: overlays.value(at) as usize,
            outcome: outcome(at),
        })
        .collect()
}
