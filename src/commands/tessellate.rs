//! `tessellate`: the hexagons, squares or H3 cells that a layer lies on.

use std::sync::Arc;

use ogrcut_kernel::{Indexed, Kind, Location, Rect, Xy, space};

use super::whole_layer::{deliver_layer, load_layer};
use crate::crs::{Crs, Distance, Edges, Geodesy, Reprojection};
use crate::error::{Context, Error, Result};
use crate::flag::{EXPLODE, H3, HEXAGONS, INPUT_CRS, SQUARES, SUM};
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::io::table::numbers::NumberColumn;
use crate::issues::IssueLog;
use crate::layer::{Holding, InputSet, Layer};
use crate::ops::tessellate::{Tessellator, Tiling, unplaced};
use crate::options::{Destination, Source};
use crate::output::Delivery;
use crate::runtime::Settings;
use crate::summary::Summary;

/// Cells in metres are laid in the layer's own projection if its areas are true to this share.
const TRUE_AREAS: f64 = 0.005;

/// The shape and size of the cells.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Cells {
    /// This far between the centres of neighbours.
    Hexagons(Distance),
    /// Of this side.
    Squares(Distance),
    /// Those of H3 at this resolution, from 0 to 15.
    H3(u8),
}

/// How to tessellate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TessellateOptions {
    /// Their shape and size.
    pub cells: Cells,
    /// Add the `count` of the features in each.
    pub count: bool,
    /// Columns that are shared among each feature's cells by size, and added up.
    pub sums: Vec<String>,
    /// Add `area_m2`, on the ellipsoid.
    pub measure: bool,
}

impl TessellateOptions {
    /// The cells alone.
    pub fn new(cells: Cells) -> Self {
        Self { cells, count: false, sums: Vec::new(), measure: false }
    }
}

/// Writes the whole cells that overlap the features of `inputs`, or hold their points, as a coverage in their CRS.
pub fn tessellate(
    inputs: &[Source],
    output: &Destination,
    options: &TessellateOptions,
    settings: &Settings,
) -> Result<Summary> {
    with_run(settings, |run| {
        let inputs: Vec<Source> =
            inputs.iter().map(|source| source.without_columns().with_columns(&options.sums)).collect();
        let inputs = InputSet::open(&inputs, None, &run.report)?;
        let crs = inputs.leader().crs.as_ref();
        let sums = NumberColumn::find_all(&inputs.layers[0].name, &inputs.schema, &options.sums, SUM)?;
        let delivery = Delivery::plan(output, None, &ReadSet::of(&inputs.layers), run)?;
        let log = IssueLog::new(crs, run);
        let layer = load_layer(&inputs, Holding::All, crs, output, &log, run)?;
        let (tiling, plane) = match options.cells {
            Cells::Hexagons(size) => laid(Tiling::Hexagons, size.checked(HEXAGONS, crs)?, &layer)?,
            Cells::Squares(size) => laid(Tiling::Squares, size.checked(SQUARES, crs)?, &layer)?,
            Cells::H3(resolution) => {
                let resolution =
                    resolution.try_into().map_err(|_| Error::usage(format!("{H3} must be from 0 to 15")))?;
                let degrees = Crs::wgs84().or_fail()?;
                let edges = Edges::of(Some(&degrees), true).filter(|_| crs.is_some_and(|crs| crs.radii().is_some()));
                let edges = edges
                    .ok_or_else(|| Error::usage(format!("{H3} needs a CRS on the Earth; give one with {INPUT_CRS}")))?;
                (Tiling::H3(resolution, edges), Some(degrees))
            }
        };
        let there = Vec::from_iter(Reprojection::between(crs, plane.as_ref())?);
        let bounds = layer.geometries.bounds();
        let period = crs.and_then(Crs::period).filter(|period| !there.is_empty() && period.is_on_globe(&bounds));
        let tessellator = Tessellator {
            tiling,
            there,
            back: way_back(&tiling, plane.as_ref(), crs)?,
            world: period.map(|period| period.world_of(&bounds)),
            geodesy: Geodesy::of(plane.as_ref().or(crs)),
            counts: options.count,
            sums,
        };
        let cells = Arc::new(tessellator).cells(&layer, &log, run)?;
        if output.explode && (options.count || !options.sums.is_empty()) {
            refuse_split_cells(&cells)?;
        }
        deliver_layer(&cells, Some(Kind::Polygon), options.measure, &delivery, log, run)
    })
}

