//! Loading the features of an indexed layer, and choosing which stay in memory and which go to the geometry store.
//!
//! A feature is in memory, or else it is stored. One that is in memory is validated, and its edges indexed, only when the
//! input first comes near it, and stays so. The small ones of a large layer are stored, and so is what memory has no room for.

use crate::crs::Buffering;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::contents::HolderOf;
use super::geometries::{Packed, Size};
use super::{Import, Packing, Parsed, Preparer, Role};
use crate::crs::Geodesy;
use crate::error::{Context, Result};
use crate::io::input::Input;
use crate::issues::Issue;
use crate::runtime::{Lazy, Reservation, Run, locked};
use ogrcut_kernel::clip::mask;
use ogrcut_kernel::{Form, Indexed, Kind, Rect, Shape, valid};

/// After this many features, those of under the next many vertices are stored.
const MANY: usize = 20_000;
const SMALL: usize = 256;
/// One of this many vertices takes too long to index again, so it is always in memory.
const HUGE: usize = 1 << 16;

#[derive(Default)]
pub(super) struct InMemory {
    /// Its true area, if only some of it may have been brought into the CRS of the run.
    pub area_as_read: Option<f64>,
    pub unchecked: Mutex<Shape>,
    pub checked: Lazy<Result<Checked>>,
    /// Its shape on every longitude period.
    pub repeated: Lazy<Result<Indexed<'static>>>,
}

pub(super) struct Checked {
    pub index: Indexed<'static>,
    pub issue: Option<Box<Issue>>,
}

impl InMemory {
    pub fn of_valid(shape: Shape) -> Self {
        Self { checked: Ok(Checked { index: Indexed::owning(shape), issue: None }).into(), ..Self::default() }
    }

    #[inline]
    pub fn index(&self, preparer: &Preparer, fid: i64) -> Result<&Indexed<'static>> {
        let checked = self.checked.get(|| {
            let shape = std::mem::take(&mut *locked(&self.unchecked));
            check(preparer, fid, Parsed::Shape(shape.bounds()), shape)
        });
        checked.as_ref().map(|checked| &checked.index).map_err(Clone::clone)
    }

    /// Visits its shape as it is, and tells whether that is known to have been faulty.
    pub fn peek(&self, visit: impl FnOnce(&Shape, bool)) {
        match self.checked.known() {
            Some(Ok(checked)) => visit(&checked.index.shape, checked.issue.is_some()),
            Some(Err(_)) => {}
            None => visit(&locked(&self.unchecked), false),
        }
    }
}

fn check(preparer: &Preparer, fid: i64, parsed: Parsed, mut shape: Shape) -> Result<Checked> {
    let dissolves = preparer.role == Role::Overlay && shape.form == Form::Collection;
    // Nearly every feature needs nothing done to it, and its index can both show that and stay.
    if matches!(parsed, Parsed::Shape(_)) && !preparer.changes_crs() && !dissolves {
        let index = Indexed::owning(shape);
        if valid::indexed_problem(&index).at_feature(&preparer.label, fid)?.is_none() {
            return Ok(Checked { index, issue: None });
        }
        shape = index.shape.into_owned();
    }
    let mut issues = Vec::new();
    if preparer.prepare(fid, parsed, &mut shape, &mut issues)?.is_none() {
        shape = Shape::default();
    }
    if dissolves {
        shape = mask::dissolve_where_touching(&shape).at_feature(&preparer.label, fid)?;
    }
    Ok(Checked { index: Indexed::owning(shape), issue: issues.pop().map(Box::new) })
}

/// What one batch gives.
pub(super) struct Loaded {
    pub fids: Vec<i64>,
    pub issues: Vec<Issue>,
    pub in_memory: Vec<Option<Box<InMemory>>>,
    /// The box of each part of the features in memory, with its feature's place.
    pub boxes: Vec<(Rect, usize)>,
    pub stored: Packed,
    /// That of each feature, if the loader looks for them.
    pub holders: Vec<Option<u32>>,
    /// As it was read.
    pub extent: Rect,
    pub vertices: usize,
    pub reservation: Option<Reservation>,
}

/// How features are replaced by their buffers as they are read, in their own CRS.
pub(super) struct Buffer {
    pub buffering: Buffering,
    pub distance: f64,
    /// It validates, and does not reproject.
    pub preparer: Preparer,
}

impl Buffer {
    fn replace(&self, fid: i64, shape: &mut Shape, issues: &mut Vec<Issue>) -> Result<Parsed> {
        if self.preparer.prepare(fid, Parsed::Shape(shape.bounds()), shape, issues)?.is_some() {
            *shape = self
                .buffering
                .around(shape, self.distance)
                .map_err(|error| error.blaming(&self.preparer.label, fid))?;
        }
        Ok(Parsed::Shape(shape.bounds()))
    }
}

pub(super) struct Loader {
    pub buffer: Option<Buffer>,
    /// A feature is not stored if this has an answer for it.
    pub holder_of: Option<HolderOf>,
    pub preparer: Arc<Preparer>,
    /// That of the layer's own CRS.
    pub geodesy: Geodesy,
    /// How many features are known of.
    pub count: AtomicUsize,
    pub run: Run,
}

impl Loader {
    pub fn new(input: &Input, role: Role, import: Option<Import>, run: &Run) -> Self {
        Self {
            buffer: None,
            holder_of: None,
            preparer: Arc::new(Preparer::new(input, role, run).importing(import)),
            geodesy: Geodesy::of(input.crs.as_ref()),
            count: (input.rows.unwrap_or(0) as usize / 2).into(),
            run: run.clone(),
        }
    }

