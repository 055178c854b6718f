//! Coordinate reference systems and reprojection.

use std::fmt;
use std::sync::{Arc, Mutex};

use gdal::spatial_ref::{AxisMappingStrategy, SpatialRef};

use super::ffi::spatial::{self, Transformation};
use super::ffi::{self, Watch};
use crate::error::{Error, Result};
use crate::geom::{Kind, Rect, Shape, Xy};
use crate::summary::locked;

/// A CRS, always with x (east) before y. Unlike GDAL's own, it can be shared between threads.
#[derive(Clone, Debug)]
pub struct Crs(Arc<Facts>);

#[derive(Debug)]
struct Facts {
    projjson: String,
    name: String,
    geographic: bool,
    /// Degrees or metres in one unit.
    unit: f64,
    /// The ellipsoid's two radii, if there is one.
    radii: Option<[f64; 2]>,
}

impl Crs {
    /// From anything that GDAL takes: `EPSG:4326`, WKT, PROJJSON, a PROJ string.
    pub fn parse(definition: &str) -> ffi::Result<Self> {
        // PROJ takes tens of milliseconds over a definition, and the layers of a run often have the same.
        static LAST: Mutex<Option<(String, Crs)>> = Mutex::new(None);
        if let Some((_, crs)) =
            locked(&LAST).as_ref().filter(|(text, crs)| text == definition || crs.projjson() == definition)
        {
            return Ok(crs.clone());
        }
        let _quiet = Watch::start();
        let shown: String = definition.chars().take(60).collect();
        let unknown = || format!("{shown:?} is not a CRS that PROJ knows; give a code such as EPSG:4326, or WKT");
        let crs = SpatialRef::from_definition(definition).ok().as_ref().and_then(Self::of).ok_or_else(unknown)?;
        *locked(&LAST) = Some((definition.into(), crs.clone()));
        Ok(crs)
    }

    /// From a file's metadata, which may not name another file or a URL as a user can.
    pub fn embedded(definition: &str) -> ffi::Result<Self> {
        let text = definition.trim();
        let is_wkt = text
            .split_once('[')
            .is_some_and(|(keyword, _)| keyword.chars().all(|c| c.is_ascii_alphabetic() || c == '_'));
        if text.starts_with(['{', '+']) || is_wkt || (text.contains(':') && !text.contains(['/', '\\'])) {
            return Self::parse(text);
        }
        Err(format!("its CRS {text:?} is not PROJJSON, WKT or a code; give one with --input-crs"))
    }

    pub fn wgs84() -> ffi::Result<Self> {
        Self::parse("EPSG:4326")
    }

    /// `None` for the placeholders by which GeoPackage says "no CRS".
    pub fn of(reference: &SpatialRef) -> Option<Self> {
        let name = reference.name().unwrap_or_default();
        if name.starts_with("Undefined ") && name.ends_with("SRS") {
            return None;
        }
        let geographic = reference.is_geographic();
        let unit = if geographic { reference.angular_units().to_degrees() } else { reference.linear_units() };
        let name = reference.authority().unwrap_or(name);
        let radii = (geographic || reference.is_projected())
            .then(|| Some([reference.semi_major().ok()?, reference.semi_minor().ok()?]))
            .flatten();
        Some(Self(Arc::new(Facts { projjson: reference.to_projjson().ok()?, name, geographic, unit, radii })))
    }

    pub fn reference(&self) -> ffi::Result<SpatialRef> {
        // Formats with a table of CRSs know this one by its EPSG code.
        let definition = if self.0.name == "OGC:CRS84" { "EPSG:4326" } else { self.projjson() };
        let mut reference = SpatialRef::from_definition(definition).map_err(|error| error.to_string())?;
        reference.set_axis_mapping_strategy(AxisMappingStrategy::TraditionalGisOrder);
        Ok(reference)
    }

    pub fn projjson(&self) -> &str {
        &self.0.projjson
    }

    pub fn is_geographic(&self) -> bool {
        self.0.geographic
    }

    /// Degrees, if geographic, or else metres, in one unit.
    pub fn unit(&self) -> f64 {
        self.0.unit
    }

    pub fn radii(&self) -> Option<[f64; 2]> {
        self.0.radii
    }

    pub fn same_as(&self, other: &Self) -> bool {
        self.projjson() == other.projjson()
            || matches!((self.reference(), other.reference()), (Ok(a), Ok(b)) if spatial::same_on_the_ground(&a, &b))
    }

    /// The width of the world in this CRS's units, roughly so if it is projected.
    pub fn world_width(&self) -> f64 {
        (if self.is_geographic() { 360.0 } else { 4.0e7 }) / self.unit()
    }

