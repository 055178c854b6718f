//! `simplify`: fewer vertices, with the same neighbours.

use super::whole_layer::Reshaping;
use crate::crs::Area;
use crate::crs::Distance;
use crate::error::Error;
use crate::error::Result;
use crate::flag::GAP_WIDTH;
use crate::issues::IssueLog;
use crate::layer::{Holding, Layer, Reshape, ShapeStore};
use crate::ops::simplify::IslandFilter;
use crate::ops::simplify::{Detail, Simplify};
use crate::ops::stitch::Stitcher;
use crate::options::{Destination, Source};
use crate::runtime::Run;
use crate::runtime::Settings;
use crate::summary::Summary;

/// How to simplify. At least one of `detail`, `round` and `min_area` must be set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SimplifyOptions {
    /// Which vertices stay.
    pub detail: Option<Detail>,
    /// Put coordinates on multiples of this.
    pub round: Option<Distance>,
    /// Leave out smaller islands and holes, but never a feature's last part.
    pub min_area: Option<Area>,
    /// Stitch the polygons first, and close gaps up to this wide.
    pub gap_width: Option<Distance>,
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
    command.run(settings, |crs| {
        let islands = options.min_area.map(|area| IslandFilter::new(area, crs)).transpose()?;
        let stitcher = options.gap_width.map(|width| Stitcher::closing(Some(width), crs)).transpose()?;
        Ok(StitchAndSimplify(stitcher, Simplify::new(options.detail, options.round, islands, crs)?))
    })
}

struct StitchAndSimplify(Option<Stitcher>, Simplify);

impl Reshape for StitchAndSimplify {
    const KEEPS_AREAS: bool = false;
    const HOLDING: Holding = Holding::All;
    const KEEPS_KINDS: bool = true;
    const NEEDS_OUTPUT_CRS: bool = true;

    fn outlines(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<ShapeStore> {
        let Self(Some(stitcher), simplify) = self else { return self.1.outlines(layer, log, run) };
        if let Some(row) = layer.geometries.sizes.iter().position(|size| size.has_lines || size.has_points) {
            let id = layer.id(row);
            return Err(Error::feature(
                &id.source_file,
                id.fid,
                format!("it is not a polygon, which {GAP_WIDTH} needs"),
            ));
        }
        let stitched = stitcher.coverage(layer, log, run)?;
        let mut outlines = ShapeStore::clone(&stitched.geometries.shapes);
        outlines.update(&simplify.outlines(&stitched, log, run)?);
        Ok(outlines)
    }
}
