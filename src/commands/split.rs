//! `split`: cutting features with a blade layer, or finding where they meet it.

use std::sync::Arc;

use arrow_array::RecordBatchReader;

use crate::error::{Error, Result};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::issues::IssueLog;
use crate::layer::{Import, IndexedLayer, Role, extent_of, shared_crs};
use crate::ops::split::{Extract, SplitOptions, Splitter};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Finish, Origin, Pieces, RowPlan, RowSink};
use crate::runtime::{Run, Settings};
use crate::summary::Summary;

/// Cuts the features of `input` with a blade, and writes the pieces to `output`.
///
/// All of the blade cuts at once, so its order and any duplicates make no difference.
pub fn split(input: &Source, output: &Destination, options: &SplitOptions, settings: &Settings) -> Result<Summary> {
    check(options)?;
    with_run(settings, |run| {
        let mut input = Input::open(input, "", &run.report)?;
        let blade = Input::open(&options.blade.without_columns(), "blade-", &run.report)?;
        let delivery = Delivery::plan(output, options.part, &ReadSet::of([&input, &blade]), run)?;
        let sink = row_sink(&input, &blade, options, &delivery.finish, run)?;
        let crs = input.crs.clone();
        let extent = || extent_of(&mut input, options.part, run).map(Some);
        let import = Import::new(&blade, crs.as_ref(), extent, &run.report)?;
        let blade = IndexedLayer::load(&blade, Role::Blade, import, run)?;
        let log = IssueLog::new(sink.crs.as_ref(), run);
        let pieces =
            Splitter::new(&input, &blade, sink.crs.as_ref(), options, &log, run)?.pieces(&input, sink.clone(), run)?;
        let written = delivery.write(&sink, pieces)?;

        let extent = log.extent();
        let was_cut = run.report.edit().cut > 0;
        if !was_cut && !blade.meets(&extent.grown(options.tolerance)) && !extent.is_empty() && options.part.is_none() {
            let whereabouts = blade.whereabouts(&input.name, &extent, sink.crs.as_ref());
            run.report.warn(format!("the layers do not meet, so nothing is cut: {whereabouts}"));
        } else if run.report.edit().rows_out == 0 {
            run.report.warn("the result has no rows");
        }
        written.publish(&log, &Backdrop::of_layer("blade", &blade), Vec::new())
    })
}

/// [`split`] from one stream of record batches to another, lazily. The blade is loaded at once.
///
/// Geometry is in a column marked as GeoArrow, or named `geometry` and holding WKB or WKT.
pub fn split_stream(
    input: impl RecordBatchReader + Send + 'static,
    options: &SplitOptions,
    settings: &Settings,
) -> Result<Pieces> {
    check(options)?;
    with_run(settings, |run| {
        let input = Input::from_reader(Box::new(input), &run.report)?;
        let blade = Input::open(&options.blade.without_columns(), "blade-", &run.report)?;
        let sink = row_sink(&input, &blade, options, &Finish::default(), run)?;
        let import = Import::new(&blade, input.crs.as_ref(), || Ok(None), &run.report)?;
        let blade = IndexedLayer::load(&blade, Role::Blade, import, run)?;
        let log = IssueLog::new(sink.crs.as_ref(), run);
        let pieces =
            Splitter::new(&input, &blade, sink.crs.as_ref(), options, &log, run)?.pieces(&input, sink.clone(), run)?;
        Pieces::new(&sink, pieces, log, run)
    })
}

fn check(options: &SplitOptions) -> Result<()> {
    if !(0.0..f64::INFINITY).contains(&options.tolerance_metres.unwrap_or(options.tolerance)) {
        return Err(Error::usage("--tolerance must be a distance of 0 or more"));
    }
    if options.extract == Extract::Points && !options.measures.share.is_empty() {
        return Err(Error::usage("--share divides values among pieces, so it cannot go with --extract points"));
    }
    Ok(())
}

fn row_sink(input: &Input, blade: &Input, options: &SplitOptions, finish: &Finish, run: &Run) -> Result<Arc<RowSink>> {
    let crs = shared_crs(&input.name, input.crs.as_ref(), &blade.name, blade.crs.as_ref(), &run.report);
    let origin = Origin { label: &input.name, schema: &input.schema, crs: crs.as_ref(), kind: input.kind };
    let plan = RowPlan { numbered: true, added: Vec::new(), measures: &options.measures };
    RowSink::new(&origin, plan, finish, &run.report)
}
