//! From a stored value to a valid shape in the right CRS, or to an issue that says why there is none.
//! Every layer is validated, repaired, reported on and reprojected here.

use std::fmt::Display;
use std::sync::Arc;

use super::Import;
use crate::crs::{Edges, Reprojection};
use crate::error::{Context, Error, Result, explained};
use crate::flag::{INVALID_REPAIR, INVALID_SKIP};
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::io::table::column::Decoded;
use crate::issues::{Issue, IssueKind, Tally};
use crate::options::Part;
use crate::runtime::{Invalid, Report, Run, ordered};
use ogrcut_kernel::valid::{self, Problem};
use ogrcut_kernel::{Kind, Rect, Shape, relate};

/// Beyond this, products of coordinates overflow. Some programs write the largest double for "no value".
const MAX_COORDINATE: f64 = 1e100;
/// Below this, products of coordinates underflow, and exact predicates go wrong. Such a coordinate is zero but for rounding.
const MIN_COORDINATE: f64 = 1e-120;

/// What a row holds.
pub enum Parsed {
    /// A shape of finite coordinates, within this box. It may still be invalid.
    Shape(Rect),
    /// A feature that `--bbox` leaves out.
    Elsewhere,
    Nothing(&'static str),
    Unusable(String),
}

/// What a layer is read for, which decides how its faults are reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Its features become rows.
    Input,
    /// It cuts, and only its polygons count.
    Overlay,
    Blade,
    /// The input as it was before it was extended.
    Original,
}

/// How features come into the CRS of the run.
enum Route {
    /// All of each. A feature that has no place there is dropped.
    Reproject(Reprojection),
    /// Only what lies near the input. A feature that has no place there fails the run.
    Import(Import),
}

/// Reads the features of one layer.
pub struct Preparer {
    /// The dataset and layer, for errors.
    pub label: String,
    pub source_file: Arc<str>,
    pub role: Role,
    route: Option<Route>,
    boxes: Option<Vec<Rect>>,
    edges: Option<Edges>,
    invalid: Invalid,
    report: Report,
}

impl Preparer {
    pub fn new(input: &Input, role: Role, run: &Run) -> Self {
        Self {
            label: input.to_string(),
            source_file: input.source_file().into(),
            role,
            route: None,
            boxes: input.boxes.clone(),
            edges: Edges::of(input.crs.as_ref(), input.has_spherical_edges),
            invalid: run.invalid,
            report: run.report.clone(),
        }
    }

    pub fn reprojecting(self, reprojection: Option<Reprojection>) -> Self {
        Self { route: reprojection.map(Route::Reproject), ..self }
    }

    pub fn importing(self, import: Option<Import>) -> Self {
        Self { route: import.map(Route::Import), ..self }
    }

    pub fn changes_crs(&self) -> bool {
        self.route.is_some()
    }

    /// False for a feature that an import leaves behind, by its `bounds` as read.
    pub fn wants(&self, fid: i64, bounds: &Rect) -> bool {
        match &self.route {
            Some(Route::Import(import)) => import.wants(fid, bounds),
            _ => true,
        }
    }

    /// False for a feature of which an import may leave some behind.
    pub fn takes_whole(&self, bounds: &Rect) -> bool {
        !matches!(&self.route, Some(Route::Import(import)) if !import.takes_whole(bounds))
    }

    /// Reads a row into `shape`, as it is stored.
    pub fn parse(&self, batch: &Batch, row: usize, shape: &mut Shape) -> Parsed {
        let parsed = match batch.geometry.read(row, shape) {
            Decoded::Null => Parsed::Nothing("the geometry is null"),
            Decoded::Unreadable(cause) => return Parsed::Unusable(cause),
            _ if shape.is_empty() => Parsed::Nothing("the geometry is empty"),
            value => {
                if !all_ordinates(shape, |size| (size <= MAX_COORDINATE) & ((size >= MIN_COORDINATE) | (size == 0.0))) {
                    if !all_ordinates(shape, |size| size <= MAX_COORDINATE) {
                        return Parsed::Unusable("a coordinate is NaN, infinite or beyond 1e100".into());
                    }
                    let ordinates = shape.xy.as_flattened_mut().iter_mut();
                    ordinates.filter(|ordinate| ordinate.abs() < MIN_COORDINATE).for_each(|ordinate| *ordinate = 0.0);
                }
                if value == Decoded::Linearized {
                    self.report.note(format!("{}: curves are replaced by straight edges", self.label));
                }
                self.straighten(shape)
            }
        };
        match (parsed, &self.boxes) {
            (Parsed::Nothing(_), Some(_)) => Parsed::Elsewhere,
            (Parsed::Shape(_), Some(boxes)) if !boxes.iter().any(|bbox| relate::meets_box(shape, bbox)) => {
                Parsed::Elsewhere
            }
            (parsed, _) => parsed,
        }
    }

