//! Leaving out vertices, and rounding the rest, so that neighbours stay neighbours.

mod border_lines;
mod islands;
mod marks;
mod rounding;

use crate::crs::{Crs, Distance, Geodesy};
use crate::error::{Error, Result};
use crate::flag::{KEEP, MIN_AREA, ROUND, TOLERANCE};
use crate::issues::{Issue, IssueLog};
use crate::layer::{Layer, ShapeStore, Tile};
use crate::runtime::Run;
pub use islands::IslandFilter;
use marks::{Kept, Marks};
use ogrcut_kernel::LongitudePeriod;
use ogrcut_kernel::coverage::simplify::{Graticule, Simplifier};
use ogrcut_kernel::{Kind, Rect, Shape, Tolerance, valid};

/// How much detail is to stay.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Detail {
    /// No point of an old border is farther than this from the new.
    Tolerance(Distance),
    /// About this share of the vertices, from 0 to 1.
    Keep(f64),
}

pub struct Simplify {
    detail: Option<Detail>,
    /// In the CRS's units.
    pub step: Option<f64>,
    geodesy: Geodesy,
    touching: f64,
    period: Option<LongitudePeriod>,
    islands: Option<IslandFilter>,
}

impl Simplify {
    pub fn new(
        detail: Option<Detail>,
        step: Option<Distance>,
        islands: Option<IslandFilter>,
        crs: Option<&Crs>,
    ) -> Result<Self> {
        let detail = match detail {
            None if step.is_none() && islands.is_none() => {
                return Err(Error::usage(format!("say how much, with {TOLERANCE}, {KEEP}, {ROUND} or {MIN_AREA}")));
            }
            Some(Detail::Tolerance(distance)) => Some(Detail::Tolerance(distance.checked(TOLERANCE, crs)?)),
            Some(Detail::Keep(share)) if !(share > 0.0 && share <= 1.0) => {
                return Err(Error::usage(format!("{KEEP} must be above 0% and at most 100%")));
            }
            detail => detail,
        };
        let is_in_metres = |step| matches!(step, Distance::Metres(_) | Distance::Units(1.0..));
        if let Some(crs) = crs.filter(|crs| crs.is_geographic() && step.is_some_and(is_in_metres)) {
            return Err(Error::Usage(format!(
                "{ROUND} is a step of the coordinates, and {crs} is in degrees; 0.00001 is about a metre, and 1deg a degree"
            )));
        }
        let step = match (step.map(|step| step.checked(ROUND, crs)).transpose()?, crs) {
            (Some(Distance::Metres(metres)), Some(crs)) => Some(metres / crs.unit()),
            (step, _) => step.map(Distance::number),
        };
        if step.is_some_and(|step| step == 0.0 || step.is_infinite()) {
            return Err(Error::usage(format!("{ROUND} must be above 0")));
        }
        Ok(Self {
            detail,
            step,
            geodesy: Geodesy::of(crs),
            touching: Crs::tolerance(crs),
            period: crs.and_then(Crs::period),
            islands,
        })
    }

    /// All longitudes and latitudes, if the layer is in those.
    fn world_of(&self, layer: &Layer) -> Option<Rect> {
        let bounds = layer.geometries.bounds();
        self.period.filter(|period| period.is_on_globe(&bounds)).map(|period| period.world_of(&bounds))
    }

    fn kernel<'a>(&self, tile: &Tile<'a>, tolerance: Tolerance<'a>, world: Option<Rect>) -> Simplifier<'a> {
        let graticule = world.map(|world| {
            let radian = world.width() / std::f64::consts::TAU;
            let radius = tolerance.metric.map_or(radian, |metric| metric.length_along(&[[0.0; 2], [radian, 0.0]]));
            Graticule { world, radius }
        });
        Simplifier { shapes: tile.shapes, own: tile.own, tolerance, touching: self.touching, graticule }
    }

