//! `polygonize`: a polygon for each patch of a raster.

use crate::layer::IndexedLayer;
use crate::runtime::Run;
use ogrcut_kernel::{Rect, Shape, topology};
use std::sync::Arc;

use ogrcut_kernel::Kind;

use super::overlay_input::load_overlay;
use crate::crs::Area;
use crate::error::{Context, Error, Result};
use crate::flag::{ALLOW_EMPTY, BAND, BREAKS, MIN_AREA};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::io::raster::blocks::BlockCache;
use crate::ops::grid::{RasterChoice, SampledRaster};
use crate::ops::polygonize::{Polygonizer, RowReader, Trimmed};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Origin, RowSink};
use crate::runtime::Settings;
use crate::summary::Summary;

/// Which cells are taken for equal.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Classes {
    /// Those of one value.
    #[default]
    Values,
    /// Those that are above this. The rest give no polygon.
    Above(f64),
    /// Those that are above the same number of these.
    Breaks(Vec<f64>),
}

/// How to polygonize.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PolygonizeOptions {
    /// Which cells are equal.
    pub classes: Classes,
    /// The band, from 1; needed if there are several.
    pub band: Option<usize>,
    /// Give each smaller patch to a neighbour.
    pub min_area: Option<Area>,
    /// Read only the cells under these polygons, and cut the result to them.
    pub clip: Option<Source>,
    /// A CRS to assign to the raster, with no reprojection.
    pub raster_crs: Option<String>,
    /// Add `area_m2`, on the ellipsoid.
    pub measure: bool,
}

/// Writes a polygon for each patch of equal cells that touch by a side. The polygons are a coverage.
///
/// `raster` is a file, or a folder or glob pattern of tiles.
pub fn polygonize(
    raster: &str,
    output: &Destination,
    options: &PolygonizeOptions,
    settings: &Settings,
) -> Result<Summary> {
    let mut breaks = match &options.classes {
        Classes::Values => Vec::new(),
        Classes::Above(threshold) => vec![*threshold],
        Classes::Breaks(breaks) => breaks.clone(),
    };
    if breaks.iter().any(|number| !number.is_finite()) {
        return Err(Error::usage(format!("a threshold, or each of {BREAKS}, must be a number")));
    }
    breaks.sort_by(f64::total_cmp);
    breaks.dedup();
    with_run(settings, |run| {
        let bands = [options.band.unwrap_or(1)];
        let choice = RasterChoice { bands: &bands, crs: options.raster_crs.as_deref(), ..RasterChoice::default() };
        let SampledRaster { raster, mut bands, .. } = choice.open(raster, "value")?;
        if options.band.is_none() && raster.data_band_count > 1 {
            return Err(Error::Usage(format!(
                "{} has {} bands; choose one with {BAND}",
                raster.name, raster.data_band_count
            )));
        }
        let (band, grid, crs) = (bands.remove(0).1, raster.grid().reading(&raster.name)?, raster.crs.clone());
        let min_area = options.min_area.map(|area| area.checked(MIN_AREA, crs.as_ref())).transpose()?;
        let overlay = options
            .clip
            .as_ref()
            .map(|source| Input::open(&source.without_columns(), "clip-", &run.report))
            .transpose()?;
        let mut read = ReadSet::of(&overlay);
        read.files.extend(raster.files.iter().cloned());
        let delivery = Delivery::plan(output, None, &read, run)?;
        let extent = || Ok(Some(grid.footprint().bounds()));
        let overlay = overlay.map(|overlay| load_overlay(&overlay, crs.as_ref(), extent, false, run)).transpose()?;

        let issues = overlay.clone();
        let overlay = overlay.map(|overlay| united(&overlay, &grid.footprint().bounds(), run)).transpose()?;

        let labels = match options.classes {
            Classes::Values if band.scaling.is_none() => raster.category_names(band.number)?,
            Classes::Breaks(_) => ranges(&breaks),
            _ => Vec::new(),
        };
        // A patch that reaches so many cells beyond the overlay is not small.
        let margin = min_area.as_ref().map_or(0.0, |(area, geodesy)| {
            2.0 * area / (grid.signed_cell_area().abs() * geodesy.area_scale(grid.footprint().bounds().centre()))
        });
        let reader = RowReader {
            breaks: breaks.iter().map(|&number| band.as_read(number)).collect(),
            wanted: overlay.clone().map(|overlay| (overlay, margin.min(1e9))),
            cache: BlockCache::new(run.share_bytes(), run.tmp_dir.clone()),
            raster: raster.clone(),
            band,
            grid,
        };
        let polygonizer = Polygonizer {
            reader: reader.into(),
            is_threshold: matches!(options.classes, Classes::Above(_)),
            labels,
            is_reprojected: delivery.finish.crs.as_ref().zip(crs.as_ref()).is_some_and(|(to, from)| !to.same_as(from)),
        };
        let origin =
            Origin { label: &raster.name, schema: &polygonizer.schema(), crs: crs.as_ref(), kind: Some(Kind::Polygon) };
        let sink = RowSink::plain(&origin, options.measure, &delivery.finish, &run.report)?;
        let sieve = min_area.map(|(area, geodesy)| polygonizer.sieve(area, &geodesy, run)).transpose()?;
        let features = polygonizer.features(sieve, run)?;
        run.report.edit().rows_in = features.count.unwrap_or(0);
        if features.count == Some(0) && !output.allow_empty {
            return Err(Error::Failed(format!(
                "no cell of {} gives a polygon; check any threshold and overlay, or give {ALLOW_EMPTY}",
                raster.name
            )));
        }
        let pipeline = sink.pipeline(run);
        pipeline.log.add(issues.iter().flat_map(|overlay| overlay.issues()).collect())?;
        let backdrop = overlay.as_ref().map_or_else(Backdrop::none, |overlay| Backdrop::of_layer("overlay", overlay));
        delivery.write(&sink, pipeline.rows(Arc::new(Trimmed(overlay)), features))?.publish(
            &pipeline.log,
            &backdrop,
            Vec::new(),
        )
    })
}

/// The union of an overlay, with a feature for each polygon. Neighbouring patches are then cut by the very same edges.
fn united(overlay: &IndexedLayer, extent: &Rect, run: &Run) -> Result<Arc<IndexedLayer>> {
    let near = overlay.around(extent)?;
    let shapes: Vec<&Shape> = near.iter().map(|(_, polygons)| &*polygons.shape).collect();
    let union = run.in_pool(|| Ok(topology::union(&shapes, 0.0)?))?;
    let parts: Vec<Shape> = union.parts().map(|part| union.part(part)).collect();
    overlay.replaced_by(&parts, &Vec::from_iter(parts.iter().map(|_| overlay.id(near[0].0))), run)
}

/// The range of each class.
fn ranges(breaks: &[f64]) -> Vec<String> {
    let between = breaks.array_windows().map(|[low, high]| format!("over {low}, up to {high}"));
    let (first, last) = (breaks.first().map(|it| format!("up to {it}")), breaks.last().map(|it| format!("over {it}")));
    first.into_iter().chain(between).chain(last).collect()
}
