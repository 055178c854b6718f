//! `simplify`: fewer vertices, with the same neighbours.

use super::whole_layer::Reshaping;
use crate::crs::Distance;
use crate::error::Result;
use crate::ops::simplify::{Detail, Simplify};
use crate::options::{Destination, Source};
use crate::runtime::Settings;
use crate::summary::Summary;

/// How to simplify. At least one of `detail` and `round` must be set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SimplifyOptions {
    /// Which vertices stay.
    pub detail: Option<Detail>,
    /// Put coordinates on multiples of this.
    pub round: Option<Distance>,
    /// Add `length_m` or `area_m2`, on the ellipsoid.
    pub measure: bool,
}

/// Leaves out vertices of the features of `inputs`. A coverage stays one, no part vanishes, and nothing comes to cross.
pub fn simplify(
    inputs: &[Source],
    output: &Destination,
    options: &SimplifyOptions,
    settings: &Settings,
) -> Result<Summary> {
    let command = Reshaping { inputs, fixed: None, output, measure: options.measure };
    command.run(settings, |crs| Simplify::new(options.detail, options.round, crs))
}
