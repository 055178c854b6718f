//! `flatten`: cutting polygons along their own overlaps.

use std::sync::Arc;

use super::whole_layer::load_layer;
use crate::crs::{Distance, Geodesy};
use crate::error::Result;
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::layer::{Holding, InputSet, checked_snap};
use crate::ops::flatten::{Flattened, Winner, added_fields};
use crate::options::{Destination, Measures, Source};
use crate::output::{Backdrop, Delivery, Origin, RowPlan, RowSink};
use crate::runtime::Settings;
use crate::summary::Summary;

/// How to flatten.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FlattenOptions {
    /// Give each piece one row, of this feature. By default it has one for each feature that covers it.
    pub keep: Option<Winner>,
    /// Borders this near each other become one. By default only those that differ by rounding do.
    pub snap: Option<Distance>,
    /// Columns that follow the size of each piece.
    pub measures: Measures,
}

/// Cuts the polygons of `inputs` into pieces that do not overlap, and writes a row for each piece of each feature.
pub fn flatten(
    inputs: &[Source],
    output: &Destination,
    options: &FlattenOptions,
    settings: &Settings,
) -> Result<Summary> {
    with_run(settings, |run| {
        let inputs = InputSet::open(inputs, None, &run.report)?;
        let crs = inputs.leader().crs.as_ref();
        let snap = checked_snap(options.snap, crs)?.unwrap_or_default();
        if let Some(winner) = &options.keep {
            winner.column_in(&inputs.schema)?;
        }
        let delivery = Delivery::plan(output, None, &ReadSet::of(&inputs.layers), run)?;
        let plan = RowPlan { numbered: false, added: added_fields(), measures: &options.measures };
        let sink =
            RowSink::new(&Origin::of_polygons(&inputs, &inputs.schema, crs), plan, &delivery.finish, &run.report)?;
        let pipeline = sink.pipeline(run);
        let layer = load_layer(&inputs, Holding::Polygons, crs, output, &pipeline.log, run)?;
        let flattened = Flattened::new(&layer, Geodesy::of(crs).tolerance(snap), options.keep.as_ref(), run)?;
        let written = delivery.write(&sink, pipeline.rows(Arc::new(flattened), layer.features()))?;
        written.publish(&pipeline.log, &Backdrop::none(), Vec::new())
    })
}
