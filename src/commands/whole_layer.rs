//! What the commands that read all their input before they write share.

use std::sync::Arc;

use crate::crs::{Crs, Geodesy};
use crate::error::{Error, Result};
use crate::flag::{ALLOW_EMPTY, WHERE};
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::issues::IssueLog;
use crate::layer::{Holding, InputSet, Layer, Pipeline, Reshape, Reshaped};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Origin, RowSink};
use crate::runtime::{Run, Settings};
use crate::summary::Summary;
use ogrcut_kernel::Kind;

/// A command that gives each feature a new outline, and keeps its row.
pub struct Reshaping<'a> {
    pub inputs: &'a [Source],
    pub fixed: Option<&'a Source>,
    pub output: &'a Destination,
    pub measure: bool,
}

impl Reshaping<'_> {
    /// `plan` makes the operation, for the layer's CRS.
    pub fn run<R: Reshape>(
        &self,
        settings: &Settings,
        plan: impl FnOnce(Option<&Crs>) -> Result<R>,
    ) -> Result<Summary> {
        with_run(settings, |run| {
            let inputs = InputSet::open(self.inputs, self.fixed, &run.report)?;
            let mut delivery = Delivery::plan(self.output, None, &ReadSet::of(&inputs.layers), run)?;
            let own = inputs.leader().crs.as_ref();
            let crs = own.and(delivery.finish.crs.as_ref()).filter(|_| R::NEEDS_OUTPUT_CRS).or(own).cloned();
            let crs = crs.as_ref();
            let operation = plan(crs)?;
            delivery.expect_step(operation.step());
            let origin = if R::KEEPS_KINDS {
                Origin::of(&inputs, crs)
            } else {
                Origin::of_polygons(&inputs, &inputs.schema, crs)
            };
            let sink = RowSink::plain(&origin, self.measure, &delivery.finish, &run.report)?;
            let pipeline = sink.pipeline(run);
            let layer = load_layer(&inputs, R::HOLDING, crs, self.output, &pipeline.log, run)?;
            let outlines = operation.outlines(&layer, &pipeline.log, run)?;
            let is_gone = |row| outlines.has(row) && outlines.get(row).is_ok_and(|shape| shape.is_empty());
            if !self.output.allow_empty && (0..layer.len()).all(is_gone) {
                let cause = format!("nothing is left of any feature; check the distances given, or give {ALLOW_EMPTY}");
                return Err(Error::Failed(format!("{}: {cause}", inputs.layers[0])));
            }
            let reshaped = Reshaped {
                outlines,
                keeps_forms: R::KEEPS_KINDS,
                judge: R::KEEPS_AREAS.then(|| Geodesy::of(crs)),
                surveyor: Some(Geodesy::of(crs)).filter(|geodesy| geodesy.is_earth() && !R::KEEPS_KINDS),
                overlay_fids: Vec::new(),
            };
            let written = delivery.write(&sink, pipeline.rows(Arc::new(reshaped), layer.features()))?;
            written.publish(&pipeline.log, &Backdrop::none(), Vec::new())
        })
    }
}

/// The features of `inputs`. There must be some, unless an empty output is allowed.
pub fn load_layer(
    inputs: &InputSet,
    holding: Holding,
    crs: Option<&Crs>,
    output: &Destination,
    log: &IssueLog,
    run: &Run,
) -> Result<Layer> {
    let layer = Layer::load(inputs, holding, crs, log, run)?;
    if layer.first_fixed == 0 && !output.allow_empty {
        let wanted = if holding == Holding::Polygons { "polygons" } else { "features" };
        return Err(Error::read(
            &inputs.layers[0],
            format!("it has no {wanted}; check the layer and any {WHERE}, or give {ALLOW_EMPTY}"),
        ));
    }
    Ok(layer)
}

/// Writes and publishes a `result` that is ready, whose shapes are of that `kind`.
pub fn deliver_layer(
    result: &Layer,
    kind: Option<Kind>,
    measure: bool,
    delivery: &Delivery,
    log: IssueLog,
    run: &Run,
) -> Result<Summary> {
    let label = result.files.first().map_or("the input", |(name, _)| name);
    let origin = Origin { label, schema: &result.attributes.schema, crs: result.crs.as_ref(), kind };
    let sink = RowSink::plain(&origin, measure, &delivery.finish, &run.report)?;
    let pipeline = Pipeline { sink: sink.clone(), log, run: run.clone() };
    let rows = pipeline.rows(Arc::new(Reshaped { keeps_forms: true, ..Reshaped::default() }), result.features());
    delivery.write(&sink, rows)?.publish(&pipeline.log, &Backdrop::none(), Vec::new())
}
