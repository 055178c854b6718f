//! Moving pieces from one feature to another.

use std::collections::HashMap;

use super::neighbours::Neighbour;
use super::suspects::Loose;
use crate::error::Error;
use crate::layer::Feature;
use crate::ops::clip::placements::Placement;
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::{Form, GeometryError, Shape, topology, valid};

/// What changes in one feature.
#[derive(Default)]
struct Edit {
    /// Its parts that leave.
    removed: Vec<usize>,
    /// Pieces that come, each with the part that it joins.
    received: Vec<(usize, Shape)>,
}

/// The edits, by the feature's row among all.
#[derive(Default)]
pub struct Mends(HashMap<usize, Edit>);

impl Mends {
    /// Takes a piece from its feature, for a neighbour or for nowhere.
    pub fn add(&mut self, piece: &Loose, target: Option<&Neighbour>) {
        self.0.entry(piece.owner.row).or_default().removed.push(piece.part);
        if let Some(target) = target {
            self.0.entry(target.row).or_default().received.push((target.part, piece.index.shape.clone().into_owned()));
        }
    }

    /// The pieces that a `placement` has of its `feature`, once mended; `None` if the feature is whole.
    #[inline]
    pub fn pieces(&self, placement: &Placement, feature: &Feature) -> Result<Option<Shape>, Error> {
        let pieces = placement.pieces()?;
        let Some(edit) = self.0.get(&feature.place()) else { return Ok(pieces) };
        Ok(Some(edit.apply(pieces.as_ref().unwrap_or(feature.shape))?))
    }
}

impl Edit {
    fn apply(&self, pieces: &Shape) -> Result<Shape, GeometryError> {
        let mut out = pieces.select([]);
        for part in pieces.parts().filter(|part| !self.removed.contains(part)) {
            let mut joined = pieces.select([part]);
            for received in self.received.iter().filter(|received| received.0 == part) {
                joined.append(&received.1);
            }
            out.append(&if joined.parts().len() > 1 { dissolved(&joined)? } else { joined });
        }
        // A piece may also lie against another part than the one that it joined.
        if !self.received.is_empty()
            && out.form != Form::Collection
            && out.polygons().parts() == out.parts()
            && valid::problem(&out)?.is_some()
        {
            return dissolved(&out);
        }
        Ok(out)
    }
}

fn dissolved(polygons: &Shape) -> Result<Shape, GeometryError> {
    let mut union = topology::unary_union(polygons)?;
    union.orient_like(polygons);
    Heights::restore(polygons, &mut union);
    Ok(union)
}
