//! A distance as a user gives it, such as `50m` or `0.01`, and the check that it makes sense in a layer's CRS.

use std::fmt::Display;
use std::str::FromStr;

use super::Crs;
use crate::error::{Error, Result};
use crate::flag::INPUT_CRS;

const METRES: [(&str, f64); 5] = [("km", 1000.0), ("nmi", 1852.0), ("mi", 1609.344), ("ft", 0.3048), ("m", 1.0)];

/// A distance. As text, a bare number is in the CRS's units; `m`, `km`, `nmi`, `mi` and `ft` are on the ground; and `deg`
/// insists on degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Distance {
    /// In the units of the layer's CRS. In degrees it must be under 1, unless it is a cell size.
    Units(f64),
    /// In metres on the ground, whatever the CRS.
    Metres(f64),
    /// In degrees, for a layer in longitude and latitude.
    Degrees(f64),
}

impl Default for Distance {
    fn default() -> Self {
        Self::Units(0.0)
    }
}

pub(super) fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// The number before one of the `units`, times that unit.
pub(super) fn with_unit(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    units.iter().find_map(|(name, size)| Some(number(text.strip_suffix(name)?)? * size))
}

impl FromStr for Distance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let degrees = || with_unit(&text, &[("deg", 1.0)]).map(Self::Degrees);
        let distance = number(&text).map(Self::Units).or_else(|| with_unit(&text, &METRES).map(Self::Metres));
        distance.or_else(degrees).ok_or_else(|| {
            Error::usage("give a number with m, km, nmi, mi or ft, as in 50m, or a bare one in the layer's units")
        })
    }
}

impl Distance {
    /// No limit at all.
    pub const ALL: Self = Self::Units(f64::INFINITY);

    pub(crate) fn number(self) -> f64 {
        let (Self::Units(number) | Self::Metres(number) | Self::Degrees(number)) = self;
        number
    }

    /// The same with another number.
    pub(crate) fn with_number(self, number: f64) -> Self {
        match self {
            Self::Units(_) => Self::Units(number),
            Self::Metres(_) => Self::Metres(number),
            Self::Degrees(_) => Self::Degrees(number),
        }
    }

    /// [`Self::checked`], for a distance that may be negative.
    pub(crate) fn checked_with_sign(self, option: impl Display, crs: Option<&Crs>) -> Result<Self> {
        let size = self.with_number(self.number().abs()).checked(option, crs)?;
        Ok(size.with_number(size.number().copysign(self.number())))
    }

    /// The same distance as `Units` or `Metres`, if it makes sense for the `option` in that CRS.
    pub(crate) fn checked(self, option: impl Display, crs: Option<&Crs>) -> Result<Self> {
        let degrees_per_unit = crs.filter(|crs| crs.is_geographic()).map(Crs::unit);
        let refusal = match (self, degrees_per_unit) {
            _ if self.number() < 0.0 || self.number().is_nan() => "must be a distance of 0 or more".into(),
            (Self::Units(units), Some(degrees)) if (1.0..f64::INFINITY).contains(&(units * degrees)) => format!(
                "of {units} would be in degrees, as {} is; write {units}m for metres, or {}deg if you do mean degrees",
                Crs::describe(crs),
                units * degrees
            ),
            (Self::Metres(_), _) if crs.is_none_or(|crs| crs.radii().is_none()) => match crs {
                Some(crs) => return Ok(Self::Units(self.number() / crs.unit())),
                None => {
                    format!(
                        "is in metres, and the layer has no CRS; give it one with {INPUT_CRS}, or give a bare number"
                    )
                }
            },
            (Self::Degrees(degrees), Some(unit)) => return Ok(Self::Units(degrees / unit)),
            (Self::Degrees(_), None) => "is in degrees, and the layer is not in longitude and latitude".into(),
            _ => return Ok(self),
        };
        Err(Error::Usage(format!("{option} {refusal}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_in_any_letter_case() {
        let read = ["12nmi", "2 KM", "1mi", "10ft", "5m", "0.5", "2deg"].map(|text| text.parse::<Distance>().unwrap());
        let metres = [22_224.0, 2000.0, 1609.344, 3.048, 5.0].map(Distance::Metres);
        assert_eq!(read[..5], metres);
        assert_eq!(read[5..], [Distance::Units(0.5), Distance::Degrees(2.0)]);
        assert!(["", "m", "5 yards", "infm"].iter().all(|text| text.parse::<Distance>().is_err()));
    }
}
