//! Giving the neighbours in a layer the same vertices, where they differ by less than the distance at which things touch.
//!
//! Real layers are nearly coverages: corners differ in the last digit, and one side of a border has vertices that the other lacks.
//! Unlike stitching, this leaves overlaps and gaps as they are, so it takes any layer, tile by tile.

use super::{Layer, ShapeStore, Tile};
use crate::crs::{Crs, Geodesy};
use crate::error::{Result, counted};
use crate::flag::GAP_WIDTH;
use crate::runtime::Run;
use ogrcut_kernel::coverage::{EdgeMatching, NearMiss};
use ogrcut_kernel::tolerances::NEAR_MISS;
use ogrcut_kernel::{Metric, segment};

impl Layer {
    /// How near things are that touch here. A layer of a few millimetres is a drawing, and keeps its detail.
    pub fn touching(&self) -> f64 {
        Crs::tolerance(self.crs.as_ref()).min(self.geometries.bounds().longest_side().max(0.0) / NEAR_MISS)
    }

    /// The same, with other shapes for some rows.
    pub fn with_shapes(&self, shapes: &ShapeStore, run: &Run) -> Result<Self> {
        if shapes.numbers().next().is_none() {
            return Ok(self.clone());
        }
        Ok(Self { geometries: self.geometries.updated(shapes, run)?.into(), ..self.clone() })
    }

    /// The layer with its edges matched. If it `warns`, it does so of sides that are up to about a metre apart.
    pub fn with_edges_matched(&self, warns: bool, run: &Run) -> Result<Self> {
        let (geometries, touching) = (&self.geometries, self.touching());
        let near = touching * if warns { NEAR_MISS } else { 1.0 };
        // Where most edges are matched, only the features along the others can change.
        let mut is_loose: Vec<bool> = geometries.sizes.iter().map(|size| size.has_lines).collect();
        match geometries.short_boundary(run)? {
            Some(boundary) => boundary.owners.iter().for_each(|&row| is_loose[row] = true),
            None => is_loose.fill(true),
        }
        let rows: Vec<usize> = geometries.in_spatial_order().filter(|&row| is_loose[row]).collect();
        let of_tile = |tile: Tile| {
            let matching = EdgeMatching::of(tile.shapes, touching, near);
            let matched = (0..tile.own)
                .filter_map(|place| Some((tile.numbers[place], matching.matched(place, tile.shapes[place])?)));
            let misses = matching.near_misses.iter().filter(|miss| miss.shapes[0] < tile.own);
            let misses: Vec<_> =
                misses.map(|miss| NearMiss { shapes: miss.shapes.map(|place| tile.numbers[place]), ..*miss }).collect();
            Ok((ShapeStore::block_of(matched, run)?, misses))
        };
        let tiles = run.in_pool(|| geometries.tiles(&rows, Some(near + 3.0 * touching), &of_tile))?;
        let (blocks, misses): (Vec<_>, Vec<_>) = tiles.into_iter().unzip();
        if warns {
            self.warn_of(&misses.concat(), run);
        }
        self.with_shapes(&ShapeStore::of_blocks(blocks), run)
    }

    /// The warning of [`Self::with_edges_matched`], for a layer that is a coverage.
    pub fn warn_of_near_misses(&self, run: &Run) -> Result<()> {
        self.with_edges_matched(true, run).map(drop)
    }

    fn warn_of(&self, misses: &[NearMiss], run: &Run) {
        let Some(widest) = misses.iter().max_by(|a, b| a.width.total_cmp(&b.width)) else { return };
        let geodesy = Geodesy::of(self.crs.as_ref());
        let scale = geodesy.scale_at(widest.place).filter(|_| geodesy.is_earth());
        let width = 1.1 * widest.width * scale.map_or(1.0, |scale| scale.extremes()[1]);
        let digits = -width.log10().floor();
        let enough = (width * 10_f64.powf(digits)).ceil() / 10_f64.powf(digits);
        let pairs: foldhash::HashSet<_> =
            misses.iter().map(|miss| segment::sorted(miss.shapes[0], miss.shapes[1])).collect();
        let (a, b) = segment::sorted(self.id(widest.shapes[0]).fid, self.id(widest.shapes[1]).fid);
        run.report.warn(format!(
            "the sides of {} nearly match but do not, such as those of features {a} and {b}; {GAP_WIDTH} {enough}{} joins them",
            counted(pairs.len() as u64, "pair"),
            if scale.is_some() { "m" } else { "" }
        ));
    }
}
