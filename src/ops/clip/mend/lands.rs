//! The land that a feature had before it was extended, and how a piece lies on it.

use crate::runtime::Lazy;
use ogrcut_kernel::clip::{Keep, overlay};
use ogrcut_kernel::contact::contact;
use ogrcut_kernel::relate::{Relation, relate};
use ogrcut_kernel::{GeometryError, Indexed, Location, Shape, measure};

/// A piece is the original's own if it lost less land beside it than this share of its area.
const LOST_BESIDE: f64 = 0.1;

/// A polygon of an original feature.
pub struct Land {
    index: Indexed<'static>,
    /// What the overlay cuts away from it.
    lost: Lazy<Result<Indexed<'static>, GeometryError>>,
}

impl Land {
    pub fn new(polygon: Shape) -> Self {
        Self { index: Indexed::owning(polygon), lost: Lazy::default() }
    }
}

/// The lands that a piece overlaps or touches.
fn lands_at<'a>(piece: &Shape, lands: &'a [Land]) -> Vec<(&'a Land, Relation)> {
    let bounds = piece.bounds();
    let near = lands.iter().filter(|land| land.index.path_bounds(0).meets(&bounds));
    near.map(|land| (land, relate(piece, &bounds, &land.index))).filter(|met| met.1 != Relation::Outside).collect()
}

fn is_mostly_land(piece: &Shape, lands: &[(&Land, Relation)]) -> Result<bool, GeometryError> {
    if lands.is_empty() || lands.iter().any(|met| met.1 == Relation::Inside) {
        return Ok(!lands.is_empty());
    }
    let indexes: Vec<&Indexed> = lands.iter().map(|met| &met.0.index).collect();
    Ok(measure::area(&overlay::clip_polygons(&Indexed::of(piece), &indexes, Keep::Inside)?)
        >= 0.5 * measure::area(piece))
}

/// Whether a piece has its interior point on the lands, or at least half of its area.
pub fn is_on(piece: &Shape, lands: &[Land]) -> Result<bool, GeometryError> {
    let point = measure::part_interior_point(piece, 0);
    let lands = lands_at(piece, lands);
    Ok(lands.iter().any(|met| met.0.index.locate(point) != Location::Outside) || is_mostly_land(piece, &lands)?)
}

/// Whether the original drew the piece so: it is mostly land, and the overlay cut little land away beside it.
pub fn drew(piece: &Indexed, lands: &[Land], overlay: &Indexed, tolerance: f64) -> Result<bool, GeometryError> {
    let shape = &*piece.shape;
    let lands = lands_at(shape, lands);
    if !is_mostly_land(shape, &lands)? {
        return Ok(false);
    }
    let mut lost_beside = 0.0;
    for (land, _) in lands {
        let cut_away = || overlay::clip_polygons(&land.index, &[overlay], Keep::Outside).map(Indexed::owning);
        let lost = land.lost.get(cut_away).as_ref().map_err(GeometryError::clone)?;
        let shells = lost.paths_near(&shape.bounds().grown(tolerance)).into_iter().filter(|&ring| !lost.is_hole(ring));
        let beside =
            shells.map(|shell| lost.part_of(shell)).filter(|&part| contact(piece, lost, part, tolerance).length > 0.0);
        lost_beside += beside.map(|part| measure::part_area(&lost.shape, part)).sum::<f64>();
    }
    Ok(lost_beside < LOST_BESIDE * measure::area(shape))
}