/// Each part of a cell would get the totals of the whole.
fn refuse_split_cells(cells: &Layer) -> Result<()> {
    for row in 0..cells.len() {
        if cells.geometries.shapes.get(row)?.parts().len() > 1 {
            return Err(Error::usage(format!(
                "a cell lies on both sides of the map, and {EXPLODE} would count its features twice; leave that out"
            )));
        }
    }
    Ok(())
}

/// From an equal-area plane, cells go by way of longitude and latitude. They are split at 180° there, just as their neighbours are.
fn way_back(tiling: &Tiling, plane: Option<&Crs>, crs: Option<&Crs>) -> Result<Vec<Reprojection>> {
    if matches!(tiling, Tiling::H3(..)) {
        return Ok(Vec::from_iter(Reprojection::between(plane, crs)?));
    }
    let angles = plane.and(crs).and_then(Crs::base);
    let steps = [Reprojection::between(plane, angles.as_ref())?, Reprojection::between(angles.as_ref(), crs)?];
    Ok(steps.into_iter().flatten().map(|step| step.for_cells_of(tiling.spacing())).collect())
}

/// Fails if a feature holds, or comes near, a position in degrees. An azimuthal plane is torn open opposite its centre.
fn refuse_if_near(antipode: Xy, layer: &Layer, crs: &Crs) -> Result<()> {
    /// As a share of the world's width: 20°.
    const NEAR: f64 = 1.0 / 18.0;
    let mut place = [antipode];
    if !Reprojection::new(&Crs::wgs84().or_fail()?, crs)?.points(&mut place) {
        return Ok(());
    }
    let (world, [[x, y]]) = (crs.world_width(), place);
    for point in [[x, y], [x - world, y], [x + world, y]] {
        let (around, mut rows) = (Rect::at(point).grown(NEAR * world), Vec::new());
        layer.geometries.each_near(&around, |row| rows.push(row));
        for row in rows {
            let feature = Indexed::owning(layer.geometries.shapes.get(row)?);
            if feature.locate_box(&around) != Location::Outside {
                return Err(unplaced());
            }
        }
    }
    Ok(())
}

/// The tiling of a checked `size`, and the CRS that it is laid in unless that is the layer's.
fn laid(tiling: fn(f64) -> Tiling, size: Distance, layer: &Layer) -> Result<(Tiling, Option<Crs>)> {
    if !size.number().is_normal() {
        return Err(Error::usage("the size of a cell must be above 0"));
    }
    let (Distance::Metres(metres), Some(crs), Some([major, minor])) =
        (size, &layer.crs, layer.crs.as_ref().and_then(Crs::radii))
    else {
        return Ok((tiling(size.number()), None));
    };
    let (geodesy, bounds) = (Geodesy::of(Some(crs)), layer.geometries.bounds());
    let is_true = |place| (geodesy.area_scale(place) / crs.unit().powi(2) - 1.0).abs() <= TRUE_AREAS;
    if bounds.is_empty() || (!crs.is_geographic() && bounds.corners().into_iter().chain([bounds.centre()]).all(is_true))
    {
        return Ok((tiling(metres / crs.unit()), None));
    }
    // A mean in space does not mind the antimeridian.
    let boxes = layer.geometries.boxes.iter().step_by(layer.len().div_ceil(1000));
    let places = boxes.flat_map(|bounds| bounds.corners()).filter_map(|corner| geodesy.in_space(corner));
    let [x, y, z] = places.fold([0.0; 3], |sum, place| space::moved(sum, place, 1.0));
    let [longitude, latitude] = [y.atan2(x), z.atan2(x.hypot(y))].map(|angle| angle.to_degrees().round());
    refuse_if_near([longitude - 180_f64.copysign(longitude), -latitude], layer, crs)?;
    let plane =
        Crs::parse(&format!("+proj=laea +lat_0={latitude} +lon_0={longitude} +a={major} +b={minor}")).or_fail()?;
    Ok((tiling(metres), Some(plane)))
}
