//! A grid, as the features' CRS sees it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::foreign::GridCrs;
use crate::crs::Geodesy;
use crate::crs::{Crs, Reprojection};
use crate::error::Result;
use crate::runtime::{Lazy, Report};
use ogrcut_kernel::cells::grid::{AffineGrid, Cell, OUTSIDE};
use ogrcut_kernel::{Kind, Rect, Shape, Xy, segment};

pub struct PlacedGrid {
    pub lattice: AffineGrid,
    /// The same grid on the longitude periods beside its own, if it is a raster in longitude and latitude.
    pub repeats: Vec<AffineGrid>,
    /// The grid's own CRS.
    pub crs: Option<Crs>,
    pub foreign: Option<GridCrs>,
    met: AtomicBool,
    geodesy: Lazy<Geodesy>,
}

impl PlacedGrid {
    /// A grid in the features' CRS, which ends where it ends.
    pub fn plain(lattice: AffineGrid, features: Option<&Crs>) -> Self {
        Self {
            lattice,
            repeats: Vec::new(),
            crs: features.cloned(),
            foreign: None,
            met: false.into(),
            geodesy: Lazy::default(),
        }
    }

    pub fn of_raster(lattice: AffineGrid, own: Option<Crs>, features: Option<&Crs>, report: &Report) -> Result<Self> {
        let footprint = lattice.footprint().bounds();
        let foreign = Reprojection::between(features, own.as_ref())?
            .map(|there| GridCrs::new(there.checking_datum_shifts(report), &footprint));
        let crs = own.or(features.cloned());
        let period = crs.as_ref().and_then(Crs::period).filter(|period| period.is_on_globe(&footprint));
        let repeats =
            period.iter().flat_map(|period| period.shifts().into_iter().skip(1)).map(|shift| lattice.shifted(shift));
        Ok(Self {
            repeats: repeats.collect(),
            foreign: foreign.transpose()?,
            lattice,
            crs,
            met: false.into(),
            geodesy: Lazy::default(),
        })
    }

    /// Notes that a feature lies on it.
    pub fn mark_met(&self) {
        if !self.is_met() {
            self.met.store(true, Ordering::Relaxed);
        }
    }

    pub fn is_met(&self) -> bool {
        self.met.load(Ordering::Relaxed)
    }

    /// The grid on each longitude period. Of those that have a place, the first counts.
    pub fn lattices(&self) -> impl Iterator<Item = &AffineGrid> {
        [&self.lattice].into_iter().chain(&self.repeats)
    }

    /// The columns of one of [`Self::lattices`] that do not lie on the grid's own turn too. A raster can be wider than the world.
    pub fn columns_first_met_on(&self, lattice: &AffineGrid) -> Range<i64> {
        let width = self.lattice.size[0];
        let shift = ((lattice.transform[2] - self.lattice.transform[2]) / self.lattice.transform[0]).round() as i64;
        match shift {
            0 => 0..width,
            1.. => (width - shift).max(0)..width,
            _ => 0..width.min(shift.saturating_neg()),
        }
    }

    /// The cell of a position in the grid's CRS.
    pub fn cell_of(&self, point: Xy) -> Cell {
        let find = |point| {
            self.lattices().map(|lattice| lattice.cell_at(lattice.to_cells(point))).find(|&cell| cell != OUTSIDE)
        };
        let find_beside = || find(self.across_the_antimeridian(point).or_else(|| self.off_the_pole(point))?);
        find(point).or_else(find_beside).unwrap_or(OUTSIDE)
    }

    /// A pole is on a grid in longitude and latitude that ends there. This is a position just short of it.
    fn off_the_pole(&self, [x, y]: Xy) -> Option<Xy> {
        /// As a share of the way to the equator: about a centimetre.
        const NEAR: f64 = 1e-9;
        let pole = self.crs.as_ref()?.period()?.0 / 4.0;
        ((y.abs() - pole).abs() < NEAR * pole).then_some([x, (pole - NEAR * pole).copysign(y)])
    }

    /// A place on the side of a projected world map is on both its sides. This is its position just inside the other.
    fn across_the_antimeridian(&self, point: Xy) -> Option<Xy> {
        /// In degrees: about a centimetre.
        const NEAR: f64 = 1e-7;
        let (crs, footprint) = (self.crs.as_ref()?, self.lattice.footprint().bounds());
        let is_at_a_side =
            (point[0] - footprint.min[0]).abs().min((point[0] - footprint.max[0]).abs()) < crs.short_step();
        let geodesy = self.geodesy.get(|| Geodesy::of(Some(crs)));
        let sides = (is_at_a_side && !crs.is_geographic()).then(|| geodesy.beside_the_antimeridian(point, NEAR))??;
        sides.into_iter().find(|&side| footprint.strictly_holds(side))
    }

    /// About how many pieces a feature will give.
    pub fn estimate(&self, shape: &Shape) -> f64 {
        let in_place = |shape: &Shape| {
            let bounds = shape.bounds();
            let met = self.repeats.iter().filter(|lattice| lattice.meets(&bounds));
            self.lattice.estimate(shape) + met.map(|lattice| lattice.estimate(shape)).sum::<f64>()
        };
        let Some(foreign) = &self.foreign else { return in_place(shape) };
        let mut shape = shape.clone();
        if foreign.is_near(&shape) && foreign.there.points(&mut shape.xy) { in_place(&shape) } else { 1.0 }
    }

    /// Passes on the grid's edge, and its inner lines if few enough are `near` to be told apart, in the features' CRS.
    pub fn draw(&self, near: &Rect, draw: &mut dyn FnMut(&Shape)) {
        const MAX_LINES: f64 = 150.0;
        let lattice = &self.lattice;
        let grid = self.lattice.bounds();
        let near = self.foreign.as_ref().and_then(|foreign| foreign.there.boxes(near)?.pop()).unwrap_or(*near);
        let seen = Rect::around(&near.corners().map(|corner| grid.clamp(lattice.to_cells(corner))));
        for axis in 0..2 {
            let lines = seen.min[axis].ceil() as i64..=seen.max[axis] as i64;
            let edge = [0, lattice.size[axis]].into_iter().filter(|line| lines.contains(line));
            for line in
                if seen.longest_side() <= MAX_LINES { lines.clone().collect::<Vec<_>>() } else { edge.collect() }
            {
                let mut from = seen.min;
                let mut to = seen.max;
                let mut shape = Shape::default();
                from[axis] = line as f64;
                to[axis] = line as f64;
                shape
                    .xy
                    .extend((0..=16).map(|step| lattice.to_world(segment::along(from, to, f64::from(step) / 16.0))));
                shape.end_path();
                shape.end_part(Kind::Line);
                if self.foreign.as_ref().is_none_or(|foreign| foreign.back.points(&mut shape.xy)) {
                    draw(&shape);
                }
            }
        }
    }
}