    #[inline]
    fn straighten(&self, shape: &mut Shape) -> Parsed {
        let bounds = shape.bounds();
        match self.edges.map_or(Ok(None), |edges| edges.straightened(shape, &bounds)) {
            Ok(None) => Parsed::Shape(bounds),
            Ok(Some(straight)) if straight.is_empty() => Parsed::Shape(bounds),
            Ok(Some(straight)) => {
                if straight.parts().len() > shape.parts().len() {
                    self.report.note(format!("{}: features that cross the antimeridian are split there", self.label));
                }
                *shape = straight;
                Parsed::Shape(shape.bounds())
            }
            Err(fault) => Parsed::Unusable(format!("it cannot be split at the antimeridian: {fault}")),
        }
    }

    /// Reads a row of the input into `shape`, prepared, and returns its bounds. The feature is counted in `tally`.
    pub fn read(&self, batch: &Batch, row: usize, shape: &mut Shape, tally: &mut Tally) -> Result<Option<Rect>> {
        let parsed = self.parse(batch, row, shape);
        if matches!(parsed, Parsed::Elsewhere) {
            return Ok(None);
        }
        let known_issues = tally.issues.len();
        let bounds = self.prepare(batch.fids.value(row), parsed, shape, &mut tally.issues)?;
        tally.rows_in += 1;
        tally.repaired += u64::from(tally.issues[known_issues..].iter().any(|issue| issue.fixed));
        match &bounds {
            Some(bounds) => tally.extent = tally.extent.union(bounds),
            None => tally.dropped += 1,
        }
        Ok(bounds)
    }

    /// Makes a parsed `shape` valid, in the CRS of the run, and returns its bounds. `None` if nothing is left of it.
    #[inline]
    pub fn prepare(
        &self,
        fid: i64,
        parsed: Parsed,
        shape: &mut Shape,
        issues: &mut Vec<Issue>,
    ) -> Result<Option<Rect>> {
        let bounds = match parsed {
            Parsed::Shape(bounds) => bounds,
            Parsed::Elsewhere => return Ok(None),
            Parsed::Nothing(_) if self.role == Role::Original => return Ok(None),
            Parsed::Nothing(reason) => {
                issues.push(self.issue(IssueKind::NoGeometry, fid, reason.into()));
                return Ok(None);
            }
            Parsed::Unusable(cause) => {
                issues.push(self.dropped(fid, &cause)?);
                return Ok(None);
            }
        };
        let problem = valid::problem(shape).at_feature(&self.label, fid)?;
        if problem.is_none() && self.route.is_none() {
            return Ok(Some(bounds));
        }
        let mut issue = problem.map(|problem| self.repair(fid, &problem, shape)).transpose()?;
        let mut unplaced = None;
        if let Some(route) = &self.route {
            unplaced = self.place(fid, route, shape)?;
            if let Some(issue) = &mut issue {
                issue.shape = self.placed_sign(issue.shape.take(), route, shape);
            }
        }
        issues.extend(issue.into_iter().chain(unplaced));
        Ok((!shape.is_empty()).then(|| shape.bounds()))
    }

    fn cuts(&self) -> bool {
        matches!(self.role, Role::Overlay | Role::Blade)
    }

    fn issue(&self, kind: IssueKind, fid: i64, reason: String) -> Issue {
        let issue = Issue::new(kind, &self.source_file, fid, reason, None);
        match self.role {
            Role::Input => issue,
            Role::Original => Issue { inputs: [None, None], ..issue },
            Role::Overlay | Role::Blade => Issue { kind: IssueKind::InvalidOverlay, ..issue.of_overlay() },
        }
    }

    /// The issue of a feature that is left out, unless `--invalid` says to fail.
    fn dropped(&self, fid: i64, problem: &dyn Display) -> Result<Issue> {
        if self.invalid == Invalid::Fail {
            return Err(Error::feature(
                &self.label,
                fid,
                format!("{problem}; mend it, or give {INVALID_REPAIR} or skip"),
            ));
        }
        Ok(self.issue(IssueKind::InvalidGeometry, fid, format!("dropped: {problem}")))
    }

