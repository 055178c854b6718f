//! `--original`: the land that each feature had before it was extended.

use std::sync::{Arc, OnceLock};

use super::suspects::{Land, Loose, Suspect};
use crate::error::{Context, Error, Result};
use crate::geom::contact::contact;
use crate::geom::overlay::{self, Keep};
use crate::geom::relate::{Relation, relate};
use crate::geom::{BoxTree, Fault, Indexed, Kind, Place, Rect, Shape, measure, valid};
use crate::io::crs::Crs;
use crate::io::input::{Batch, Input};
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::pipeline::clean::{Cleaner, Found};
use crate::pipeline::reproject::Import;
use crate::pipeline::{Run, ordered};

/// A piece is the original's own if it lost less land beside it than this share of its area.
const LOST_BESIDE: f64 = 0.1;

struct Finder {
    suspects: Arc<Vec<Suspect>>,
    tree: BoxTree,
    cleaner: Cleaner,
    import: Option<Import>,
}

/// Original features with the suspect that each belongs to, and the issues of those that were invalid.
type Owned = (Vec<(usize, Shape)>, Vec<Issue>);

impl Finder {
    /// An original feature belongs to the input feature that holds its interior point.
    fn owned(&self, batch: &Batch) -> Result<Owned> {
        let (cleaner, (mut owned, mut issues)) = (&self.cleaner, Owned::default());
        for row in batch.rows() {
            let (fid, mut shape) = (batch.fids.value(row), Shape::default());
            let Found::Shape(bounds) = cleaner.parse(batch, row, &mut shape) else { continue };
            if !self.import.as_ref().map_or_else(|| self.tree.any(&bounds, |_| true), |import| import.wants(&bounds)) {
                continue;
            }
            shape.flatten();
            if let Some(problem) = valid::problem(&shape).at_feature(&cleaner.label, fid)? {
                let (repaired, reason) = cleaner.mend(fid, &problem, Some(&shape))?;
                let shown = repaired.as_ref().filter(|_| self.import.is_none());
                issues.push(Issue {
                    fixed: repaired.is_some(),
                    ..Issue::new(IssueKind::InvalidGeometry, &cleaner.source_file, fid, reason, shown)
                });
                shape = repaired.unwrap_or_default();
            }
            if let Some(import) = &self.import {
                let unplaced = || {
                    Error::feature(
                        &cleaner.label,
                        fid,
                        format!("it cannot be reprojected to {}", import.reprojection.to),
                    )
                };
                shape = import.shape(&shape).at_feature(&cleaner.label, fid)?.ok_or_else(unplaced)?;
            }
            let Some(point) = measure::interior_point(&shape) else { continue };
            let holders = self
                .tree
                .near(&Rect::at(point))
                .into_iter()
                .filter(|&suspect| self.suspects[suspect].before.locate(point) != Place::Outside);
            owned.extend(holders.map(|suspect| (suspect, shape.clone())));
        }
        Ok((owned, issues))
    }
}

/// Gives each suspect its lands. The original streams past, and only what belongs to a suspect is kept.
pub fn attach(
    suspects: Vec<Suspect>,
    original: &Input,
    crs: Option<&Crs>,
    log: &IssueLog,
    run: &Run,
) -> Result<Vec<Suspect>> {
    let (boxes, suspects): (Vec<Rect>, _) =
        (suspects.iter().map(|suspect| suspect.before.shape.bounds()).collect(), Arc::new(suspects));
    let import = Import::new(
        original,
        crs,
        || Ok(Some(boxes.iter().fold(Rect::EMPTY, |all, bounds| all.union(bounds)))),
        &run.report,
    )?;
    let finder = Finder {
        suspects: suspects.clone(),
        tree: BoxTree::new(boxes.into_iter().zip(0..)),
        cleaner: Cleaner::new(original, run),
        import,
    };
    let found =
        ordered::map(run, run.read(original, None)?, move |batch| finder.owned(&batch)).collect::<Result<Vec<_>>>()?;
    let mut suspects =
        Arc::into_inner(suspects).ok_or("internal error: a finished stage still holds its data").or_fail()?;
    for (owned, issues) in found {
        log.add(issues)?;
        for (suspect, shape) in owned {
            let lands = shape
                .parts_of(Kind::Polygon)
                .map(|part| Land { index: Indexed::owning(shape.part(part)), lost: OnceLock::new() });
            suspects[suspect].owner.lands.extend(lands);
        }
    }
    Ok(suspects)
}

/// The lands that a piece overlaps or touches.
fn lands_at<'a>(piece: &Shape, lands: &'a [Land]) -> Vec<(&'a Land, Relation)> {
    let bounds = piece.bounds();
    let near = lands.iter().filter(|land| land.index.path_bounds(0).meets(&bounds));
    near.map(|land| (land, relate(piece, &bounds, &land.index))).filter(|met| met.1 != Relation::Outside).collect()
}

fn is_mostly_land(piece: &Shape, lands: &[(&Land, Relation)]) -> std::result::Result<bool, Fault> {
    if lands.is_empty() || lands.iter().any(|met| met.1 == Relation::Inside) {
        return Ok(!lands.is_empty());
    }
    let indexes: Vec<&Indexed> = lands.iter().map(|met| &met.0.index).collect();
    Ok(measure::area(&overlay::clip_polygons(piece, &indexes, Keep::Inside)?) >= 0.5 * measure::area(piece))
}

/// Whether a piece has its interior point on the lands, or at least half of its area.
pub fn is_on(piece: &Shape, lands: &[Land]) -> std::result::Result<bool, Fault> {
    let (point, lands) = (measure::part_interior_point(piece, 0), lands_at(piece, lands));
    Ok(lands.iter().any(|met| met.0.index.locate(point) != Place::Outside) || is_mostly_land(piece, &lands)?)
}

/// Whether the original drew the piece so: it is mostly land, and the overlay cut little land away beside it.
pub fn drew(piece: &Loose, overlay: &Indexed, tolerance: f64) -> std::result::Result<bool, Fault> {
    let shape = &*piece.index.shape;
    let lands = lands_at(shape, &piece.owner.lands);
    if !is_mostly_land(shape, &lands)? {
        return Ok(false);
    }
    let mut lost_beside = 0.0;
    for (land, _) in lands {
        let cut_away = || {
            overlay::clip_polygons(&land.index.shape, &[overlay], Keep::Outside)
                .map(Indexed::owning)
                .map_err(|fault| fault.0)
        };
        let lost = land.lost.get_or_init(cut_away).as_ref().map_err(|cause| Fault(cause.clone()))?;
        let shells = lost.paths_near(&shape.bounds().grown(tolerance)).into_iter().filter(|&ring| !lost.is_hole(ring));
        let beside = shells
            .map(|shell| lost.part_of(shell))
            .filter(|&part| contact(&piece.index, lost, part, tolerance).length > 0.0);
        lost_beside += beside.map(|part| measure::part_area(&lost.shape, part)).sum::<f64>();
    }
    Ok(lost_beside < LOST_BESIDE * measure::area(shape))
}
