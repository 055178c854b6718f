//! `grid`: cutting features on raster grids, and attaching cell values.

use std::sync::{Arc, Mutex};

use arrow_array::RecordBatchReader;

use crate::error::{Error, Result};
use crate::flag::{ATTRIBUTE, PART, RASTER, RAW_VALUES, SUM_RASTER};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::layer::{FeatureStream, extent_of};
use crate::ops::grid::{GridOptions, GridPlan, Gridder, SampledRaster};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, CellSums, Delivery, Finish, Origin, Pieces, RowPlan, RowSink, Slot};
use crate::runtime::{Run, Settings, locked};
use crate::summary::Summary;
use ogrcut_kernel::{Rect, Shape};

/// Cuts the features of `input` at cell edges, and writes a row for each piece to `output`.
///
/// Each piece is valid and within one cell, and the pieces of a feature add up to it.
pub fn grid(input: &Source, output: &Destination, options: &GridOptions, settings: &Settings) -> Result<Summary> {
    with_run(settings, |run| {
        GridJob::new(input, output, &SampledRaster::all(options, &run.report)?, options, &ReadSet::default(), run)?
            .run()
    })
}

/// [`grid`] from one stream of record batches to another, lazily.
///
/// Geometry is in a column marked as GeoArrow, or named `geometry` and holding WKB or WKT.
/// [`crate::Grid::CellSize`] needs its extent here, and no sum raster can be written.
pub fn grid_stream(
    input: impl RecordBatchReader + Send + 'static,
    options: &GridOptions,
    settings: &Settings,
) -> Result<Pieces> {
    if options.sum_raster.is_some() {
        return Err(Error::usage("a stream cannot write a sum raster"));
    }
    with_run(settings, |run| {
        let mut input = Input::from_reader(Box::new(input), &run.report)?;
        let no_extent = |_: &mut Input| Err(Error::usage("a stream is read only once, so a cell size needs an extent"));
        let plan =
            GridPlan::new(&mut input, &SampledRaster::all(options, &run.report)?, options, no_extent, &run.report)?;
        let sink = row_sink(&input, &plan, options, &Finish::default(), run)?;
        let (gridder, pipeline) = (Gridder::new(plan, options, run), sink.pipeline(run));
        let features = gridder.apportion(FeatureStream::of(&input, options.part, run)?, run);
        Pieces::new(&sink, pipeline.rows(gridder, features), pipeline.log, run)
    })
}

pub(super) fn row_sink(
    input: &Input,
    grids: &GridPlan,
    options: &GridOptions,
    finish: &Finish,
    run: &Run,
) -> Result<Arc<RowSink>> {
    let origin = Origin::of_input(input, grids.crs.as_ref());
    let plan = RowPlan { numbered: true, added: grids.fields(), measures: &options.measures };
    let make = if options.sum_raster.is_some() { RowSink::with_shares } else { RowSink::new };
    make(&origin, plan, finish, &run.report)
}

/// One layer to cut, with all its datasets opened and its outputs known to be free.
pub struct GridJob<'a> {
    pub delivery: Delivery,
    /// Name the indices `i_0` and `j_0` even for one grid.
    pub numbers_grids: bool,
    input: Input,
    rasters: Vec<SampledRaster>,
    options: &'a GridOptions,
    /// Where the sums go, and of which column.
    sums: Option<(Slot, &'a str)>,
    run: Run,
}

impl<'a> GridJob<'a> {
    /// `also_read` are further files that must not be written over.
    pub fn new(
        source: &Source,
        output: &Destination,
        rasters: &[SampledRaster],
        options: &'a GridOptions,
        also_read: &ReadSet,
        run: &Run,
    ) -> Result<Self> {
        if options.sum_raster.is_some() && options.part.is_some() {
            return Err(Error::usage(format!("{SUM_RASTER} needs every feature, so it cannot go with {PART}")));
        }
        if options.raw_values && rasters.iter().all(|raster| raster.columns().next().is_none()) {
            run.report.no_effect(RAW_VALUES, &format!("no values are read without {RASTER} and {ATTRIBUTE}"));
        }
        let input = Input::open(source, "", &run.report)?;
        let mut read = ReadSet::of([&input]);
        read.files.extend(rasters.iter().flat_map(|sampled| &sampled.raster.files).chain(&also_read.files).cloned());
        read.files.extend(options.curve.clone());
        let delivery = Delivery::plan(output, options.part, &read, run)?;
        let sums = match &options.sum_raster {
            Some((path, column)) => {
                let slot = Slot::claim(&path.to_string_lossy(), output.overwrite, &read.files)?;
                delivery.refuse_same_file(&slot, SUM_RASTER)?;
                Some((slot, column.as_str()))
            }
            None => None,
        };
        Ok(Self { delivery, numbers_grids: false, input, rasters: rasters.to_vec(), options, sums, run: run.clone() })
    }

    pub fn run(self) -> Result<Summary> {
        let Self { delivery, numbers_grids, mut input, rasters, options, sums, run } = self;
        let mut plan = GridPlan::new(&mut input, &rasters, options, |input| extent_of(input, None, &run), &run.report)?;
        plan.numbered = numbers_grids;
        let sink = row_sink(&input, &plan, options, &delivery.finish, &run)?;
        let (gridder, pipeline) = (Gridder::new(plan, options, &run), sink.pipeline(&run));
        let first = &gridder.plan.grids[0];
        let sums = match sums {
            Some((slot, column)) => Some(Arc::new(Mutex::new(CellSums::new(
                slot,
                &input.name,
                (column, crate::flag::SUM_COLUMN),
                &sink,
                first,
                &run,
            )?))),
            None => None,
        };
        let features = gridder.apportion(FeatureStream::of(&input, options.part, &run)?, &run);
        let mut pieces = pipeline.rows(gridder.clone(), features);
        if let Some(sums) = &sums {
            pieces = CellSums::tap(sums, pieces);
        }
        let written = delivery.write(&sink, pieces)?;

        let log = pipeline.log;
        let extent = log.extent();
        if !extent.is_empty() && options.part.is_none() {
            gridder.plan.warn_of_unmet(&input.name, &extent, &run.report);
        }
        if run.report.edit().rows_out == 0 {
            run.report.warn("the result has no rows");
        }
        let mut others = Vec::new();
        if let Some(sums) = &sums {
            others.push(locked(sums).write(first, &run)?);
        }
        let shapes = move |near: &Rect, draw: &mut dyn FnMut(&Shape)| gridder.plan.draw(near, draw);
        written.publish(&log, &Backdrop { name: "grid", shapes: Box::new(shapes) }, others)
    }
}