    /// Applies `--invalid` to a shape with a `problem`. It is left repaired, or empty.
    fn repair(&self, fid: i64, problem: &Problem, shape: &mut Shape) -> Result<Issue> {
        let faulty = std::mem::take(shape);
        let mut issue = self.dropped(fid, problem)?;
        if self.invalid == Invalid::Repair {
            let explain = |fault| {
                explained(format!("{problem}, and its repair failed: {fault}; {INVALID_SKIP} leaves it out"), fault)
            };
            *shape = valid::repair(&faulty).map_err(explain).at_feature(&self.label, fid)?;
            issue.fixed = !shape.is_empty();
            let outcome = if issue.fixed { "repaired" } else { "dropped, as nothing is left once repaired" };
            issue.reason = format!("{outcome}: {problem}");
        }
        issue.shape = Some(if self.cuts() {
            Shape::point(problem.place.unwrap_or(faulty.xy[0]))
        } else if issue.fixed {
            shape.clone()
        } else {
            showable(&faulty)
        });
        Ok(issue)
    }

    /// Brings a valid shape into the CRS of the run. If it is dropped instead, that is the issue returned.
    fn place(&self, fid: i64, route: &Route, shape: &mut Shape) -> Result<Option<Issue>> {
        if shape.is_empty() {
            return Ok(None);
        }
        match route {
            Route::Reproject(reprojection) => {
                let Some(placed) = reprojection.placed(&std::mem::take(shape)).at_feature(&self.label, fid)? else {
                    return self.dropped(fid, &format!("it cannot be reprojected to {}", reprojection.to)).map(Some);
                };
                *shape = placed;
            }
            Route::Import(import) => {
                let Some(placed) = import.shape(shape).at_feature(&self.label, fid)? else {
                    let to = &import.reprojection.to;
                    let cause = format!(
                        "it cannot be reprojected to {to}; check both layers' CRS, or leave the feature out with a filter"
                    );
                    return Err(Error::feature(&self.label, fid, cause));
                };
                *shape = placed;
            }
        }
        Ok(None)
    }

    /// What shows an issue in the CRS of the run: the point at its fault, or else the feature as it was `placed`.
    fn placed_sign(&self, sign: Option<Shape>, route: &Route, placed: &Shape) -> Option<Shape> {
        match (route, sign) {
            (Route::Import(import), Some(mut point)) if self.cuts() => {
                import.reprojection.points(&mut point.xy).then_some(point)
            }
            _ => Some(placed.clone()),
        }
    }
}

/// Whether the size of each x and y passes a `test`. A fold has no branches, and so takes several ordinates at a time.
fn all_ordinates(shape: &Shape, test: impl Fn(f64) -> bool) -> bool {
    shape.xy.as_flattened().iter().fold(true, |all, ordinate| all & test(ordinate.abs()))
}

/// An invalid shape as it is, or its first point if other programs could not even load it.
fn showable(shape: &Shape) -> Shape {
    let is_loadable = valid::malformation(shape).is_none() && shape.top_kind() > Some(Kind::Point);
    if is_loadable { shape.clone() } else { Shape::point(shape.xy[0]) }
}

/// Reads the whole input once, for its extent.
pub fn extent_of(input: &mut Input, part: Option<Part>, run: &Run) -> Result<Rect> {
    input.keep(&run.tmp_dir)?;
    let preparer = Preparer::new(input, Role::Input, run);
    let mut extents = ordered::map(run, input.batches(part, run)?, move |batch| {
        let mut shape = Shape::default();
        let bounds = |row| {
            if let Parsed::Shape(bounds) = preparer.parse(&batch, row, &mut shape) { bounds } else { Rect::EMPTY }
        };
        Ok(batch.rows().map(bounds).fold(Rect::EMPTY, |extent, bounds| extent.union(&bounds)))
    });
    extents.try_fold(Rect::EMPTY, |extent, more| Ok(extent.union(&more?)))
}

/// A box around the input: that which its statistics give, or else its extent.
pub fn surroundings_of(input: &mut Input, run: &Run) -> Result<Rect> {
    input.stated_extent().map_or_else(|| extent_of(input, None, run), Ok)
}
