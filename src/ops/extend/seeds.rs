//! Points and lines as tiny polygons, which the kernel can grow like any others.

use std::f64::consts::FRAC_PI_2;

use ogrcut_kernel::buffer::{Cap, OffsetCurves};
use ogrcut_kernel::{Kind, Rect, Scale, Shape, topology};

use crate::error::Result;
use crate::issues::{IssueKind, IssueLog};
use crate::layer::{Layer, ShapeStore};
use crate::runtime::Run;

pub struct Seeds {
    /// With a seed in place of each point and line.
    pub layer: Layer,
    /// Each point that lies at the place of an earlier one, with that. It has no seed.
    twins: Vec<[usize; 2]>,
    is_seeded: Vec<bool>,
}

impl Seeds {
    /// A seed reaches `radius` from its point or line.
    pub fn of(layer: &Layer, radius: f64, log: &IssueLog, run: &Run) -> Result<Self> {
        let geometries = &layer.geometries;
        let is_seeded: Vec<bool> = geometries.sizes.iter().map(|size| size.has_points || size.has_lines).collect();
        let is_point = |row: usize| geometries.sizes[row].vertices == 1;
        let (mut twins, mut has_twin, mut issues) = (Vec::new(), vec![false; layer.len()], Vec::new());
        for first in (0..layer.len()).filter(|&row| is_point(row)) {
            if !has_twin[first] {
                geometries.each_near(&geometries.boxes[first].grown(3.0 * radius), |row| {
                    if row > first && is_point(row) && !std::mem::replace(&mut has_twin[row], true) {
                        twins.push([row, first]);
                    }
                });
            }
        }
        twins.sort_unstable();
        for &[row, first] in &twins {
            let (reason, point) =
                ("it is at the same place as another point, and shares its cell", geometries.shapes.get(row)?);
            let other = layer.id(first);
            issues.push(
                layer
                    .id(row)
                    .issue(IssueKind::SharedCell, reason, Some(&point))
                    .beside(Some((&other.source_file, other.fid))),
            );
        }
        log.add_all(issues, run)?;

        let rows: Vec<usize> = (0..layer.len()).filter(|&row| is_seeded[row]).collect();
        let seed = |row: usize| {
            Ok((row, if has_twin[row] { Shape::default() } else { seed_of(&geometries.shapes.get(row)?, radius)? }))
        };
        Ok(Self { layer: layer.with_shapes(&ShapeStore::of(run.map_all(rows, seed)?), run)?, twins, is_seeded })
    }

    pub fn is_seeded(&self, row: usize) -> bool {
        self.is_seeded[row]
    }

    /// The outlines of all that change, from those that were `grown`.
    pub fn outlines(&self, mut grown: Vec<(usize, Shape)>) -> Result<ShapeStore> {
        let mut has_grown = vec![false; self.layer.len()];
        grown.iter().for_each(|(row, _)| has_grown[*row] = true);
        for row in (0..self.layer.len()).filter(|&row| self.is_seeded[row] && !has_grown[row]) {
            grown.push((row, self.layer.geometries.shapes.get(row)?));
        }
        let mut outlines = ShapeStore::of(grown);
        let shared =
            self.twins.iter().map(|&[row, first]| Ok((row, outlines.get(first)?))).collect::<Result<Vec<_>>>()?;
        outlines.update(&ShapeStore::of(shared));
        Ok(outlines)
    }
}

fn seed_of(shape: &Shape, radius: f64) -> Result<Shape> {
    let curves = OffsetCurves { distance: radius, arc_step: FRAC_PI_2, scale_at: &|_| Scale::ONE };
    let of_part = |part: usize| match shape.kind(part) {
        Kind::Point => Ok(Shape::quadrilateral(Rect::at(shape.outline(part)[0]).grown(radius).corners())),
        Kind::Line => curves.around_path(shape.outline(part), [Cap::Round; 2]),
        Kind::Polygon => Ok(shape.part(part).flat()),
    };
    let pieces = shape.parts().map(of_part).collect::<Result<Vec<_>, _>>()?;
    Ok(topology::union(&pieces.iter().collect::<Vec<_>>(), 0.0)?)
}
