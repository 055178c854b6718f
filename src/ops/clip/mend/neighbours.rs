//! Finding the piece that each loose piece lies against most.

use std::collections::HashSet;
use std::sync::Arc;

use super::suspects::Loose;
use crate::crs::Geodesy;
use crate::error::{Context, Result, Stream};
use crate::ops::clip::clipped::Clipped;
use crate::runtime::{Run, ordered};
use ogrcut_kernel::contact::{Contact, scaled_contact};
use ogrcut_kernel::tolerances::TIE;
use ogrcut_kernel::{BoxTree, Indexed, Kind, Metric, Scale, Shape, topology};

/// A detached piece's neighbour shares more than this many tolerances of boundary with it.
const MIN_CONTACT: f64 = 10.0;

#[derive(Clone, Copy)]
pub struct Neighbour {
    pub row: usize,
    pub file: usize,
    pub fid: i64,
    pub part: usize,
    /// Of the boundary that they share: on the ground, and in the plane.
    length: f64,
    planar_length: f64,
    /// Whether its union with the loose piece is one polygon. Asked only of pieces that could move.
    pub is_attached: bool,
}

#[derive(Clone, Default)]
pub struct Neighbours {
    /// For a detached piece: the best of another feature.
    pub other: Option<Neighbour>,
    /// For a sliver: the best of any feature.
    pub any: Option<Neighbour>,
}

fn keep_best(best: &mut Option<Neighbour>, next: Neighbour) {
    if best.is_none_or(|best| {
        next.length > best.length * (1.0 + TIE) || (next.length >= best.length * (1.0 - TIE) && next.fid < best.fid)
    }) {
        *best = Some(next);
    }
}

struct Search {
    loose: Arc<[Loose]>,
    tree: BoxTree,
    /// The row and part of each piece that may leave, and so can take in no other.
    leaving: HashSet<(usize, usize)>,
    tolerance: f64,
    geodesy: Geodesy,
}

impl Search {
    /// Each loose piece, by its number, that a piece of these features touches.
    fn contacts(&self, Clipped { features, placements }: &Clipped) -> Result<Vec<(usize, Neighbour)>> {
        let mut contacts = Vec::new();
        let mut whole = Shape::default();
        for placement in placements {
            let row = features.first + placement.row;
            let fid = features.fids.value(placement.row);
            let cut = placement.pieces()?;
            let pieces = cut.as_ref().map_or_else(|| features.valid(placement.row, &mut whole), Ok)?;
            let mut index = None;
            for part in pieces.parts_of(Kind::Polygon).filter(|&part| !self.leaving.contains(&(row, part))) {
                for number in self.tree.near(&pieces.part_bounds(part)) {
                    let piece = &self.loose[number];
                    if piece.owner.overlay != placement.overlay || (piece.owner.row == row && !piece.is_micro) {
                        continue;
                    }
                    let (index, middle) =
                        (index.get_or_insert_with(|| Indexed::of(pieces)), piece.index.bounds().centre());
                    let scale = self.geodesy.scale_at(middle).unwrap_or(Scale::ONE);
                    let found = scaled_contact(&piece.index, index, part, self.tolerance, &scale);
                    let Contact { length: planar_length, scaled_length: length, .. } = found;
                    if planar_length > if piece.is_micro { 0.0 } else { MIN_CONTACT * self.tolerance } {
                        let joins = || {
                            let mut both = pieces.select([part]);
                            both.append(&piece.index.shape);
                            topology::unary_union(&both).map(|union| union.parts().len() == 1).or_fail()
                        };
                        let is_attached = found.attached || ((piece.is_small || piece.is_micro) && joins()?);
                        contacts.push((
                            number,
                            Neighbour { row, file: features.file, fid, part, length, planar_length, is_attached },
                        ));
                    }
                }
            }
        }
        Ok(contacts)
    }
}

/// What is found for each of `loose`.
pub fn find(
    loose: &Arc<[Loose]>,
    clipped: Stream<Clipped>,
    tolerance: f64,
    geodesy: &Geodesy,
    run: &Run,
    advance: impl Fn(u64),
) -> Result<Vec<Neighbours>> {
    let tree = BoxTree::new(loose.iter().map(|piece| piece.index.path_bounds(0).grown(tolerance)).zip(0..));
    let leaving = loose
        .iter()
        .filter(|piece| piece.is_small || piece.is_micro)
        .map(|piece| (piece.owner.row, piece.part))
        .collect();
    let search = Search { loose: loose.clone(), tree, leaving, tolerance, geodesy: geodesy.clone() };
    let mut found = vec![Neighbours::default(); loose.len()];
    for contacts in
        ordered::map(run, clipped, move |clipped| Ok((search.contacts(&clipped)?, clipped.features.fids.len())))
    {
        let (contacts, rows) = contacts?;
        for (number, neighbour) in contacts {
            let piece = &loose[number];
            if piece.is_detached
                && neighbour.row != piece.owner.row
                && neighbour.planar_length > MIN_CONTACT * tolerance
            {
                keep_best(&mut found[number].other, neighbour);
            }
            keep_best(&mut found[number].any, neighbour);
        }
        advance(rows as u64);
    }
    Ok(found)
}
