//! `zonal`: statistics of the rasters under each feature, or each group of features.

use std::sync::Arc;

use arrow_schema::Schema;

use crate::error::{Error, Result, Stream};
use crate::flag::GROUP_BY;
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::layer::FeatureStream;
use crate::ops::grid::RasterChoice;
use crate::ops::grid::zonal::{ZonalOptions, Zoner, classes_under};
use crate::options::{Destination, Measures, Source};
use crate::output::{Backdrop, Delivery, Origin, RowPlan, RowSink};
use crate::runtime::{Report, Settings};
use crate::summary::Summary;
use ogrcut_kernel::{Rect, Shape};

/// Writes each feature of `input`, uncut, with statistics of the raster cells under it; or a row for each group.
///
/// The input streams, and no result depends on the number of threads.
pub fn zonal(input: &Source, output: &Destination, options: &ZonalOptions, settings: &Settings) -> Result<Summary> {
    options.check()?;
    with_run(settings, |run| {
        let crs = options.raster_crs.as_deref();
        let choice = RasterChoice {
            names: &options.rasters,
            columns: &options.columns,
            bands: &options.bands,
            crs,
            band_names: options.band_names,
            skips_values: false,
            mosaic: options.mosaic,
            curve: options.curve.as_deref(),
            curve_columns: &options.curve_columns,
        };
        let rasters = choice.open_all(&run.report)?;
        let all_bands = RasterChoice { crs, mosaic: options.mosaic, ..RasterChoice::default() };
        let weights = options.weights.as_ref().map(|name| all_bands.open(name, "weights")).transpose()?;
        let is_grouped = !options.group_by.is_empty();
        let fields = if is_grouped { Some(options.group_by.clone()) } else { input.fields.clone() };
        let mut input = Input::open(&Source { fields, ..input.clone() }, "", &run.report)?;
        if is_grouped && input.schema.fields().is_empty() {
            return Err(Error::usage(format!("{GROUP_BY} needs an attribute column, and cannot use the geometry")));
        }
        let mut read = ReadSet::of([&input]);
        read.files.extend(rasters.iter().chain(&weights).flat_map(|sampled| &sampled.raster.files).cloned());
        read.files.extend(options.curve.clone());
        let delivery = Delivery::plan(output, options.part, &read, run)?;
        if is_grouped || options.long {
            delivery.expect_table()?;
        }
        let mut classes = Vec::new();
        if options.all_classes {
            input.keep(&run.tmp_dir)?;
            classes = classes_under(&input, &rasters, options, run)?;
        }
        let zoner = Zoner::new(&input, &rasters, weights.as_ref(), options, &classes, run)?;

        let origin = Origin::of_input(&input, zoner.plan.crs.as_ref());
        let features = zoner.apportion(FeatureStream::of(&input, options.part, run)?);
        let (sink, log, rows): (_, _, Stream<Rows>) = if is_grouped {
            let table = Arc::new(group_columns(&input, &zoner, &run.report));
            let sink = RowSink::table(&Origin { schema: &table, ..origin }, Vec::new(), &delivery.finish, &run.report)?;
            let log = sink.pipeline(run).log;
            let groups = zoner.groups(features, &input.schema, &table, &log).and_then(Rows::without_geometry)?;
            (sink, log, Box::new(std::iter::once(Ok(groups))))
        } else {
            let measures = Measures { measure: options.measure, share: Vec::new() };
            let plan = RowPlan { numbered: false, added: zoner.fields(), measures: &measures };
            let sink = match options.long {
                true => RowSink::table(&origin, plan.added, &delivery.finish, &run.report)?,
                false => RowSink::new(&origin, plan, &delivery.finish, &run.report)?,
            };
            let pipeline = sink.pipeline(run);
            let rows = pipeline.rows(zoner.clone(), features);
            (sink, pipeline.log, rows)
        };
        let written = delivery.write(&sink, rows)?;

        if options.part.is_some() {
            // A part may well lie off the rasters.
        } else if log.extent().is_empty() {
            run.report.warn("the result has no rows");
        } else {
            zoner.plan.warn_of_unmet(&input.name, &log.extent(), &run.report);
        }
        let shapes = move |near: &Rect, draw: &mut dyn FnMut(&Shape)| zoner.plan.draw(near, draw);
        written.publish(&log, &Backdrop { name: "grid", shapes: Box::new(shapes) }, Vec::new())
    })
}

/// The keys, which are all the columns that were read, and then each group's numbers.
fn group_columns(input: &Input, zoner: &Zoner, report: &Report) -> Schema {
    let mut fields: Vec<_> = input.schema.fields().iter().map(|field| field.as_ref().clone()).collect();
    for field in zoner.group_fields() {
        let name = schema::added_name(field.name(), fields.iter().map(|field| field.name().as_str()), report);
        fields.push(field.with_name(name));
    }
    Schema::new(fields)
}
