//! `extend`: growing polygons until they meet and fill a box.

use super::stitch::load_polygons;
use crate::crs::Distance;
use crate::error::{Error, Result};
use crate::gdal::config::with_run;
use crate::geom::Rect;
use crate::geom::topology::Growth;
use crate::io::input::ReadSet;
use crate::issues::IssueLog;
use crate::layer::{CoverageRules, InputSet};
use crate::ops::extend::{precision_for, surroundings};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Origin, RowSink};
use crate::runtime::Settings;
use crate::summary::Summary;

/// How to extend.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExtendOptions {
    /// How the layer is stitched first.
    pub rules: CoverageRules,
    /// The box to fill: xmin, ymin, xmax, ymax. By default the layer's, grown on each side by its longer side.
    pub extent: Option<[f64; 4]>,
    /// Grow no farther than this from the layer.
    pub distance: Option<Distance>,
    /// No added point is more than this nearer another feature than its owner. By default 11 m or 1e-4 degrees, or a
    /// thousandth of the layer's longer side if that is less.
    pub precision: Option<Distance>,
    /// Add `area_m2`, on the ellipsoid.
    pub measure: bool,
}

/// Stitches the polygons of `inputs`, and gives each empty point around and among them to the nearest.
///
/// The layer is held in memory. Rows keep their order, and the borders between features stay bit for bit.
pub fn extend(
    inputs: &[Source],
    output: &Destination,
    options: &ExtendOptions,
    settings: &Settings,
) -> Result<Summary> {
    let extent = options.extent.map(Rect::from_sides);
    if extent.is_some_and(|extent| !(extent.width() > 0.0 && extent.height() > 0.0 && extent.rounding() < 1e85)) {
        return Err(Error::usage("--extent must have an area, within ±1e100; the order is XMIN YMIN XMAX YMAX"));
    }
    with_run(settings, |run| {
        let inputs = InputSet::open(inputs, &run.report)?;
        let crs = inputs.leader().crs.as_ref();
        let rules = options.rules.in_units(crs, &run.report)?;
        let distance = options.distance.map(|distance| distance.in_units("distance", crs, &run.report)).transpose()?;
        let delivery = Delivery::plan(output, None, &ReadSet::of(&inputs.layers), run)?;
        let sink = RowSink::plain(
            &Origin::of_polygons(&inputs, &inputs.schema, crs),
            options.measure,
            &delivery.finish,
            &run.report,
        )?;
        let log = IssueLog::new(crs, run);
        let mut layer = load_polygons(&inputs, crs, output, &log, run)?;

        let bounds = layer.bounds();
        let margin = bounds.longest_side().max(2.0 * distance.unwrap_or(0.0));
        let growth = Growth {
            extent: extent.unwrap_or_else(|| surroundings(&bounds, margin, crs)),
            distance,
            precision: precision_for(options.precision, &bounds, crs, &run.report)?,
        };
        crate::ops::extend::extend(&mut layer, &rules, &growth, &log, run)?;
        delivery.write(&sink, layer.pieces(sink.clone(), &log, run))?.publish(&log, &Backdrop::none(), Vec::new())
    })
}
