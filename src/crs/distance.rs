//! Distances as users give them.

use std::str::FromStr;

use super::Crs;
use crate::error::{Error, Result};
use crate::runtime::Report;

/// A distance. As text, a bare number is in the CRS's units, and `50m` or `2km` is metres.
#[derive(Clone, Copy, Debug, PartialEq)]

pub enum Distance {
    /// In the units of the layer's CRS.
    Units(f64),
    /// In metres, whatever the CRS.
    Metres(f64),
}

impl FromStr for Distance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        let distance = match (text.strip_suffix("km"), text.strip_suffix('m')) {
            (Some(kilometres), _) => number(kilometres).map(|kilometres| Self::Metres(1000.0 * kilometres)),
            (_, Some(metres)) => number(metres).map(Self::Metres),
            _ => number(&text).map(Self::Units),
        };
        distance.ok_or_else(|| Error::usage("give a number in the layer's units, or one with m or km, as in 50m"))
    }
}

impl Distance {
    /// The distance in the units of `crs`, for the option of that `name`. Degrees are those from north to south.
    pub(crate) fn in_units(self, name: &str, crs: Option<&Crs>, report: &Report) -> Result<f64> {
        let (Self::Units(number) | Self::Metres(number)) = self;
        if number < 0.0 || number.is_nan() {
            return Err(Error::Usage(format!("--{name} must be a distance of 0 or more")));
        }
        match (self, crs) {
            (Self::Units(units), Some(crs))
                if crs.is_geographic() && (1.0..f64::INFINITY).contains(&(units * crs.unit())) =>
            {
                report.warn(format!("--{name} {units} is in degrees, as {crs} is; for metres, write {units}m"));
                Ok(units)
            }
            (Self::Units(units), _) => Ok(units),
            (Self::Metres(_), None) => Err(Error::Usage(format!(
                "--{name} is in metres, and the layer has no CRS; give it one with --input-crs, or give a bare number"
            ))),
            (Self::Metres(metres), Some(crs)) => {
                let units = metres / crs.metres_per_unit();
                if crs.is_geographic() {
                    let degrees = units * crs.unit();
                    report.note(format!(
                        "--{name} {metres}m is taken as {degrees:.3e} degrees, which is true from north to south"
                    ));
                }
                Ok(units)
            }
        }
    }
}
