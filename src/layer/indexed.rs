//! A layer that cuts, held in memory with an index: an overlay or a blade.
//!
//! A tree holds the boxes of its parts. A feature is validated, and its edges indexed, only when the input first
//! comes near it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;

use super::{FeatureId, Import, Parsed, Preparer, Role};
use crate::crs::Crs;
use crate::error::{Context, Error, Result, Stream};
use crate::geom::clip::mask;
use crate::geom::{BoxTree, Form, Indexed, Kind, Rect, Shape, Turns, valid};
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::issues::{Issue, IssueLog};
use crate::runtime::{Run, locked, ordered};

/// Features are known by their number, which counts from 0 in the order read.
pub struct IndexedLayer {
    pub attributes: RecordBatch,
    /// The extent and CRS of the layer as it was read.
    own_extent: Rect,
    own_crs: Option<Crs>,
    features: Vec<LazyFeature>,
    tree: BoxTree,
    preparer: Arc<Preparer>,
    /// Its extent in the CRS of the run, and the turns of that CRS.
    extent: Rect,
    turns: Option<Turns>,
    /// Set once the whole layer is to be seen on every turn.
    is_repeated: AtomicBool,
}

struct LazyFeature {
    fid: i64,
    unchecked: Mutex<Shape>,
    checked: OnceLock<Result<Checked>>,
    /// Its shape on every turn of the globe.
    repeated: OnceLock<Result<Box<Indexed<'static>>>>,
}

struct Checked {
    index: Box<Indexed<'static>>,
    issue: Option<Box<Issue>>,
}

/// What one batch gives.
#[derive(Default)]
struct Loaded {
    features: Vec<LazyFeature>,
    /// The box of each part, with its feature's place among `features`.
    boxes: Vec<(Rect, usize)>,
    extent: Rect,
}

