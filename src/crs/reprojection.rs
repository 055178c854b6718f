//! Moving positions from one CRS to another with PROJ, from any thread. It tells when a position has no place there, or
//! a path comes to cross the antimeridian.

use std::sync::Once;

use super::Crs;
use super::datum_check::DatumCheck;
use super::pool::{Lease, Pool};
use crate::error::{Error, Fallible, Result};
use crate::gdal::spatial::Transformation;
use crate::runtime::{Lazy, Report};
use ogrcut_kernel::{Kind, Rect, Shape, Xy};

/// What became of a reprojected shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reprojected {
    Whole,
    /// It crosses the antimeridian, and its longitudes run on past it so that it stays in one piece.
    Unwrapped,
    /// A vertex has no place in the target CRS, or the shape would be split across the map.
    Failed,
}

/// A transformation that any thread can use. M is left as it is, and so is Z unless it is made `with_heights`.
pub struct Reprojection {
    pub from: Crs,
    pub to: Crs,
    pool: Pool,
    heights: Option<Heights>,
    datum_check: Option<DatumCheck>,
    through_angles: Lazy<Option<Box<[Reprojection; 2]>>>,
    from_angles: Lazy<Option<Box<Reprojection>>>,
    /// How many times farther than usual an edge may stray from its course.
    pub(super) slack: f64,
}

/// Set if Z is converted. The first shape that has Z shows whether PROJ can do that properly.
struct Heights {
    report: Report,
    checked: Once,
}

fn transformation(from: &Crs, to: &Crs) -> Fallible<Transformation> {
    Transformation::new(&from.reference()?, &to.reference()?)
}

impl Reprojection {
    pub fn new(from: &Crs, to: &Crs) -> Result<Self> {
        // PROJ accepts a CRS whose method it lacks, and then gives no position a place. That is slow to ask, so it is
        // asked only if the origin has none.
        let mut first = transformation(from, to).or_else(|cause| {
            [from, to].into_iter().try_for_each(Crs::check_usable)?;
            Err(Error::Failed(format!("cannot reproject from {from} to {to}: {cause}")))
        })?;
        if !first.apply(&mut [[0.0; 2]], &mut []) {
            [from, to].into_iter().try_for_each(Crs::check_usable)?;
        }
        Ok(Self {
            from: from.clone(),
            to: to.clone(),
            pool: Pool::of(first),
            heights: None,
            datum_check: None,
            through_angles: Lazy::default(),
            from_angles: Lazy::default(),
            slack: 1.0,
        })
    }

    /// For the outlines of cells that are so many metres across. They keep their course to a 100,000th of that.
    pub fn for_cells_of(self, metres: f64) -> Self {
        Self { slack: (metres / 1000.0).max(1.0), ..self }
    }

    /// `None` if the two are the same, or either is unknown.
    pub fn between(from: Option<&Crs>, to: Option<&Crs>) -> Result<Option<Self>> {
        from.zip(to).filter(|(from, to)| !from.same_as(to)).map(|(from, to)| Self::new(from, to)).transpose()
    }

    /// [`Self::between`] for shapes whose Z is kept. It is converted where both say what it means.
    pub fn with_heights(from: Option<&Crs>, to: Option<&Crs>, report: &Report) -> Result<Option<Self>> {
        let differ =
            |from: &Crs, to: &Crs| from.projjson() != to.projjson() && from.reference().ok() != to.reference().ok();
        match from.zip(to) {
            Some((from, to)) if from.has_heights() && to.has_heights() && differ(from, to) => {
                let heights = Some(Heights { report: report.clone(), checked: Once::new() });
                Ok(Some(Self { heights, ..Self::new(from, to)? }.checking_datum_shifts(report)))
            }
            _ => Ok(Self::between(from, to)?.map(|this| this.checking_datum_shifts(report))),
        }
    }

    /// The same, with a warning if PROJ leaves out the shift between the two datums at a place that it is given.
    pub fn checking_datum_shifts(self, report: &Report) -> Self {
        Self { datum_check: DatumCheck::new(&self.from, &self.to, report), ..self }
    }

    /// The ways to the longitudes and latitudes of the target CRS, and back.
    pub(super) fn through_angles(&self) -> Option<&[Self; 2]> {
        let find = || {
            let angles = self.to.base()?;
            Some(Box::new([Self::new(&self.from, &angles).ok()?, Self::new(&angles, &self.from).ok()?]))
        };
        self.through_angles.get(find).as_deref()
    }

    /// The two steps from one projection to another, by way of the target's longitudes and latitudes.
    pub(super) fn in_two_steps(&self) -> Option<[&Self; 2]> {
        let are_projected = !self.from.is_geographic() && !self.to.is_geographic();
        let [to_angles, _] = are_projected.then(|| self.through_angles())??;
        let onwards = self.from_angles.get(|| Self::new(&to_angles.to, &self.to).ok().map(Box::new));
        Some([to_angles, onwards.as_deref()?])
    }

    pub(super) fn converts_heights(&self) -> bool {
        self.heights.is_some()
    }

