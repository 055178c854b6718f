//! Making geometry ready for its output: in the CRS asked for, and with only the ordinates that the format holds.

use crate::crs::{Crs, Reprojection};
use crate::error::{Context, Result};
use crate::io::format::Format;
use crate::runtime::Report;
use ogrcut_kernel::Shape;

/// What the output asks of geometry.
#[derive(Default)]
pub struct Finish {
    pub crs: Option<Crs>,
    pub explode: bool,
    /// The output's name, if its format cannot hold M.
    pub drops_measures: Option<String>,
    /// The output's name, if its format can name a CRS only by an EPSG code.
    pub needs_code: Option<String>,
}

/// Makes geometry ready for the output.
pub struct Finisher {
    /// The CRS of what comes out.
    pub crs: Option<Crs>,
    reprojection: Option<Reprojection>,
    drops_measures: Option<String>,
    report: Report,
}

impl Finisher {
    pub fn new(crs: Option<&Crs>, finish: &Finish, report: &Report) -> Result<Self> {
        let mut wanted = finish.crs.clone().or(crs.cloned());
        if let Some((output, unnamed)) =
            finish.needs_code.as_ref().zip(wanted.as_ref()).filter(|(_, crs)| !crs.has_epsg_code())
        {
            report.warn(format!(
                "{output}: its format names a CRS only by an EPSG code, and {unnamed} has none, so it is written in EPSG:4326"
            ));
            wanted = Some(Crs::wgs84().or_fail()?);
        }
        let reprojection = Reprojection::with_heights(crs, wanted.as_ref(), report)?;
        Ok(Self { crs: wanted, reprojection, drops_measures: finish.drops_measures.clone(), report: report.clone() })
    }

    #[inline]
    pub fn changes(&self, shape: &Shape) -> bool {
        self.reprojection.is_some() || (shape.dims.m && self.drops_measures.is_some())
    }

    /// `None` if the shape has no place in the output's CRS.
    pub fn apply(&self, mut shape: Shape) -> Option<Shape> {
        if let Some(output) = self.drops_measures.as_ref().filter(|_| shape.dims.m) {
            self.report
                .warn(format!("{output}: its format cannot hold M values, which are left out; GeoPackage keeps them"));
            shape.dims.m = false;
        }
        match &self.reprojection {
            Some(reprojection) => reprojection.placed(&shape).ok().flatten().filter(|placed| !placed.is_empty()),
            None => Some(shape),
        }
    }
}

impl Finish {
    /// What a format asks of geometry, beside the `crs` that the user asked for.
    pub fn for_format(format: &Format, label: &str, crs: Option<Crs>) -> Result<Self> {
        Ok(Self {
            crs: if format.needs_wgs84() { Some(Crs::wgs84().or_fail()?) } else { crs },
            explode: false,
            needs_code: format.needs_epsg_code().then(|| label.into()),
            drops_measures: (!format.holds_measures()).then(|| label.into()),
        })
    }
}
