//! `rasterize`: a GeoTIFF of a layer's features.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::grid::row_sink;
use crate::error::{Error, Result};
use crate::flag::{ALL_TOUCHED, ALLOW_EMPTY, COVERAGE, SUM, VALUE};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::io::names;
use crate::io::raster::geotiff::{self, GeoTiff};
use crate::io::table::numbers::NumberColumn;
use crate::io::table::schema;
use crate::issues::IssueLog;
use crate::layer::{FeatureStream, Import, IndexedLayer, Role, extent_of};
use crate::ops::grid::{Grid, GridOptions, GridPlan, Gridder, SampledRaster};
use crate::ops::rasterize::{Rasterizer, Rule, Values};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, CellSums, Delivery, Origin, RowSink, Slot, Staged};
use crate::runtime::{Run, Settings, locked};
use crate::summary::Summary;

/// What a cell holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Burn {
    /// 1 if a feature takes it, and otherwise 0.
    #[default]
    Presence,
    /// This column of the last feature that takes it. Text becomes codes, with category names.
    Value(String),
    /// Each feature's amount in this column, shared by true size.
    Sum(String),
    /// The share of it that polygons cover.
    Coverage,
}

/// How to rasterize.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RasterizeOptions {
    /// The cells: those of one raster, or others.
    pub grid: Grid,
    /// The CRS that a grid other than a raster's is laid in; by default, the input's.
    pub grid_crs: Option<String>,
    /// What a cell holds.
    pub burn: Burn,
    /// A polygon takes each cell that it covers any of, and not only those whose centres it holds.
    pub all_touched: bool,
}

impl RasterizeOptions {
    /// 1 where there is a feature.
    pub fn new(grid: Grid) -> Self {
        Self { grid, grid_crs: None, burn: Burn::Presence, all_touched: false }
    }
}

/// Writes a tiled, compressed GeoTIFF of the features of `input`. Any issues go to a GeoPackage beside it.
pub fn rasterize(
    input: &Source,
    output: &Destination,
    options: &RasterizeOptions,
    settings: &Settings,
) -> Result<Summary> {
    if !["tif", "tiff"].contains(&names::extension(&output.dataset).as_str()) {
        return Err(Error::usage("rasterize writes a GeoTIFF, so name an output that ends in .tif"));
    }
    if options.all_touched && matches!(options.burn, Burn::Sum(_) | Burn::Coverage) {
        return Err(Error::usage(format!("{SUM} and {COVERAGE} go by exact sizes, so they take no {ALL_TOUCHED}")));
    }
    with_run(settings, |run| {
        let column = if let Burn::Value(name) | Burn::Sum(name) = &options.burn { Some(name.clone()) } else { None };
        let mut input =
            Input::open(&Source { fields: Some(Vec::from_iter(column)), ..input.clone() }, "", &run.report)?;
        let mut cutting = GridOptions::new(options.grid.clone());
        cutting.grid_crs.clone_from(&options.grid_crs);
        cutting.ends_with_polygons = true;
        let rasters = SampledRaster::all(&cutting, &run.report)?;
        if rasters.len() > 1 {
            return Err(Error::usage("a raster has one grid, so name one to be like"));
        }
        let mut read = ReadSet::of([&input]);
        read.files.extend(rasters.iter().flat_map(|sampled| sampled.raster.files.clone()));
        let slot = Slot::claim(&output.dataset, output.overwrite, &read.files)?;
        let delivery = Delivery::plan_issues(&destination_of_issues(output), &read, run)?;
        delivery.refuse_same_file(&slot, crate::flag::OUTPUT)?;
        let plan = GridPlan::new(&mut input, &rasters, &cutting, |input| extent_of(input, None, run), &run.report)?;
        let [width, height] = plan.grids[0].lattice.size;
        geotiff::check_size(&plan.grids[0].lattice)?;

        let (sink, log, staged, is_met) = if let Burn::Sum(column) = &options.burn {
            NumberColumn::find(&input.name, &input.schema, column, SUM)?;
            cutting.sum_raster = Some((slot.path.clone(), column.clone()));
            let sink = row_sink(&input, &plan, &cutting, &Default::default(), run)?;
            let (gridder, pipeline) = (Gridder::new(plan, &cutting, run), sink.pipeline(run));
            let grid = &gridder.plan.grids[0];
            let sums = Arc::new(Mutex::new(CellSums::new(slot, &input.name, (column, SUM), &sink, grid, run)?));
            let pieces = pipeline.rows(gridder.clone(), gridder.apportion(FeatureStream::of(&input, None, run)?, run));
            CellSums::tap(&sums, pieces).try_for_each(|rows| rows.map(drop))?;
            let mut sums = locked(&sums);
            run.report.edit().outside = Some(sums.outside);
            (sink, pipeline.log, sums.write(grid, run)?, grid.is_met())
        } else {
            let crs = plan.grids[0].crs.as_ref();
            let sink = RowSink::plain(&Origin::of_input(&input, crs), false, &Default::default(), &run.report)?;
            let log = IssueLog::new(crs, run);
            let (staged, is_met) = draw(&input, &plan, options, &slot, &log, run)?;
            (sink, log, staged, is_met)
        };
        if !is_met && !output.allow_empty {
            let valued = if let Burn::Value(name) = &options.burn { format!(" with a {name}") } else { String::new() };
            return Err(Error::Failed(format!(
                "no feature of {input}{valued} takes a cell of the grid; check their CRS and the size of the cells, or give {ALLOW_EMPTY}"
            )));
        }
        run.report.edit().output = Some(output.dataset.clone());
        run.report.edit().cells = Some([width as u64, height as u64]);
        delivery.skip(&sink, Box::new(std::iter::empty()))?.publish(&log, &Backdrop::none(), vec![staged])
    })
}

