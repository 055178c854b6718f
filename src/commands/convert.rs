//! `convert`: reading, repairing, filtering, reprojecting and writing, with no operation between.

use std::sync::Arc;

use crate::error::Result;
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::layer::{Feature, Features, InputSet, Operation, Outlet};
use crate::options::{Destination, Part, Source};
use crate::output::{Backdrop, Delivery, Origin, RowSink};
use crate::runtime::Settings;
use crate::summary::Summary;

/// How to convert.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ConvertOptions {
    /// Add `length_m` or `area_m2`, on the ellipsoid.
    pub measure: bool,
    /// Do only this share of the input, into a file of the output's folder.
    pub part: Option<Part>,
}

/// Writes the features of `inputs` as they are, once they are valid. Those with no geometry keep their rows.
pub fn convert(
    inputs: &[Source],
    output: &Destination,
    options: &ConvertOptions,
    settings: &Settings,
) -> Result<Summary> {
    with_run(settings, |run| {
        let inputs = InputSet::open(inputs, None, &run.report)?;
        let crs = inputs.leader().crs.as_ref();
        let delivery = Delivery::plan(output, options.part, &ReadSet::of(&inputs.layers), run)?;
        let sink = RowSink::plain(&Origin::of(&inputs, crs), options.measure, &delivery.finish, &run.report)?;
        let pipeline = sink.pipeline(run);
        let rows = pipeline.rows(Arc::new(Identity), inputs.features_of(options.part, crs, run)?);
        delivery.write(&sink, rows)?.publish(&pipeline.log, &Backdrop::none(), Vec::new())
    })
}

struct Identity;

impl Operation for Identity {
    const STAGE: &'static str = "convert";
    const TAKES_NULLS: bool = true;
    type Tag = ();
    type Scratch = ();

    fn scratch(&self, _: &Features) -> Result<()> {
        Ok(())
    }

    fn apply(&self, feature: &Feature, (): &mut (), out: &mut Outlet<()>) -> Result<bool> {
        out.push_whole(feature.shape, &[]).map(|()| false)
    }
}
