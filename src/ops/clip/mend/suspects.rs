//! Finding the pieces that clipping detached from the rest of their feature, and the slivers that it left.

use std::sync::Arc;

use super::lands::{self, Land};
use crate::error::Result;
use crate::ops::clip::clipped::{Clipped, is_cut};
use ogrcut_kernel::{GeometryError, Indexed, Kind, Location, Rect, Shape, inscribed, measure};

/// A detached piece under this share of the piece that is kept is small.
const SMALL: f64 = 0.01;

/// A feature with pieces that may move.
pub struct Owner {
    /// Its row among all features, its input and its id there.
    pub row: usize,
    pub file: usize,
    pub fid: i64,
    pub overlay: usize,
    /// The polygons of the original features that belong to it.
    pub lands: Vec<Land>,
}

pub struct Suspect {
    pub owner: Owner,
    /// The feature before the clip.
    pub before: Arc<Indexed<'static>>,
    pieces: Shape,
    /// The pieces of each part that fell into several, largest first, with their areas.
    groups: Vec<Vec<(usize, f64)>>,
    slivers: Vec<usize>,
}

/// A piece that is detached, a sliver, or both.
pub struct Loose {
    pub owner: Arc<Owner>,
    /// Its place among its feature's pieces.
    pub part: usize,
    pub index: Indexed<'static>,
    pub is_detached: bool,
    pub is_small: bool,
    pub is_micro: bool,
}

/// The polygon of `before` that holds a piece.
fn parent_part(before: &Indexed, pieces: &Shape, piece: usize) -> Option<usize> {
    if before.shape.parts().len() == 1 {
        return Some(0);
    }
    let point = measure::part_interior_point(pieces, piece);
    let rings = before.paths_near(&Rect::at(point));
    let holds = |rings: &&[usize]| {
        rings.iter().all(|&ring| {
            before.kind_of(ring) == Kind::Polygon
                && (before.locate_in_ring(ring, point) == Location::Outside) == before.is_hole(ring)
        })
    };
    rings.chunk_by(|&a, &b| before.part_of(a) == before.part_of(b)).find(holds).map(|rings| before.part_of(rings[0]))
}

impl Suspect {
    pub fn find_all(Clipped { features, placements }: &Clipped, tolerance: f64) -> Result<Vec<Self>> {
        let mut suspects = Vec::new();
        for placement in placements {
            let Some(pieces) = placement.pieces()? else { continue };
            let mut slivers: Vec<usize> = pieces
                .parts_of(Kind::Polygon)
                .filter(|&part| inscribed::is_narrower(&pieces, part, tolerance))
                .collect();
            if slivers.is_empty() && pieces.parts_of(Kind::Polygon).count() < 2 {
                continue;
            }
            let before = features.valid(placement.row, &mut Shape::default())?.clone();
            if !slivers.is_empty() && !is_cut(&before, &pieces) {
                slivers.clear();
            }
            let before = Indexed::owning(before);
            let member =
                |piece| Some((parent_part(&before, &pieces, piece)?, piece, measure::part_area(&pieces, piece)));
            let mut members: Vec<(usize, usize, f64)> = pieces.parts_of(Kind::Polygon).filter_map(member).collect();
            members.sort_by(|a, b| a.0.cmp(&b.0).then(b.2.total_cmp(&a.2)));
            let groups = members.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1);
            let groups: Vec<Vec<_>> =
                groups.map(|group| group.iter().map(|member| (member.1, member.2)).collect()).collect();
            if !groups.is_empty() || !slivers.is_empty() {
                let row = features.first + placement.row;
                let fid = features.fids.value(placement.row);
                let owner = Owner { row, file: features.file, fid, overlay: placement.overlay, lands: Vec::new() };
                suspects.push(Self { owner, before: Arc::new(before), pieces, groups, slivers });
            }
        }
        Ok(suspects)
    }

    /// Each group keeps its largest piece on the original, or simply its largest. The others are detached.
    pub fn loose_pieces(self) -> Result<Vec<Loose>, GeometryError> {
        let Self { owner, pieces, groups, slivers, .. } = self;
        // For each detached piece, whether it is small.
        let mut detached = vec![None; pieces.parts().len()];
        for group in groups {
            let mut kept = group[0];
            for &member in group.iter().filter(|_| !owner.lands.is_empty()) {
                if lands::is_on(&pieces.part(member.0), &owner.lands)? {
                    kept = member;
                    break;
                }
            }
            for &(piece, area) in group.iter().filter(|member| member.0 != kept.0) {
                detached[piece] = Some(area < SMALL * kept.1);
            }
        }
        let owner = Arc::new(owner);
        let loose = |part: usize| {
            let is_detached = detached[part].is_some();
            let is_small = detached[part] == Some(true);
            let is_micro = slivers.binary_search(&part).is_ok();
            (is_detached || is_micro).then(|| Loose {
                owner: owner.clone(),
                part,
                index: Indexed::owning(pieces.part(part)),
                is_detached,
                is_small,
                is_micro,
            })
        };
        Ok(pieces.parts().filter_map(loose).collect())
    }
}