/// That of a result which is never written, and whose issues go beside the raster.
fn destination_of_issues(output: &Destination) -> Destination {
    let stem = Path::new(&output.dataset).with_extension("").to_string_lossy().into_owned();
    let issues_file = output.issues_file.clone().or_else(|| Some(format!("{stem}_issues.gpkg")));
    Destination {
        dataset: format!("{stem}.arrow"),
        issues_file,
        format: None,
        crs: None,
        preview: None,
        ..output.clone()
    }
}

/// Writes the raster aside, and tells whether it holds anything.
fn draw(
    input: &Input,
    plan: &GridPlan,
    options: &RasterizeOptions,
    slot: &Slot,
    log: &IssueLog,
    run: &Run,
) -> Result<(Staged, bool)> {
    let (grid, crs) = (&plan.grids[0].lattice, plan.grids[0].crs.as_ref());
    let import = Import::new(input, crs, || Ok(Some(grid.footprint().bounds())), &run.report)?;
    let layer = IndexedLayer::load(input, Role::Input, crs, import, run)?;
    let (values, rule) = match &options.burn {
        Burn::Coverage => (Values::shares(), Rule::Coverage),
        burn => {
            let values =
                if let Burn::Value(name) = burn { values_of(name, input, &layer)? } else { Values::presence() };
            (values, if options.all_touched { Rule::AllTouched } else { Rule::Centre })
        }
    };
    let period = crs.and_then(|crs| crs.period());
    let rasterizer = Arc::new(Rasterizer { layer: layer.clone(), grid: grid.clone(), period, rule, values });
    let Values { data_type, nodata, categories, .. } = &rasterizer.values;
    let file = GeoTiff { grid, crs, data_type: data_type.clone(), nodata: *nodata, categories, threads: run.threads };
    let (staged, mut is_met) = (Staged::new(slot)?, false);
    file.write(&staged.path, &slot.name, rasterizer.tiles(run).inspect(|_| is_met = true))?;
    let issues = layer.issues();
    let repaired = issues.iter().filter(|issue| issue.fixed).count() as u64;
    let dropped = issues.len() as u64 - repaired;
    log.record(log.measure(crate::issues::Tally {
        rows_in: layer.len() as u64,
        repaired,
        dropped,
        issues,
        ..Default::default()
    })?)?;
    Ok((staged, is_met))
}

/// Every column of a CSV file is text, so there one that holds only numbers is taken for those.
fn values_of(name: &str, input: &Input, layer: &IndexedLayer) -> Result<Values> {
    let place = schema::find(&input.schema, name).map_err(|cause| Error::Usage(format!("{input}: {cause}")))?;
    let column = layer.attributes.column(place)?;
    let numbers = || NumberColumn::find(&input.name, &input.schema, name, VALUE)?.parse(&column, |row| layer.fid(row));
    match crate::io::ogr::csv_file::is_named_so(&input.name).then(numbers) {
        Some(Ok(numbers)) => Values::of(name, &(Arc::new(numbers) as _)),
        _ => Values::of(name, &column),
    }
}