    /// Edges of this length keep their course, to a fraction of a millimetre, in any other CRS.
    pub fn short_step(&self) -> f64 {
        self.world_width() / 400_000.0
    }

    /// Radians in one unit, if the units are angles.
    pub fn radians_per_unit(&self) -> Option<f64> {
        self.is_geographic().then(|| self.unit().to_radians())
    }

    pub fn describe(crs: Option<&Self>) -> String {
        crs.map_or("no CRS".into(), Self::to_string)
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.name)
    }
}

/// What became of a reprojected shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reprojected {
    Whole,
    /// It crosses the antimeridian, and its longitudes run on past it so that it stays in one piece.
    Unwrapped,
    /// A vertex has no place in the target CRS, or the shape would be torn across the map.
    Failed,
}

/// A transformation of x and y that any thread can use. Z and M are left as they are.
pub struct Reprojection {
    pub from: Crs,
    pub to: Crs,
    idle: Mutex<Vec<Transformation>>,
}

impl Reprojection {
    pub fn new(from: &Crs, to: &Crs) -> Result<Self> {
        let this = Self { from: from.clone(), to: to.clone(), idle: Mutex::default() };
        let first =
            this.build().map_err(|cause| Error::Failed(format!("cannot reproject from {from} to {to}: {cause}")))?;
        locked(&this.idle).push(first);
        Ok(this)
    }

    /// `None` if the two are the same, or either is unknown.
    pub fn between(from: Option<&Crs>, to: Option<&Crs>) -> Result<Option<Self>> {
        from.zip(to).filter(|(from, to)| !from.same_as(to)).map(|(from, to)| Self::new(from, to)).transpose()
    }

    fn build(&self) -> ffi::Result<Transformation> {
        Transformation::new(&self.from.reference()?, &self.to.reference()?)
    }

    fn with<T>(&self, work: impl FnOnce(&mut Transformation) -> T) -> Option<T> {
        let idle = locked(&self.idle).pop();
        let mut transformation = idle.or_else(|| self.build().ok())?;
        let result = work(&mut transformation);
        locked(&self.idle).push(transformation);
        Some(result)
    }

    pub fn points(&self, points: &mut [Xy]) -> bool {
        self.with(|transformation| transformation.apply(points)) == Some(true)
    }

    /// Boxes that cover `rect` once it is reprojected: two, if it lands across the antimeridian.
    pub fn boxes(&self, rect: &Rect) -> Option<Vec<Rect>> {
        let [xmin, ymin, xmax, ymax] = self.with(|transformation| transformation.apply_to_box(rect))??;
        let edge = self.to.world_width() / 2.0;
        let spans = if xmin <= xmax { vec![(xmin, xmax)] } else { vec![(xmin, edge), (-edge, xmax)] };
        Some(spans.into_iter().map(|(left, right)| Rect::from_sides([left, ymin, right, ymax])).collect())
    }

    pub fn shape(&self, shape: &mut Shape) -> Reprojected {
        let before = shape.xy.clone();
        if !self.points(&mut shape.xy) {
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
                let laps = self.laps(&before[vertices.clone()], shape.path(path));
                if laps.iter().all(|&lap| lap == 0.0) {
                    continue;
                }
                // A ring that ends on another lap goes around a pole.
                if !self.to.is_geographic() || (shape.kind(part) == Kind::Polygon && laps.last() != Some(&0.0)) {
                    return Reprojected::Failed;
                }
                shape.xy[vertices].iter_mut().zip(laps).for_each(|(vertex, lap)| vertex[0] += lap * world);
                outcome = Reprojected::Unwrapped;
            }
            let middle = shape.part_bounds(part).centre()[0];
            for hole in shape.paths_of(part).skip(1).filter(|_| outcome == Reprojected::Unwrapped) {
                let (vertices, lap) = (shape.vertices_of(hole), ((middle - shape.path(hole)[0][0]) / world).round());
                shape.xy[vertices].iter_mut().for_each(|vertex| vertex[0] += lap * world);
            }
        }
        outcome
    }

    /// For each vertex, how many times the path has crossed the edge of the map eastwards. An edge that is
    /// really that long has its midpoint far from both ends; one that jumps has it beside one.
    fn laps(&self, before: &[Xy], after: &[Xy]) -> Vec<f64> {
        let mut laps = vec![0.0];
        for (old, new) in before.windows(2).zip(after.windows(2)) {
            let (step, mut middle) = (new[1][0] - new[0][0], [Rect::spanning(old[0], old[1]).centre()]);
            let jumps = step.abs() > self.to.world_width() / 2.0
                && self.points(&mut middle)
                && !(0.25..=0.75).contains(&((middle[0][0] - new[0][0]) / step));
            laps.push(laps[laps.len() - 1] - if jumps { step.signum() } else { 0.0 });
        }
        laps
    }
}
