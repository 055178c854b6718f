//! `extend`: growing polygons until they meet and fill a box.

use super::whole_layer::Reshaping;
use crate::crs::Distance;
use crate::error::{Error, Result};
use crate::flag::EXTENT;
use crate::layer::CoverageRules;
use crate::ops::extend::Extender;
use crate::options::{Destination, Source};
use crate::runtime::Settings;
use crate::summary::Summary;
use ogrcut_kernel::Rect;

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
        return Err(Error::usage(format!(
            "{EXTENT} must have an area, within ±1e100; the order is XMIN YMIN XMAX YMAX"
        )));
    }
    let command = Reshaping { inputs, fixed: options.rules.fixed.as_ref(), output, measure: options.measure };
    command.run(settings, |crs| {
        Extender::new(options.rules.checked(crs)?, options.precision, crs)?.limited(extent, options.distance, crs)
    })
}