    /// The tolerance at which that share of the vertices stays.
    fn tolerance_for(&self, share: f64, layer: &Layer, rows: &[usize], run: &Run) -> Result<Tolerance<'_>> {
        /// Beside the vertices that must stay, at least this share as many do. Fewer would crush large features, and save next to nothing.
        const LEAST_SPARE: f64 = 0.1;
        /// Ranks are counted in bins of under a thousandth of their size.
        const DROPPED_BITS: u32 = 13;
        let world = self.world_of(layer);
        let geodesic = self.geodesy.is_earth() && self.geodesy.holds(&layer.geometries.bounds());
        let every = Tolerance { distance: -1.0, metric: geodesic.then_some(&self.geodesy) };
        let counts: Vec<_> = (0..1 << (31 - DROPPED_BITS)).map(|_| std::sync::atomic::AtomicUsize::new(0)).collect();
        let closing = layer.geometries.tiles(rows, Some(self.touching), &|tile| {
            let mut bins = Vec::new();
            self.kernel(&tile, every, world).rank(&mut |_, _, rank| bins.push((rank as f32).to_bits() >> DROPPED_BITS));
            bins.sort_unstable();
            for alike in bins.chunk_by(|a, b| a == b) {
                counts[alike[0] as usize].fetch_add(alike.len(), std::sync::atomic::Ordering::Relaxed);
            }
            Ok(rings_of(&tile))
        })?;
        let counts: Vec<f64> = counts.into_iter().map(|count| count.into_inner() as f64).collect();
        let (all, closing) = (layer.geometries.vertices() as f64, closing.iter().sum::<usize>() as f64);
        let needed = closing + counts[(f32::INFINITY.to_bits() >> DROPPED_BITS) as usize];
        if share * all < needed {
            run.report.warn(format!(
        "{KEEP} is out of reach, as {:.1}% of the vertices are junctions or the last of a ring; {MIN_AREA} drops small islands",
        100.0 * needed / all
    ));
        }
        let mut wanted = (share * all).max(needed * (1.0 + LEAST_SPARE)) - closing;
        for (bin, count) in counts.into_iter().enumerate().rev() {
            let least = f64::from(f32::from_bits((bin as u32) << DROPPED_BITS));
            if count > 0.0 && least.is_finite() && wanted < count / 2.0 {
                return Ok(Tolerance {
                    distance: least * (1.0 + f64::from(1 << DROPPED_BITS) * f64::from(f32::EPSILON)),
                    ..every
                });
            }
            wanted -= count;
        }
        Ok(every)
    }

    fn choose(&self, detail: Detail, layer: &Layer, run: &Run) -> Result<Kept> {
        let (geometries, world) = (&layer.geometries, self.world_of(layer));
        let rows: Vec<usize> = geometries.in_spatial_order().collect();
        let tolerance = match detail {
            Detail::Tolerance(distance) => self.geodesy.tolerance(distance),
            Detail::Keep(share) => self.tolerance_for(share, layer, &rows, run)?,
        };
        let (kept, advance) = (Marks::new(geometries), run.stage("simplify", Some(layer.len() as u64)));
        let rings = geometries.tiles(&rows, Some(self.touching), &|tile| {
            self.kernel(&tile, tolerance, world).rank(&mut |place, vertex, _| kept.set(tile.numbers[place], vertex));
            advance(tile.own as u64);
            Ok(rings_of(&tile))
        })?;
        let (mut doubtful, advance) = (rows.clone(), run.stage("untangle", None));
        while !doubtful.is_empty() {
            let added = geometries.tiles(&doubtful, Some(0.0), &|tile| {
                let added = self
                    .kernel(&tile, tolerance, world)
                    .untangle(&|place, vertex| kept.has(tile.numbers[place], vertex));
                advance(tile.own as u64);
                let placed =
                    |(place, vertex): (usize, usize)| (tile.numbers[place], vertex, tile.shapes[place].xy[vertex]);
                Ok(added.into_iter().map(placed).collect::<Vec<_>>())
            })?;
            let mut is_doubtful = vec![false; geometries.len()];
            for (row, vertex, point) in added.into_iter().flatten() {
                kept.set(row, vertex);
                geometries.each_near(&Rect::at(point), |row| is_doubtful[row] = true);
            }
            doubtful = rows.iter().copied().filter(|&row| is_doubtful[row]).collect();
        }
        Ok(Kept { vertices: kept.count() + rings.iter().sum::<usize>(), marks: Some(kept) })
    }

    /// The new shape of every feature.
    pub fn outlines(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<ShapeStore> {
        let (outlines, issues) = self.outlines_and_issues(layer, log, run)?;
        log.add_all(issues, run).map(|()| outlines)
    }

    /// [`Self::outlines`], which logs only the issues of small islands, and returns the rest.
    pub fn outlines_and_issues(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<(ShapeStore, Vec<Issue>)> {
        let before = layer.geometries.vertices();
        // Rounding alone leaves what is on its step as it is, and brings together what nearly matches anyway.
        let layer = &if self.detail.is_some() { layer.with_edges_matched(true, run)? } else { layer.clone() };
        let layer =
            &self.islands.as_ref().map_or_else(|| Ok(layer.clone()), |islands| islands.apply(layer, log, run))?;
        let geometries = &layer.geometries;
        if self.step.is_some_and(|step| layer.len() > 0 && step < 64.0 * geometries.bounds().rounding()) {
            return Err(Error::usage(format!("{ROUND} is finer than the coordinates can be")));
        }
        let kept = match self.detail {
            Some(detail) => run.in_pool(|| self.choose(detail, layer, run))?,
            None => Kept { marks: None, vertices: geometries.vertices() },
        };
        let (outlines, issues, after) = if let Some(step) = self.step {
            let limits = self.world_of(layer).filter(|world| world.grown(self.touching).covers(&geometries.bounds()));
            rounding::round(layer, &kept, step, limits, run)?
        } else {
            let (shapes, after) = (geometries.shapes.clone(), kept.vertices);
            let reduce = move |row| checked(kept.of(row, &shapes.get(row)?));
            (ShapeStore::computed(layer.len(), reduce), Vec::new(), after)
        };
        run.report.note(format!(
            "{after} of {before} vertices are left ({:.1}%)",
            100.0 * after as f64 / before.max(1) as f64
        ));
        Ok((outlines, issues))
    }
}

/// The number of rings of a tile's own shapes. Each is closed by a vertex that has no mark.
fn rings_of(tile: &Tile) -> usize {
    let rings = |shape: &&Shape| shape.parts_of(Kind::Polygon).map(|part| shape.paths_of(part).len()).sum::<usize>();
    tile.shapes[..tile.own].iter().map(rings).sum()
}

/// A new shape, unless it is invalid.
fn checked(shape: Shape) -> Result<Shape> {
    match valid::problem(&shape)? {
        Some(problem) => Err(Error::step(format!("it would not be valid once simplified: {problem}"))),
        None => Ok(shape),
    }
}
