//! `stitch`: making polygons a coverage, or checking that they are one.

use crate::crs::Crs;
use crate::error::{Error, Result, counted};
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::issues::IssueLog;
use crate::layer::{CoverageRules, InputSet, Layer, keep_polygons};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Origin, RowSink};
use crate::runtime::{Run, Settings};
use crate::summary::Summary;

/// Edges are numbered in 32 bits, in both directions, with room for those that noding adds.
const MAX_VERTICES: u64 = 500_000_000;

/// How to stitch.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StitchOptions {
    /// What is snapped, closed and given to whom.
    pub rules: CoverageRules,
    /// Write only the issues. [`Summary::defects`] then counts what stitching would mend.
    pub check: bool,
    /// Add `area_m2`, on the ellipsoid.
    pub measure: bool,
}

/// Makes the polygons of `inputs` one coverage: with no overlaps, and with the same vertices on both sides of each border.
///
/// The layer is held in memory. Rows keep their order, and a feature with no defect comes out bit for bit.
pub fn stitch(
    inputs: &[Source],
    output: &Destination,
    options: &StitchOptions,
    settings: &Settings,
) -> Result<Summary> {
    with_run(settings, |run| {
        let inputs = InputSet::open(inputs, &run.report)?;
        let crs = inputs.leader().crs.as_ref();
        let rules = options.rules.in_units(crs, &run.report)?;
        let read = ReadSet::of(&inputs.layers);
        if options.check && options.measure {
            run.report.no_effect("--measure", "--check writes no rows");
        }
        let delivery = if options.check {
            Delivery::plan_issues(output, &read, run)?
        } else {
            Delivery::plan(output, None, &read, run)?
        };
        let sink = RowSink::plain(
            &Origin::of_polygons(&inputs, &inputs.schema, crs),
            options.measure,
            &delivery.finish,
            &run.report,
        )?;
        let log = IssueLog::new(crs, run);
        let mut layer = load_polygons(&inputs, crs, output, &log, run)?;
        let written = if options.check {
            let defects = crate::ops::stitch::check(&layer, &rules, &log, run)?;
            run.report.edit().defects = Some(defects);
            delivery.skip(&sink, layer.pieces(sink.clone(), &log, run))?
        } else {
            crate::ops::stitch::stitch(&mut layer, &rules, &log, run)?;
            delivery.write(&sink, layer.pieces(sink.clone(), &log, run))?
        };
        written.publish(&log, &Backdrop::none(), Vec::new())
    })
}

/// The polygons of `inputs`, in memory. There must be some, unless an empty output is allowed.
pub fn load_polygons(
    inputs: &InputSet,
    crs: Option<&Crs>,
    output: &Destination,
    log: &IssueLog,
    run: &Run,
) -> Result<Layer> {
    let mut layer = Layer::load(inputs, crs, log, run)?;
    keep_polygons(&mut layer, log, run)?;
    if layer.len() == 0 && !output.allow_empty {
        return Err(Error::read(
            &inputs.layers[0],
            "it has no polygons; check the layer and any --where, or give --allow-empty",
        ));
    }
    let vertices: u64 = layer.shapes.iter().map(|shape| shape.xy.len() as u64).sum();
    if vertices > MAX_VERTICES {
        let cause = format!(
            "it has {vertices} vertices, and at most {MAX_VERTICES} can be held; work on a part at a time, with --where"
        );
        return Err(Error::read(&inputs.layers[0], cause));
    }
    run.report.note(format!(
        "the layer is held in memory: {} of {vertices} vertices",
        counted(layer.len() as u64, "feature")
    ));
    Ok(layer)
}
