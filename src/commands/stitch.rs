//! `stitch`: making polygons a coverage, or checking that they are one.

use std::sync::Arc;

use super::whole_layer::{Reshaping, load_layer};
use crate::crs::{Area, Crs};
use crate::error::Result;
use crate::flag::{CHECK, MEASURE};
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::layer::{CoverageRules, Holding, InputSet, Reshaped};
use crate::ops::stitch::{MinArea, Stitcher};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Origin, RowSink};
use crate::runtime::{Run, Settings};
use crate::summary::Summary;

/// How to stitch.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StitchOptions {
    /// What is snapped, closed and given to whom.
    pub rules: CoverageRules,
    /// Give each smaller polygon to the neighbour that it has the longest border with.
    pub min_area: Option<Area>,
    /// Write only the issues. [`Summary::defects`] then counts what stitching would mend.
    pub check: bool,
    /// Add `area_m2`, on the ellipsoid.
    pub measure: bool,
}

impl StitchOptions {
    fn stitcher(&self, crs: Option<&Crs>) -> Result<Stitcher> {
        let min_area = self.min_area.map(|area| MinArea::new(area, crs)).transpose()?;
        Ok(Stitcher { rules: self.rules.checked(crs)?, min_area })
    }
}

/// Makes the polygons of `inputs` one coverage: with no overlaps, and with the same vertices on both sides of each border.
///
/// Rows keep their order, and a feature with no defect comes out bit for bit.
pub fn stitch(
    inputs: &[Source],
    output: &Destination,
    options: &StitchOptions,
    settings: &Settings,
) -> Result<Summary> {
    if options.check {
        return with_run(settings, |run| check(inputs, output, options, run));
    }
    let command = Reshaping { inputs, fixed: options.rules.fixed.as_ref(), output, measure: options.measure };
    command.run(settings, |crs| options.stitcher(crs))
}

fn check(inputs: &[Source], output: &Destination, options: &StitchOptions, run: &Run) -> Result<Summary> {
    let inputs = InputSet::open(inputs, options.rules.fixed.as_ref(), &run.report)?;
    let crs = inputs.leader().crs.as_ref();
    let stitcher = options.stitcher(crs)?;
    if options.measure {
        run.report.no_effect(MEASURE, &format!("{CHECK} writes no rows"));
    }
    let delivery = Delivery::plan_issues(output, &ReadSet::of(&inputs.layers), run)?;
    let sink =
        RowSink::plain(&Origin::of_polygons(&inputs, &inputs.schema, crs), false, &delivery.finish, &run.report)?;
    let pipeline = sink.pipeline(run);
    let layer = load_layer(&inputs, Holding::Polygons, crs, output, &pipeline.log, run)?;
    let defects = stitcher.check(&layer, &pipeline.log, run)?;
    run.report.edit().defects = Some(defects);
    let unchanged = Reshaped::default();
    delivery.skip(&sink, pipeline.rows(Arc::new(unchanged), layer.features()))?.publish(
        &pipeline.log,
        &Backdrop::none(),
        Vec::new(),
    )
}
