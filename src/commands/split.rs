//! `split`: cutting features with a blade layer, or finding where they meet it.

use std::sync::Arc;

use arrow_array::RecordBatchReader;

use crate::crs::{Crs, Distance};
use crate::error::{Error, Result};
use crate::flag::{EXTRACT_POINTS, MAX_LENGTH, NEAREST, PART, SHARE, TOLERANCE};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::layer::{FeatureStream, Import, IndexedLayer, Role, extent_of, shared_crs};
use crate::ops::split::{Extract, SplitOptions, Splitter};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Finish, Origin, Pieces, RowPlan, RowSink};
use crate::runtime::{Run, Settings};
use crate::summary::Summary;
use ogrcut_kernel::{Kind, Rect};

/// Cuts the features of `input` with a blade, or lines into lengths, and writes the pieces to `output`.
///
/// All of the blade cuts at once, so its order and any duplicates make no difference.
pub fn split(input: &Source, output: &Destination, options: &SplitOptions, settings: &Settings) -> Result<Summary> {
    check(options, input.dataset == "-")?;
    with_run(settings, |run| {
        let mut input = Input::open(input, "", &run.report)?;
        let blade = open_blade(&input, options, run)?;
        let delivery = Delivery::plan(output, options.part, &ReadSet::of([&input].into_iter().chain(&blade)), run)?;
        let sink = row_sink(&input, blade.as_ref(), options, &delivery.finish, run)?;
        if options.nearest {
            input.keep(&run.tmp_dir)?;
        }
        let mut splitter = Splitter::new(&input, sink.crs.as_ref(), options)?;
        let crs = input.crs.clone();
        let extent = || extent_of(&mut input, options.part, run).map(|extent| Some(splitter.surroundings(&extent)));
        let loaded = blade.as_ref().map(|blade| load_blade(blade, crs.as_ref(), extent, run)).transpose()?;
        splitter.blade = loaded.clone();
        splitter.has_point_blade = blade.is_some_and(|blade| blade.kind == Some(Kind::Point));
        if options.nearest {
            splitter = splitter.with_nearest_of(FeatureStream::of(&input, None, run)?, run)?;
        }
        let (splitter, pipeline) = (Arc::new(splitter), sink.pipeline(run));
        let written =
            delivery.write(&sink, pipeline.rows(splitter.clone(), FeatureStream::of(&input, options.part, run)?))?;

        let log = pipeline.log;
        let extent = log.extent();
        let could_meet = run.report.edit().cut > 0 || extent.is_empty() || options.part.is_some();
        if let Some(blade) =
            loaded.as_ref().filter(|blade| !could_meet && !blade.meets(&splitter.surroundings(&extent)))
        {
            let whereabouts = blade.whereabouts(&input.name, &extent, sink.crs.as_ref());
            run.report.warn(format!("the layers do not meet, so nothing is cut: {whereabouts}"));
        } else if run.report.edit().rows_out == 0 {
            run.report.warn("the result has no rows");
        }
        written.publish(
            &log,
            &loaded.map_or_else(Backdrop::none, |blade| Backdrop::of_layer("blade", &blade)),
            Vec::new(),
        )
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
    check(options, true)?;
    with_run(settings, |run| {
        let input = Input::from_reader(Box::new(input), &run.report)?;
        let blade = open_blade(&input, options, run)?;
        let sink = row_sink(&input, blade.as_ref(), options, &Finish::default(), run)?;
        let mut splitter = Splitter::new(&input, sink.crs.as_ref(), options)?;
        splitter.blade = blade.map(|blade| load_blade(&blade, input.crs.as_ref(), || Ok(None), run)).transpose()?;
        let pipeline = sink.pipeline(run);
        let pieces = pipeline.rows(Arc::new(splitter), FeatureStream::of(&input, options.part, run)?);
        Pieces::new(&sink, pieces, pipeline.log, run)
    })
}

fn check(options: &SplitOptions, is_stream: bool) -> Result<()> {
    let tolerance = options.tolerance.number();
    let has_blade = !options.blade.dataset.is_empty();
    let is_length = |length: Distance| length.number() > 0.0 && length.number().is_finite();
    let conflict = if !(0.0..f64::INFINITY).contains(&tolerance) {
        &format!("{TOLERANCE} must be a distance of 0 or more")
    } else if !options.max_length.is_none_or(is_length) {
        &format!("{MAX_LENGTH} must be a distance of more than 0")
    } else if !has_blade && options.max_length.is_none() {
        &format!("name a blade to cut with, or give {MAX_LENGTH}")
    } else if !has_blade && (options.nearest || tolerance > 0.0) {
        &format!("{TOLERANCE} and {NEAREST} are about a blade, and there is none")
    } else if options.extract == Extract::Points && !options.measures.share.is_empty() {
        &format!("{SHARE} divides values among pieces, so it cannot go with {EXTRACT_POINTS}")
    } else if options.extract == Extract::Points && options.max_length.is_some() {
        &format!("{MAX_LENGTH} makes pieces, so it cannot go with {EXTRACT_POINTS}")
    } else if options.nearest && (is_stream || options.part.is_some()) {
        &format!("{NEAREST} reads the whole input twice, so it cannot go with a stream or with {PART}")
    } else {
        return Ok(());
    };
    Err(Error::usage(conflict))
}

/// Warns of the flags that these two layers leave nothing to do for.
fn open_blade(input: &Input, options: &SplitOptions, run: &Run) -> Result<Option<Input>> {
    let has_no_lines = input.kind.is_some_and(|kind| kind != Kind::Line);
    if options.max_length.is_some() && has_no_lines {
        run.report.no_effect(MAX_LENGTH, "it cuts only lines");
    }
    if options.blade.dataset.is_empty() {
        return Ok(None);
    }
    let blade = Input::open(&options.blade.without_columns(), "blade-", &run.report)?;
    let has_tolerance = options.tolerance.number() > 0.0;
    if has_tolerance && options.extract == Extract::Pieces && has_no_lines {
        run.report.no_effect(TOLERANCE, "it is for cutting lines");
    } else if has_tolerance && options.extract == Extract::Points && blade.kind == Some(Kind::Polygon) {
        run.report.no_effect(TOLERANCE, "polygons have no points or ends");
    }
    if options.nearest && (has_no_lines || blade.kind.is_some_and(|kind| kind != Kind::Point)) {
        run.report.no_effect(NEAREST, "it is for points that cut lines");
    } else if options.nearest && !has_tolerance {
        run.report.warn(format!("{NEAREST} looks only within {TOLERANCE}, which is 0; give one, such as 50m"));
    }
    Ok(Some(blade))
}

fn load_blade(
    blade: &Input,
    crs: Option<&Crs>,
    extent: impl FnOnce() -> Result<Option<Rect>>,
    run: &Run,
) -> Result<Arc<IndexedLayer>> {
    IndexedLayer::load(blade, Role::Blade, crs, Import::new(blade, crs, extent, &run.report)?, run)
}

fn row_sink(
    input: &Input,
    blade: Option<&Input>,
    options: &SplitOptions,
    finish: &Finish,
    run: &Run,
) -> Result<Arc<RowSink>> {
    let crs = match blade {
        Some(blade) => shared_crs(&input.name, input.crs.as_ref(), &blade.name, blade.crs.as_ref(), &run.report),
        None => input.crs.clone(),
    };
    let origin = Origin::of_input(input, crs.as_ref());
    let plan = RowPlan { numbered: true, added: Vec::new(), measures: &options.measures };
    RowSink::new(&origin, plan, finish, &run.report)
}