fn check(preparer: &Preparer, fid: i64, parsed: Parsed, mut shape: Shape) -> Result<Checked> {
    let dissolves = preparer.role == Role::Overlay && shape.form == Form::Collection;
    // Nearly every feature needs nothing done to it, and its index can both show that and stay.
    if matches!(parsed, Parsed::Shape(_)) && !preparer.changes_crs() && !dissolves {
        let index = Box::new(Indexed::owning(shape));
        if preparer.is_known_valid || valid::indexed_problem(&index).at_feature(&preparer.label, fid)?.is_none() {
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
    Ok(Checked { index: Box::new(Indexed::owning(shape)), issue: issues.pop().map(Box::new) })
}

fn load_batch(preparer: &Preparer, batch: &Batch) -> Result<Loaded> {
    let mut loaded = Loaded::default();
    for row in batch.rows() {
        let fid = batch.fids.value(row);
        let mut shape = Shape::default();
        let mut parsed = preparer.parse(batch, row, &mut shape);
        shape.flatten();
        if preparer.role == Role::Overlay && shape.parts().any(|part| shape.kind(part) != Kind::Polygon) {
            shape = shape.polygons();
        }
        match parsed {
            Parsed::Shape(_) if shape.is_empty() => parsed = Parsed::Nothing("not used: it is not a polygon"),
            Parsed::Shape(bounds) => {
                loaded.extent = loaded.extent.union(&bounds);
                if !preparer.wants(fid, &bounds) {
                    parsed = Parsed::Elsewhere;
                }
            }
            _ => {}
        }
        if matches!(parsed, Parsed::Shape(_)) && !preparer.changes_crs() {
            loaded.add_boxes(&shape);
            loaded.features.push(LazyFeature {
                fid,
                unchecked: shape.into(),
                checked: OnceLock::new(),
                repeated: OnceLock::new(),
            });
        } else {
            let checked = check(preparer, fid, parsed, shape)?;
            loaded.add_boxes(&checked.index.shape);
            loaded.features.push(LazyFeature {
                fid,
                unchecked: Mutex::default(),
                checked: Ok(checked).into(),
                repeated: OnceLock::new(),
            });
        }
    }
    Ok(loaded)
}

impl Loaded {
    /// For the next feature. A stray hole becomes land when repaired, so boxes cover every ring.
    fn add_boxes(&mut self, shape: &Shape) {
        for part in shape.parts() {
            let bounds = shape.paths_of(part).fold(Rect::EMPTY, |all, path| all.union(&Rect::around(shape.path(path))));
            self.boxes.push((bounds, self.features.len()));
        }
    }

    fn append(&mut self, more: Self) {
        let first = self.features.len();
        self.boxes.extend(more.boxes.into_iter().map(|(bounds, number)| (bounds, first + number)));
        self.features.extend(more.features);
        self.extent = self.extent.union(&more.extent);
    }
}

impl IndexedLayer {
    pub fn load(input: &Input, role: Role, import: Option<Import>, run: &Run) -> Result<Arc<Self>> {
        let turns = import.as_ref().map(|import| &import.reprojection.to).or(input.crs.as_ref()).and_then(Crs::turns);
        let preparer = Arc::new(Preparer::new(input, role, run).importing(import));
        let shared = preparer.clone();
        let load = move |batch: Batch| Ok((load_batch(&shared, &batch)?, batch.attributes));
        let mut all = Loaded::default();
        let mut attributes = Vec::new();
        for loaded in ordered::map(run, input.batches(None, run)?, load) {
            let (more, their_attributes) = loaded?;
            all.append(more);
            attributes.push(their_attributes);
        }
        Ok(Arc::new(Self {
            attributes: concat_batches(&input.schema, &attributes).or_fail()?,
            own_extent: all.extent,
            own_crs: input.crs.clone(),
            features: all.features,
            extent: all.boxes.iter().fold(Rect::EMPTY, |extent, (bounds, _)| extent.union(bounds)),
            turns,
            is_repeated: AtomicBool::new(false),
            tree: BoxTree::new(all.boxes),
            preparer,
        }))
    }

    pub fn label(&self) -> &str {
        &self.preparer.label
    }

    pub fn len(&self) -> usize {
        self.features.len()
    }

    /// Fails if an overlay, as it was read, has no polygons.
    pub fn refuse_if_useless(&self) -> Result<()> {
        let hint = match self.len() {
            _ if !self.own_extent.is_empty() => return Ok(()),
            0 => "check the layer and any --overlay-where",
            _ => "to cut with lines, use ogrcut split",
        };
        Err(Error::read(self.label(), format!("it has no polygons to clip to; {hint}")))
    }

    pub fn fid(&self, number: usize) -> i64 {
        self.features[number].fid
    }

    pub fn id(&self, number: usize) -> FeatureId {
        FeatureId { source_file: self.preparer.source_file.clone(), fid: self.fid(number) }
    }

    /// Whether the box of any part meets `near`.
    pub fn meets(&self, near: &Rect) -> bool {
        self.shifts(self.turns_for(near)).any(|shift| self.tree.any(&near.shifted(shift), |_| true))
    }

    /// `None` unless the layer reaches `near` from another turn of the globe.
    #[inline]
    fn turns_for(&self, near: &Rect) -> Option<Turns> {
        self.turns.filter(|turns| turns.bring_together(&self.extent, near))
    }

    #[inline]
    fn shifts(&self, turns: Option<Turns>) -> impl Iterator<Item = f64> {
        turns.map_or([0.0; 3], Turns::shifts).into_iter().take(if turns.is_some() { 3 } else { 1 })
    }

    /// If an input of that `extent` is on another turn of the globe, [`Self::near`] and [`Self::get`] see every turn
    /// from now on.
    pub fn reach_round_to(&self, extent: &Rect) {
        self.is_repeated.store(self.turns_for(extent).is_some(), Ordering::Relaxed);
    }

    pub fn is_repeated(&self) -> bool {
        self.settled_turns().is_some()
    }

    #[inline]
    fn settled_turns(&self) -> Option<Turns> {
        self.turns.filter(|_| self.is_repeated.load(Ordering::Relaxed))
    }

    /// Puts into `numbers` the features with a part whose box meets `near`, by ascending FID.
    #[inline]
    pub fn near(&self, near: &Rect, numbers: &mut Vec<usize>) {
        self.near_on(self.settled_turns(), near, numbers);
    }

    #[inline]
    fn near_on(&self, turns: Option<Turns>, near: &Rect, numbers: &mut Vec<usize>) {
        numbers.clear();
        for shift in self.shifts(turns) {
            self.tree.any(&near.shifted(shift), |number| {
                if numbers.last() != Some(&number) {
                    numbers.push(number);
                }
                false
            });
        }
        numbers.sort_unstable_by_key(|&number| (self.fid(number), number));
        numbers.dedup();
    }

    /// The features [`Self::near`] a box with their shapes, from whichever turn of the globe has them there.
    pub fn around(&self, near: &Rect) -> Result<Vec<(usize, &Indexed<'static>)>> {
        let turns = self.turns_for(near);
        let mut numbers = Vec::new();
        self.near_on(turns, near, &mut numbers);
        numbers.into_iter().map(|number| Ok((number, self.get_on(turns, number)?))).collect()
    }

    /// A feature's valid shape, indexed. It is empty if the feature is not used.
    #[inline]
    pub fn get(&self, number: usize) -> Result<&Indexed<'static>> {
        self.get_on(self.settled_turns(), number)
    }

    #[inline]
    fn get_on(&self, turns: Option<Turns>, number: usize) -> Result<&Indexed<'static>> {
        let own = self.get_own(number)?;
        let Some(turns) = turns else { return Ok(own) };
        let repeated = self.features[number].repeated.get_or_init(|| {
            let mut copies = turns.repeated(&own.shape);
            if self.preparer.role == Role::Overlay {
                copies = mask::dissolve_where_touching(&copies).at_feature(self.label(), self.fid(number))?;
            }
            Ok(Box::new(Indexed::owning(copies)))
        });
        repeated.as_deref().map_err(Error::clone)
    }

    #[inline]
    fn get_own(&self, number: usize) -> Result<&Indexed<'static>> {
        let feature = &self.features[number];
        let checked = feature.checked.get_or_init(|| {
            let shape = std::mem::take(&mut *locked(&feature.unchecked));
            check(&self.preparer, feature.fid, Parsed::Shape(shape.bounds()), shape)
        });
        checked.as_ref().map(|checked| &*checked.index).map_err(Error::clone)
    }

    /// What was found wrong with the features that the input has come near.
    pub fn issues(&self) -> Vec<Issue> {
        self.features
            .iter()
            .filter_map(|feature| feature.checked.get()?.as_ref().ok()?.issue.as_deref().cloned())
            .collect()
    }

    /// `results`, after which [`Self::issues`] go to `log`. Only then is it known which features the input came near.
    pub fn with_issues_after<T: Send + 'static>(self: &Arc<Self>, results: Stream<T>, log: &IssueLog) -> Stream<T> {
        let (this, log) = (self.clone(), log.clone());
        Box::new(results.chain(std::iter::once_with(move || log.add(this.issues()).err().map(Err)).flatten()))
    }

    /// Says where this layer and the input are, for when they do not meet.
    pub fn whereabouts(&self, input: &str, extent: &Rect, crs: Option<&Crs>) -> String {
        let own_crs = Crs::describe(self.own_crs.as_ref());
        let crs = Crs::describe(crs);
        format!("{input} covers {extent} in {crs}, and {} covers {} in {own_crs}", self.label(), self.own_extent)
    }

    /// Visits the features that have no issue, as they are. One that was left behind by an import is empty.
    pub fn each_usable_shape(&self, mut visit: impl FnMut(usize, &Shape)) {
        for (number, feature) in self.features.iter().enumerate() {
            match feature.checked.get() {
                Some(Ok(Checked { index, issue: None })) => visit(number, &index.shape),
                Some(_) => {}
                None => visit(number, &locked(&feature.unchecked)),
            }
        }
    }

    /// Visits the features near a box, as they are: none is validated for it.
    pub fn each_shape_near(&self, near: &Rect, visit: &mut dyn FnMut(&Shape)) {
        for number in self.tree.near(near) {
            let feature = &self.features[number];
            match feature.checked.get() {
                Some(Ok(checked)) => visit(&checked.index.shape),
                Some(Err(_)) => {}
                None => visit(&locked(&feature.unchecked)),
            }
        }
    }
}
