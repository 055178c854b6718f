//! `--min-area`: the small polygons of a coverage go to their neighbours.

use crate::layer::Handling;
use std::collections::BTreeMap;

use crate::crs::{Area, Crs, Geodesy};
use crate::error::Result;
use crate::flag::MIN_AREA;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::layer::{Layer, ShapeStore, Tile};
use crate::runtime::Run;
use ogrcut_kernel::coverage::PolygonId;
use ogrcut_kernel::coverage::slivers::Merging;
use ogrcut_kernel::{Kind, Metric, Shape};

pub struct MinArea {
    area: f64,
    /// What that area is measured on, and what borders are.
    ruler: Geodesy,
    geodesy: Geodesy,
}

impl MinArea {
    pub fn new(area: Area, crs: Option<&Crs>) -> Result<Self> {
        let (area, ruler) = area.checked(MIN_AREA, crs)?;
        Ok(Self { area, ruler, geodesy: Geodesy::of(crs) })
    }

    fn small_size(&self, shape: &Shape, part: usize) -> Option<f64> {
        self.ruler.size_of(shape, part..part + 1, Kind::Polygon).filter(|&size| size < self.area)
    }

    /// The new outlines. Each small polygon is reported, whether it goes or has no neighbour.
    pub fn merge(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<ShapeStore> {
        let (outlines, issues) = self.plan(layer, Handling::Mended, run)?;
        log.add_all(issues, run)?;
        Ok(ShapeStore::of(outlines))
    }

    /// Reports the polygons that would go, and returns their number.
    pub fn check(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<u64> {
        let (_, issues) = self.plan(layer, Handling::Checked, run)?;
        let count = issues.iter().filter(|issue| issue.unit_b.is_some()).count() as u64;
        log.add_all(issues, run).map(|()| count)
    }

    fn plan(&self, layer: &Layer, handling: Handling, run: &Run) -> Result<(BTreeMap<usize, Shape>, Vec<Issue>)> {
        let with_small_parts = |tile: Tile| {
            let has_any = |shape: &Shape| shape.parts().any(|part| self.small_size(shape, part).is_some());
            Ok(tile.numbers.iter().zip(tile.shapes).filter(|(_, shape)| has_any(shape)).map(|(&row, _)| row).collect())
        };
        let all: Vec<usize> = layer.geometries.in_spatial_order().collect();
        let own: Vec<Vec<usize>> = run.in_pool(|| layer.geometries.tiles(&all, None, &with_small_parts))?;
        let mut rows = own.concat();
        rows.extend(layer.geometries.neighbours(&rows, 0.0));
        rows.sort_unstable();
        let shapes = layer.fetch(&rows, run)?;
        let (outlines, moves) = Merging {
            shapes: &shapes.iter().collect::<Vec<_>>(),
            small_size: &|polygon_id| self.small_size(&shapes[polygon_id.shape], polygon_id.part),
            enough: self.area,
            may_take: &|place| rows[place] < layer.first_fixed,
            length: &|path| self.geodesy.length_along(path),
        }
        .merge()?;
        let issue = |(polygon_id, taker): (PolygonId, usize)| {
            let (giver, taker) = (layer.id(rows[polygon_id.shape]), layer.id(rows[taker]));
            let kind =
                if outlines[&polygon_id.shape].is_empty() { IssueKind::Absorbed } else { IssueKind::MicroPolygon };
            let is_mended = handling == Handling::Mended;
            let reason = format!(
                "smaller than --min-area: {} to {}",
                if is_mended { "given" } else { "to be given" },
                taker.fid
            );
            let issue = giver.issue(kind, reason, Some(&shapes[polygon_id.shape].part(polygon_id.part)));
            Issue {
                fixed: is_mended && kind != IssueKind::Absorbed,
                ..issue.beside(Some((&taker.source_file, taker.fid)))
            }
        };
        let mut issues: Vec<Issue> = moves.into_iter().map(issue).collect();
        for (place, &row) in rows.iter().enumerate().filter(|(_, row)| **row < layer.first_fixed) {
            let shape = outlines.get(&place).unwrap_or(&shapes[place]);
            let reason = "smaller than --min-area, and kept: it has no neighbour to go to";
            let specks = shape.parts().filter(|&part| self.small_size(shape, part).is_some());
            issues.extend(
                specks.map(|part| layer.id(row).issue(IssueKind::MicroPolygon, reason, Some(&shape.part(part)))),
            );
        }
        Ok((outlines.into_iter().map(|(place, shape)| (rows[place], shape)).collect(), issues))
    }
}
