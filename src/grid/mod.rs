//! `grid` and `process`: cutting features on raster grids, and attaching cell values.

mod blocks;
mod cutter;
mod gridder;
mod lattice;
pub mod manifest;
mod options;
mod plan;
mod polygon;
mod process;
mod sums;
mod values;
mod walk;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatchReader;

use self::gridder::Gridder;
pub use self::options::{Grid, GridOptions};
use self::plan::{Plan, Sampled};
pub use self::process::{ProcessOptions, process};
use self::sums::CellSums;
use crate::error::{Error, Result};
use crate::geom::{Rect, Shape};
use crate::io::crs::Crs;
use crate::io::input::Input;
use crate::io::schema;
use crate::io::staging::Slot;
use crate::options::{Destination, Settings, Source};
use crate::pipeline::deliver::{Delivery, Inputs};
use crate::pipeline::shaping::Finish;
use crate::pipeline::stream::Pieces;
use crate::pipeline::{Backdrop, Run, clean};
use crate::summary::{Summary, locked};

/// Cuts the features of `input` at cell edges, and writes a row for each piece to `output`.
///
/// Each piece is valid and within one cell, and the pieces of a feature add up to it.
pub fn grid(input: &Source, output: &Destination, options: &GridOptions, settings: &Settings) -> Result<Summary> {
    let run = Run::new(settings)?;
    Job::new(input, output, &Sampled::all(options)?, options, &Inputs::default(), run)?.run(false)
}

/// [`grid`] from one stream of record batches to another, lazily.
///
/// Geometry is in a column marked as GeoArrow, or named `geometry` and holding WKB or WKT.
/// [`Grid::CellSize`] needs its extent here, and no sum raster can be written.
pub fn grid_stream(
    input: impl RecordBatchReader + Send + 'static,
    options: &GridOptions,
    settings: &Settings,
) -> Result<Pieces> {
    if options.sum_raster.is_some() {
        return Err(Error::Usage("a stream cannot write a sum raster".into()));
    }
    let run = Run::new(settings)?;
    let mut input = Input::from_reader(Box::new(input), &run.report)?;
    let no_extent =
        |_: &mut Input| Err(Error::Usage("a stream is read only once, so a cell size needs an extent".into()));
    let plan = Plan::new(&mut input, &Sampled::all(options)?, options, no_extent, &run.report)?;
    let gridder = Gridder::new(&input, plan, options, &Finish::default(), &run)?;
    Pieces::new(gridder.shaping.clone(), gridder.outputs(&input, &run)?, run)
}

/// One layer to cut, with all its datasets opened and its outputs known to be free.
struct Job<'a> {
    input: Input,
    rasters: Vec<Sampled>,
    options: &'a GridOptions,
    delivery: Delivery,
    sums: Option<(Slot, &'a str)>,
    run: Run,
}

impl<'a> Job<'a> {
    /// `also_read` are further files that must not be written over.
    fn new(
        source: &Source,
        output: &Destination,
        rasters: &[Sampled],
        options: &'a GridOptions,
        also_read: &Inputs,
        run: Run,
    ) -> Result<Self> {
        if options.sum_raster.is_some() && options.part.is_some() {
            return Err(Error::Usage("--sum-raster needs every feature, so it cannot go with --part".into()));
        }
        let input = Input::open(source, "", &run.report)?;
        let mut inputs = Inputs::of([&input]);
        inputs.files.extend(rasters.iter().flat_map(|sampled| &sampled.raster.files).chain(&also_read.files).cloned());
        let delivery = Delivery::plan(output, options.part, &inputs, &run)?;
        let claim = |(path, column): &'a (std::path::PathBuf, String)| {
            Ok((Slot::claim(&path.to_string_lossy(), output.overwrite, &inputs.files)?, column.as_str()))
        };
        Ok(Self {
            input,
            rasters: rasters.to_vec(),
            options,
            delivery,
            sums: options.sum_raster.as_ref().map(claim).transpose()?,
            run,
        })
    }

    fn run(self, numbered: bool) -> Result<Summary> {
        let Self { mut input, rasters, options, delivery, sums, run } = self;
        let plan = Plan::new(&mut input, &rasters, options, |input| clean::extent_of(input, None, &run), &run.report)?;
        let gridder = Gridder::new(&input, Plan { numbered, ..plan }, options, &delivery.finish, &run)?;
        let (shaping, first) = (&gridder.shaping, &gridder.plan.grids[0]);
        let start_sums = |(slot, column)| {
            let value = schema::find(&shaping.schema, column)
                .map_err(|cause| Error::Usage(format!("--sum-column: {cause}")))?;
            if !shaping.schema.field(value).data_type().is_numeric() {
                return Err(Error::Usage(format!(
                    "--sum-column needs numbers, and {column} holds {}",
                    shaping.schema.field(value).data_type()
                )));
            }
            // The indices follow the input's columns, `parent` and `split`.
            let indices = input.schema.fields().len() + 2;
            Ok(Arc::new(Mutex::new(CellSums::new(slot, [value, indices, indices + 1], first, &run)?)))
        };
        let sums = sums.map(start_sums).transpose()?;
        let summing = sums.clone();
        let outputs = gridder.outputs(&input, &run)?.map(move |output| {
            let output = output?;
            summing.iter().try_for_each(|sums| locked(sums).add(&output.rows.attributes)).map(|()| output)
        });
        let written = delivery.write(shaping, Box::new(outputs))?;

        let (extent, rows) = (shaping.log.extent(), run.report.edit().rows_out);
        if !gridder.met.load(Ordering::Relaxed) && !extent.is_empty() && options.part.is_none() {
            let (crs, cells, grid_crs) = (
                Crs::describe(shaping.crs.as_ref()),
                first.lattice.footprint().bounds(),
                Crs::describe(first.crs.as_ref()),
            );
            run.report.warn(format!(
                "no feature lies on the grid: {} covers {extent} in {crs}, and the grid covers {cells} in {grid_crs}",
                input.name
            ));
        } else if rows == 0 {
            run.report.warn("the result has no rows");
        }
        let sums = sums.map(|sums| locked(&sums).write(first)).transpose()?;
        let drawn = gridder.clone();
        let shapes = move |near: &Rect, draw: &mut dyn FnMut(&Shape)| {
            drawn.plan.grids.iter().for_each(|grid| grid.draw(near, draw))
        };
        written.publish(&Backdrop { name: "grid", shapes: Box::new(shapes) }, sums.into_iter().collect())
    }
}
