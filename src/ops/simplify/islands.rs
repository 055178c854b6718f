//! `--min-area`: leaving out the islands and holes that are too small for the map.

use crate::crs::{Area, Crs, Geodesy};
use crate::error::Result;
use crate::flag::MIN_AREA;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::layer::{FeatureId, Layer, ShapeStore, Tile};
use crate::runtime::Run;
use ogrcut_kernel::coverage::islands::{small_holes, small_islands};
use ogrcut_kernel::{Indexed, IndexedSet, Kind, Metric, Shape, Xy};

pub struct IslandFilter {
    area: f64,
    /// What that area is measured on.
    ruler: Geodesy,
}

/// Gives a feature's new shape if it changes, and adds an issue for each ring that goes.
type Step = fn(&IslandFilter, &Indexed, &IndexedSet, &FeatureId, &mut Vec<Issue>) -> Option<Shape>;

impl IslandFilter {
    pub fn new(area: Area, crs: Option<&Crs>) -> Result<Self> {
        area.checked(MIN_AREA, crs).map(|(area, ruler)| Self { area, ruler })
    }

    /// Islands go first, so that a lake that held only such can go too.
    pub fn apply(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<Layer> {
        let steps: [Step; 2] = [Self::without_islands, Self::without_holes];
        steps.into_iter().try_fold(layer.clone(), |layer, step| {
            let of_tile = |tile: Tile| {
                let indexes: Vec<Indexed> = tile.shapes.iter().map(|shape| Indexed::of(shape)).collect();
                let indexes: Vec<&Indexed> = indexes.iter().collect();
                let (all, mut issues) = (IndexedSet::new(&indexes), Vec::new());
                let own = tile.numbers[..tile.own].iter().zip(&indexes);
                let changed =
                    own.filter_map(|(&row, own)| Some((row, step(self, own, &all, &layer.id(row), &mut issues)?)));
                Ok((ShapeStore::block_of(changed, run)?, issues))
            };
            let rows: Vec<usize> =
                layer.geometries.in_spatial_order().filter(|&row| !layer.geometries.sizes[row].has_one_path).collect();
            let (blocks, issues): (Vec<_>, Vec<_>) =
                run.in_pool(|| layer.geometries.tiles(&rows, Some(0.0), &of_tile))?.into_iter().unzip();
            log.add_all(issues.concat(), run)?;
            layer.with_shapes(&ShapeStore::of_blocks(blocks), run)
        })
    }

    fn is_small(&self, ring: &[Xy]) -> bool {
        self.ruler.area_of(&Shape::of_path(Kind::Polygon, ring)) < self.area
    }

    fn without_islands(
        &self,
        own: &Indexed,
        all: &IndexedSet,
        id: &FeatureId,
        issues: &mut Vec<Issue>,
    ) -> Option<Shape> {
        let (shape, small) = (&*own.shape, small_islands(own, all, &|ring| self.is_small(ring)));
        let reason = "dropped: this island is smaller than --min-area";
        issues.extend(small.iter().map(|&part| id.issue(IssueKind::MicroPolygon, reason, Some(&shape.part(part)))));
        (!small.is_empty()).then(|| shape.select(shape.parts().filter(|part| small.binary_search(part).is_err())))
    }

    fn without_holes(&self, own: &Indexed, all: &IndexedSet, id: &FeatureId, issues: &mut Vec<Issue>) -> Option<Shape> {
        let (shape, small) = (&*own.shape, small_holes(own, all, &|ring| self.is_small(ring)));
        let issue = |&hole: &usize| {
            let land = Shape::of_path(Kind::Polygon, shape.path(hole));
            Issue {
                fixed: true,
                ..id.issue(IssueKind::Gap, "filled: this hole is smaller than --min-area", Some(&land))
            }
        };
        issues.extend(small.iter().map(issue));
        let copy = |path: usize, _, out: &mut Shape| {
            if small.binary_search(&path).is_err() {
                out.extend_from(shape, shape.vertices_of(path));
            }
        };
        (!small.is_empty()).then(|| shape.rebuilt(copy))
    }
}
