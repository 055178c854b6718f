//! The features, their placements and the shards' results, read back together in input order.

use std::collections::HashMap;

use arrow_array::cast::AsArray;

use super::WorkFolder;
use super::folder::{PLACEMENTS, Shard};
use super::placements::{self, Outcome, Placement};
use crate::error::{Context, Error, Result, Stream};
use crate::flag::STEP_INPUTS;
use crate::io::table::spool::Spool;
use crate::layer::{FeatureStream, Features};
use ogrcut_kernel::{Kind, Shape, measure, wkb};

/// Consecutive features. No placement is `Sharded` any more.
pub struct Clipped {
    pub features: Features,
    pub placements: Vec<Placement>,
}

impl Placement {
    /// The pieces, or `None` if the feature is whole.
    #[inline]
    pub fn pieces(&self) -> Result<Option<Shape>> {
        if let Outcome::Clipped(bytes) = &self.outcome { wkb::from_bytes(bytes).map(Some).or_fail() } else { Ok(None) }
    }
}

/// Whether anything of `feature` is missing from `pieces`, beyond rounding.
pub fn is_cut(feature: &Shape, pieces: &Shape) -> bool {
    [Kind::Polygon, Kind::Line, Kind::Point]
        .into_iter()
        .any(|kind| measure::size(pieces, kind) < measure::size(feature, kind) * (1.0 - 1e-13))
}

fn results_of(path: std::path::PathBuf) -> Stream<Vec<u8>> {
    let batches = std::iter::once_with(move || {
        Spool::Named(path).read().unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
    })
    .flatten();
    Box::new(batches.flat_map(|batch| match batch {
        Ok(batch) => {
            batch.column(0).as_binary::<i32>().iter().map(|wkb| Ok(wkb.unwrap_or_default().to_vec())).collect()
        }
        Err(error) => vec![Err(error)],
    }))
}

pub fn read(folder: &WorkFolder, shards: &[Shard], features: FeatureStream) -> Result<Stream<Clipped>> {
    let shard_of: HashMap<usize, usize> = shards
        .iter()
        .enumerate()
        .flat_map(|(at, shard)| shard.overlays.iter().map(move |overlay| (overlay.0, at)))
        .collect();
    let mut results: Vec<_> = shards.iter().map(|shard| results_of(folder.result(&shard.name))).collect();
    let mut placed = Spool::Named(folder.file(PLACEMENTS)).read()?;
    let label = format!("the work folder {}", folder.path.display());
    Ok(Box::new(features.batches.map(move |features| {
        let short = || Error::read(&label, format!("its files do not match; run the steps again from {STEP_INPUTS}"));
        let mut placements = placements::from_batch(&placed.next().ok_or_else(short)??);
        for placement in placements.iter_mut().filter(|placement| placement.outcome == Outcome::Sharded) {
            placement.outcome = Outcome::Clipped(
                shard_of.get(&placement.overlay).and_then(|&shard| results[shard].next()).ok_or_else(short)??,
            );
        }
        Ok(Clipped { features: features?, placements })
    })))
}
