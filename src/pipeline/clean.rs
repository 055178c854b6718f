//! From a stored value to a valid shape, or to an issue that says why there is none.

use std::sync::Arc;

use super::{Run, ordered};
use crate::error::{Context, Error, Result};
use crate::geom::{Fault, Kind, Rect, Shape, relate, valid};
use crate::io::column::Value;
use crate::io::crs::Crs;
use crate::io::input::{Batch, Input};
use crate::issues::{Issue, IssueKind, Tally};
use crate::options::{Invalid, Part};
use crate::summary::Report;

/// Beyond this, products of coordinates overflow. Some programs write the largest double for "no value".
const MAX_COORDINATE: f64 = 1e100;

/// What a row holds.
pub enum Found {
    /// A shape of finite coordinates, within this box. It may still be invalid.
    Shape(Rect),
    /// A feature that `--bbox` leaves out.
    Elsewhere,
    Nothing(&'static str),
    Unusable(String),
}

/// Reads the features of one layer.
pub struct Cleaner {
    /// The dataset and layer, for errors.
    pub label: String,
    pub source_file: Arc<str>,
    bbox: Option<Rect>,
    /// The width of the world, if the CRS is geographic.
    world: Option<f64>,
    invalid: Invalid,
    report: Report,
}

impl Cleaner {
    pub fn new(input: &Input, run: &Run) -> Self {
        Self {
            label: input.to_string(),
            source_file: input.name.as_str().into(),
            bbox: input.bbox,
            world: input.crs.as_ref().filter(|crs| crs.is_geographic()).map(Crs::world_width),
            invalid: run.invalid,
            report: run.report.clone(),
        }
    }

    pub fn parse(&self, batch: &Batch, row: usize, shape: &mut Shape) -> Found {
        let found = match batch.geometry.read(row, shape) {
            Value::Null => Found::Nothing("the geometry is null"),
            Value::Unreadable(cause) => return Found::Unusable(cause),
            _ if shape.is_empty() => Found::Nothing("the geometry is empty"),
            _ if !shape
                .xy
                .as_flattened()
                .iter()
                .fold(true, |all, ordinate| all & (ordinate.abs() <= MAX_COORDINATE)) =>
            {
                return Found::Unusable("a coordinate is NaN, infinite or beyond 1e100".into());
            }
            value => {
                if value == Value::Linearized {
                    self.report.note(format!("{}: curves are replaced by straight edges", self.label));
                }
                Found::Shape(shape.bounds())
            }
        };
        match (found, &self.bbox) {
            (Found::Nothing(_), Some(_)) => Found::Elsewhere,
            (Found::Shape(_), Some(bbox)) if !relate::meets_box(shape, bbox) => Found::Elsewhere,
            (Found::Shape(bounds), _) => {
                self.check_antimeridian(shape, &bounds);
                Found::Shape(bounds)
            }
            (found, _) => found,
        }
    }

    /// An edge from 179° to -179° was most likely meant to take the short way.
    fn check_antimeridian(&self, shape: &Shape, bounds: &Rect) {
        let Some(world) = self.world.filter(|world| (world / 2.0..=*world).contains(&bounds.width())) else { return };
        let jumps = |edge: &[[f64; 2]]| (0.75..0.999_999).contains(&((edge[0][0] - edge[1][0]).abs() / world));
        if shape.paths().any(|path| shape.path(path).windows(2).any(jumps)) {
            self.report.warn(format!(
                "{}: some edges span over 270° of longitude, and are cut as running the long way across the map; if they \
                 cross the antimeridian, split them there first with ogr2ogr -wrapdateline",
                self.label
            ));
        }
    }

    /// Applies `--invalid` to a shape with a `problem`, or to a value that gave no shape.
    /// Returns the repaired shape, if there is one, and the reason to report.
    pub fn mend(&self, fid: i64, problem: &str, shape: Option<&Shape>) -> Result<(Option<Shape>, String)> {
        let repair = |shape| {
            valid::repair(shape).map_err(|Fault(cause)| {
                format!("{problem}, and its repair failed: {cause}; --invalid skip leaves it out")
            })
        };
        match (self.invalid, shape) {
            (Invalid::Fail, _) => {
                Err(Error::feature(&self.label, fid, format!("{problem}; mend it, or give --invalid repair or skip")))
            }
            (Invalid::Repair, Some(shape)) => match repair(shape).at_feature(&self.label, fid)? {
                repaired if repaired.is_empty() => {
                    Ok((None, format!("dropped, as nothing is left once repaired: {problem}")))
                }
                repaired => Ok((Some(repaired), format!("repaired: {problem}"))),
            },
            _ => Ok((None, format!("dropped: {problem}"))),
        }
    }

    /// Reads a row into `shape`, valid, and returns its bounds. A feature with nothing to give is accounted for.
    pub fn read(&self, batch: &Batch, row: usize, shape: &mut Shape, tally: &mut Tally) -> Result<Option<Rect>> {
        let fid = batch.fids.value(row);
        let issue = |kind, reason: &str, shape| Issue::new(kind, &self.source_file, fid, reason, shape);
        let bounds = match self.parse(batch, row, shape) {
            Found::Elsewhere => return Ok(None),
            Found::Nothing(reason) => {
                tally.issues.push(issue(IssueKind::NoGeometry, reason, None));
                None
            }
            Found::Unusable(cause) => {
                tally.issues.push(issue(IssueKind::InvalidGeometry, &self.mend(fid, &cause, None)?.1, None));
                None
            }
            Found::Shape(bounds) => match valid::problem(shape).at_feature(&self.label, fid)? {
                None => Some(bounds),
                Some(problem) => {
                    let (repaired, reason) = self.mend(fid, &problem, Some(shape))?;
                    let shown = repaired.clone().unwrap_or_else(|| showable(shape));
                    tally.issues.push(Issue {
                        fixed: repaired.is_some(),
                        shape: Some(shown),
                        ..issue(IssueKind::InvalidGeometry, &reason, None)
                    });
                    repaired.map(|repaired| {
                        tally.repaired += 1;
                        *shape = repaired;
                        shape.bounds()
                    })
                }
            },
        };
        tally.rows_in += 1;
        tally.dropped += u64::from(bounds.is_none());
        tally.extent = tally.extent.union(&bounds.unwrap_or_default());
        Ok(bounds)
    }
}

/// An invalid shape as it is, or its first point if other programs could not even load it.
fn showable(shape: &Shape) -> Shape {
    let is_loadable = valid::malformation(shape).is_none() && shape.top_kind() > Some(Kind::Point);
    if is_loadable { shape.clone() } else { Shape::point(shape.xy[0]) }
}

/// Reads the whole input once, for its extent.
pub fn extent_of(input: &mut Input, part: Option<Part>, run: &Run) -> Result<Rect> {
    input.keep(&run.tmp_dir)?;
    let cleaner = Cleaner::new(input, run);
    let mut extents = ordered::map(run, run.read(input, part)?, move |batch| {
        let mut shape = Shape::default();
        let bounds =
            |row| if let Found::Shape(bounds) = cleaner.parse(&batch, row, &mut shape) { bounds } else { Rect::EMPTY };
        Ok(batch.rows().map(bounds).fold(Rect::EMPTY, |extent, bounds| extent.union(&bounds)))
    });
    extents.try_fold(Rect::EMPTY, |extent, more| Ok(extent.union(&more?)))
}
