//! `flatten`: cutting polygons along their own overlaps.

use super::stitch::load_polygons;
use crate::crs::Distance;
use crate::error::{Error, Result};
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::issues::IssueLog;
use crate::layer::InputSet;
use crate::ops::flatten::{Winner, added_fields};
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
///
/// The layer is held in memory.
pub fn flatten(
    inputs: &[Source],
    output: &Destination,
    options: &FlattenOptions,
    settings: &Settings,
) -> Result<Summary> {
    with_run(settings, |run| {
        let inputs = InputSet::open(inputs, &run.report)?;
        let crs = inputs.leader().crs.as_ref();
        let snap = options.snap.map_or(Ok(0.0), |snap| snap.in_units("snap", crs, &run.report))?;
        if snap.is_infinite() {
            return Err(Error::usage("--snap must be finite"));
        }
        if let Some(winner) = &options.keep {
            winner.column_in(&inputs.schema)?;
        }
        let delivery = Delivery::plan(output, None, &ReadSet::of(&inputs.layers), run)?;
        let plan = RowPlan { numbered: false, added: added_fields(), measures: &options.measures };
        let sink =
            RowSink::new(&Origin::of_polygons(&inputs, &inputs.schema, crs), plan, &delivery.finish, &run.report)?;
        let log = IssueLog::new(crs, run);
        let layer = load_polygons(&inputs, crs, output, &log, run)?;
        let pieces = crate::ops::flatten::flatten(layer, snap, options.keep.as_ref(), sink.clone(), &log, run)?;
        delivery.write(&sink, pieces)?.publish(&log, &Backdrop::none(), Vec::new())
    })
}