    /// Whether a valid shape of that `size`, in a layer of that many `features`, would be stored just as it is.
    pub fn stores_as_it_is(&self, size: &Size, features: usize) -> bool {
        let is_plain = size.is_flat && !size.is_collection && !size.has_lines && !size.has_points;
        is_plain && !self.preparer.changes_crs() && features > MANY && (size.vertices as usize) < SMALL
    }

    /// The features of those `fids`. `read` puts the shape of a row in a buffer, and says what it is.
    #[inline]
    pub fn load(&self, fids: Vec<i64>, read: impl Fn(usize, &mut Shape) -> Result<Parsed>) -> Result<Loaded> {
        let preparer = &*self.preparer;
        let has_many = self.count.fetch_add(fids.len(), Ordering::Relaxed) > MANY;
        let (mut in_memory, mut boxes, mut stored) = (Vec::new(), Vec::new(), Packing::default());
        let (mut extent, mut vertices, mut reservation) = (Rect::EMPTY, 0, self.run.spill_store.reserve(0));
        let (mut shape, mut issues) = (Shape::default(), Vec::new());
        let mut holders = vec![None; if self.holder_of.is_some() { fids.len() } else { 0 }];
        for (row, &fid) in fids.iter().enumerate() {
            let mut parsed = self.fit_for_role(fid, read(row, &mut shape)?, &mut shape, &mut issues)?;
            if let Parsed::Shape(bounds) = parsed {
                extent = extent.union(&bounds);
                parsed = if preparer.wants(fid, &bounds) { parsed } else { Parsed::Elsewhere };
            }
            vertices += shape.xy.len();
            let mut fits_in_memory =
                || reservation.as_mut().is_some_and(|reservation| reservation.grow(1000 + 24 * shape.xy.len()));
            let may_be_stored = shape.xy.len() < HUGE && ((has_many && shape.xy.len() < SMALL) || !fits_in_memory());
            let held = self.in_memory(fid, parsed, &mut shape, may_be_stored)?;
            match &held {
                None => {
                    let bounds = shape.bounds();
                    match self.holder_of.as_ref().map_or(Ok(None), |holder_of| holder_of(&bounds))? {
                        Some(holder) => {
                            holders[row] = holder.map(|number| number as u32);
                            stored.push(&Shape::default(), Rect::EMPTY);
                        }
                        None => stored.push(&shape, bounds),
                    }
                }
                Some(in_memory) => {
                    stored.push(&Shape::default(), Rect::EMPTY);
                    in_memory.peek(|shape, _| boxes.extend(shape.parts().map(|part| (around_rings(shape, part), row))));
                }
            }
            in_memory.push(held.map(Box::new));
        }
        let stored = stored.finish(&self.run)?;
        if preparer.changes_crs() {
            issues.iter_mut().for_each(|issue| issue.shape = None);
        }
        Ok(Loaded { issues, fids, in_memory, boxes, stored, holders, extent, vertices, reservation })
    }

    /// Makes a shape flat, buffers it if that is asked for, and leaves an overlay only its polygons.
    #[inline]
    fn fit_for_role(&self, fid: i64, mut parsed: Parsed, shape: &mut Shape, issues: &mut Vec<Issue>) -> Result<Parsed> {
        if matches!(parsed, Parsed::Shape(_))
            && let Some(flat) = valid::vertical_lines_as_points(shape)
        {
            *shape = flat;
        }
        shape.flatten();
        if let (Some(buffer), Parsed::Shape(_)) = (&self.buffer, &parsed) {
            parsed = buffer.replace(fid, shape, issues)?;
        }
        if self.preparer.role == Role::Overlay && shape.parts().any(|part| shape.kind(part) != Kind::Polygon) {
            *shape = shape.polygons();
        }
        Ok(match parsed {
            Parsed::Shape(_) if shape.is_empty() => Parsed::Nothing("not used: it is not a polygon"),
            parsed => parsed,
        })
    }

    /// `None` if it is to be stored, as it is left in `shape`.
    #[inline]
    fn in_memory(&self, fid: i64, parsed: Parsed, shape: &mut Shape, may_be_stored: bool) -> Result<Option<InMemory>> {
        let preparer = &*self.preparer;
        let is_shape = matches!(parsed, Parsed::Shape(_));
        if is_shape && !preparer.changes_crs() {
            let is_plain = || shape.form != Form::Collection && matches!(valid::problem(shape), Ok(None));
            let is_stored = may_be_stored && is_plain();
            return Ok(
                (!is_stored).then(|| InMemory { unchecked: std::mem::take(shape).into(), ..InMemory::default() })
            );
        }
        let is_imported = is_shape && preparer.role == Role::Overlay;
        let area_as_read = is_imported.then(|| self.geodesy.size(shape, Kind::Polygon)).flatten();
        let is_whole = !is_shape || preparer.takes_whole(&shape.bounds());
        let checked = check(preparer, fid, parsed, std::mem::take(shape))?;
        if may_be_stored && is_whole && checked.issue.is_none() {
            *shape = checked.index.shape.into_owned();
            return Ok(None);
        }
        Ok(Some(InMemory {
            area_as_read: area_as_read.filter(|_| !is_whole),
            checked: Ok(checked).into(),
            ..InMemory::default()
        }))
    }
}

/// A stray hole becomes land when repaired, so a box covers every ring.
fn around_rings(shape: &Shape, part: usize) -> Rect {
    shape.paths_of(part).fold(Rect::EMPTY, |all, path| all.union(&Rect::around(shape.path(path))))
}
