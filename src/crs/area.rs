//! An area as a user gives it, such as `5ha`, and the check that it makes sense in a layer's CRS.

use std::fmt::Display;
use std::str::FromStr;

use super::distance::{number, with_unit};
use super::{Crs, Geodesy};
use crate::error::{Error, Result};
use crate::flag::INPUT_CRS;

/// An area. As text, a bare number is in the CRS's square units, and `m2`, `ha` and `km2` are on the ground.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Area {
    /// In the square units of the layer's CRS. In degrees it must be under 1.
    Units(f64),
    /// In square metres on the ground, whatever the CRS.
    SquareMetres(f64),
}

impl FromStr for Area {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase().replace('²', "2");
        let geodesic = || with_unit(&text, &[("km2", 1e6), ("ha", 1e4), ("m2", 1.0)]).map(Self::SquareMetres);
        number(&text).map(Self::Units).or_else(geodesic).ok_or_else(|| {
            Error::usage("give a number with m2, ha or km2, as in 200m2, or a bare one in the layer's square units")
        })
    }
}

impl Area {
    /// Its number and what that is measured on, if it makes sense for the `option` in that CRS.
    pub(crate) fn checked(self, option: impl Display, crs: Option<&Crs>) -> Result<(f64, Geodesy)> {
        let (Self::Units(number) | Self::SquareMetres(number)) = self;
        let refusal = match (self, crs) {
            _ if number < 0.0 || number.is_nan() => "must be an area of 0 or more".into(),
            (Self::Units(_), Some(crs)) if crs.is_geographic() && number >= 1.0 => {
                format!("of {number} would be in square degrees, as {crs} is; write {number}m2 for square metres")
            }
            (Self::Units(_), _) => return Ok((number, Geodesy::PLANE)),
            (_, Some(crs)) if crs.radii().is_none() => return Ok((number / crs.unit().powi(2), Geodesy::PLANE)),
            (_, Some(_)) => return Ok((number, Geodesy::of(crs))),
            (_, None) => {
                format!(
                    "is on the ground, and the layer has no CRS; give it one with {INPUT_CRS}, or give a bare number"
                )
            }
        };
        Err(Error::Usage(format!("{option} {refusal}")))
    }
}