    /// False if any vertex has no place in the target CRS.
    pub(super) fn vertices(&self, shape: &mut Shape) -> bool {
        let (Some(heights), true, Some(&first)) = (&self.heights, shape.dims.z, shape.xy.first()) else {
            return self.points(&mut shape.xy);
        };
        if !self.are_plausible(&shape.xy) {
            return false;
        }
        heights.checked.call_once(|| {
            let Self { from, to, .. } = self;
            if !matches!((from.reference(), to.reference()), (Ok(from), Ok(to)) if Transformation::is_known(&from, &to, first)) {
                heights.report.warn(format!(
                    "PROJ lacks the grid that converts heights from {from} to {to}, so only their unit is converted; \
                     projsync fetches grids"
                ));
            }
        });
        let mut zs: Vec<f64> = shape.zm.iter().map(|zm| zm[0]).collect();
        let is_placed = self.with(|transformation| transformation.apply(&mut shape.xy, &mut zs)) == Some(true);
        shape.zm.iter_mut().zip(zs).for_each(|(zm, z)| zm[0] = z);
        is_placed
    }

    pub(super) fn lease(&self) -> Lease {
        self.pool.lease(|| transformation(&self.from, &self.to).ok())
    }

    fn with<T>(&self, work: impl FnOnce(&mut Transformation) -> T) -> Option<T> {
        self.lease().transformation.as_mut().map(work)
    }

    /// Whether positions could be on the Earth at all. GDAL winds a longitude back one turn at a time, and so would never
    /// finish with some that are not.
    pub fn are_plausible(&self, points: &[Xy]) -> bool {
        let limit = 1000.0 * self.from.world_width();
        points.as_flattened().iter().all(|ordinate| ordinate.abs() <= limit)
    }

    /// False if any point has no place in the target CRS.
    pub fn points(&self, points: &mut [Xy]) -> bool {
        self.points_by(&mut self.lease(), points)
    }

    /// [`Self::points`], for a caller that holds a [`Self::lease`].
    pub(super) fn points_by(&self, lease: &mut Lease, points: &mut [Xy]) -> bool {
        let ends = points.first().copied().zip(points.get(points.len() / 2).copied());
        let is_placed = self.are_plausible(points)
            && lease.transformation.as_mut().is_some_and(|transformation| transformation.apply(points, &mut []));
        if let (Some(check), Some((first, middle)), true) = (&self.datum_check, ends, is_placed) {
            check.compare([&self.from, &self.to], [[first, points[0]], [middle, points[points.len() / 2]]]);
        }
        is_placed
    }

    /// Boxes that cover `rect` once it is reprojected: two, if it lands across the antimeridian.
    pub fn boxes(&self, rect: &Rect) -> Option<Vec<Rect>> {
        if !self.are_plausible(&rect.corners()) {
            return None;
        }
        let [xmin, ymin, xmax, ymax] = self.with(|transformation| transformation.apply_to_box(rect))??;
        let edge = self.to.world_width() / 2.0;
        let spans = if xmin <= xmax { vec![(xmin, xmax)] } else { vec![(xmin, edge), (-edge, xmax)] };
        Some(spans.into_iter().map(|(left, right)| Rect::from_sides([left, ymin, right, ymax])).collect())
    }

    /// Moves each vertex, and does no more.
    pub fn shape(&self, shape: &mut Shape) -> Reprojected {
        let before = shape.xy.clone();
        if !self.vertices(shape) {
            return Reprojected::Failed;
        }
        let world = self.to.world_width();
        if shape.bounds().width() <= world / 2.0 {
            return Reprojected::Whole;
        }
        let mut outcome = Reprojected::Whole;
        for part in shape.parts() {
            for path in shape.paths_of(part) {
                let vertices = shape.vertices_of(path);
                let wraps = self.wraps(&before[vertices.clone()], shape.path(path));
                if wraps.iter().all(|&wrap_count| wrap_count == 0.0) {
                    continue;
                }
                // A ring that ends on another lap goes around a pole.
                if !self.to.is_geographic() || (shape.kind(part) == Kind::Polygon && wraps.last() != Some(&0.0)) {
                    return Reprojected::Failed;
                }
                for (vertex, wrap_count) in shape.xy[vertices].iter_mut().zip(wraps) {
                    vertex[0] += wrap_count * world;
                }
                outcome = Reprojected::Unwrapped;
            }
            let middle = shape.part_bounds(part).centre()[0];
            for hole in shape.paths_of(part).skip(1).filter(|_| outcome == Reprojected::Unwrapped) {
                let vertices = shape.vertices_of(hole);
                let wrap_count = ((middle - shape.path(hole)[0][0]) / world).round();
                for vertex in &mut shape.xy[vertices] {
                    vertex[0] += wrap_count * world;
                }
            }
        }
        outcome
    }

    /// For each vertex, how many times the path has crossed the edge of the map eastwards. An edge that is
    /// really that long has its midpoint far from both ends; one that jumps has it beside one.
    pub(super) fn wraps(&self, before: &[Xy], after: &[Xy]) -> Vec<f64> {
        let mut wraps = vec![0.0];
        for (old, new) in before.windows(2).zip(after.windows(2)) {
            let step = new[1][0] - new[0][0];
            let mut middle = [Rect::spanning(old[0], old[1]).centre()];
            let jumps = step.abs() > self.to.world_width() / 2.0
                && self.points(&mut middle)
                && !(0.25..=0.75).contains(&((middle[0][0] - new[0][0]) / step));
            wraps.push(wraps[wraps.len() - 1] - if jumps { step.signum() } else { 0.0 });
        }
        wraps
    }
}
