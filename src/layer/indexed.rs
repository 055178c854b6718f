//! A layer that cuts, held in memory with an index: an overlay or a blade.
//!
//! A tree holds the boxes of its parts. A feature is validated, and its edges indexed, only when the input first
//! comes near it.

use std::sync::{Arc, Mutex};

use arrow_array::{RecordBatch, new_null_array};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::concat::concat_batches;

use super::clearings::Clearings;
use super::features::{HeldShapes, Shapes};
use super::{FeatureId, FeatureStream, Features, Import, Parsed, Preparer, Role};
use crate::crs::{Crs, Ground};
use crate::error::{Context, Error, Result};
use crate::geom::clip::{mask, wrap};
use crate::geom::{BoxTree, Form, Indexed, Kind, Rect, Shape, Turns, measure, valid};
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::io::table::schema;
use crate::issues::Issue;
use crate::runtime::{Lazy, Run, locked, ordered};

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
    clearings: Lazy<Option<Clearings>>,
    /// The numbers of the features, by ascending FID.
    by_fid: Lazy<Vec<usize>>,
}

struct LazyFeature {
    fid: i64,
    /// Its true area, if only some of it may have been brought into the CRS of the run.
    area_as_read: Option<f64>,
    unchecked: Mutex<Shape>,
    checked: Lazy<Result<Checked>>,
    /// Its shape on every turn of the globe.
    repeated: Lazy<Result<Box<Indexed<'static>>>>,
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
    Ok(Checked { index: Box::new(Indexed::owning(shape)), issue: issues.pop().map(Box::new) })
}

fn load_batch(preparer: &Preparer, ground: &Ground, batch: &Batch) -> Result<Loaded> {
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
                area_as_read: None,
                unchecked: shape.into(),
                checked: Lazy::default(),
                repeated: Lazy::default(),
            });
        } else {
            let is_imported = matches!(parsed, Parsed::Shape(_)) && preparer.role == Role::Overlay;
            let area_as_read = is_imported.then(|| ground.size(&shape, Kind::Polygon)).flatten();
            let checked = check(preparer, fid, parsed, shape)?;
            loaded.add_boxes(&checked.index.shape);
            loaded.features.push(LazyFeature {
                fid,
                area_as_read,
                unchecked: Mutex::default(),
                checked: Ok(checked).into(),
                repeated: Lazy::default(),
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
        let preparer = Arc::new(Preparer::new(input, role, run).importing(import));
        let turns = preparer.target_crs().or(input.crs.as_ref()).and_then(Crs::turns);
        let (shared, ground) = (preparer.clone(), Ground::of(input.crs.as_ref()));
        let load = move |batch: Batch| Ok((load_batch(&shared, &ground, &batch)?, batch.attributes));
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
            clearings: Lazy::default(),
            by_fid: Lazy::default(),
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

    /// The features of one FID: one, or one for each polygon if the layer was loaded [`Self::in_parts`].
    pub fn numbers_of(&self, fid: i64) -> impl Iterator<Item = usize> {
        let by_fid = self.by_fid.get(|| {
            let mut numbers: Vec<usize> = (0..self.len()).collect();
            numbers.sort_by_key(|&number| self.fid(number));
            numbers
        });
        let from = by_fid.partition_point(|&number| self.fid(number) < fid);
        by_fid[from..].iter().copied().take_while(move |&number| self.fid(number) == fid)
    }

    /// The same layer with each polygon of each feature, once that is valid, as a feature of its own.
    pub fn in_parts(input: &Input, import: Option<Import>, run: &Run) -> Result<Arc<Self>> {
        let own = Self::load(input, Role::Input, None, run)?;
        let preparer = Preparer::new(input, Role::Overlay, run).importing(import);
        let parts = run.map_all(0..own.len(), |number| {
            let whole = &own.get(number)?.shape;
            let place = |part| {
                let shape = whole.part(part);
                let parsed = Some(shape.bounds()).filter(|bounds| preparer.wants(own.fid(number), bounds));
                let checked =
                    check(&preparer, own.fid(number), parsed.map_or(Parsed::Elsewhere, Parsed::Shape), shape)?;
                Ok((checked.index.shape.into_owned(), own.id(number)))
            };
            whole.parts_of(Kind::Polygon).map(place).collect::<Result<Vec<_>>>()
        })?;
        let (shapes, ids): (Vec<_>, Vec<_>) = parts.into_iter().flatten().unzip();
        let turns = preparer.target_crs().or(input.crs.as_ref()).and_then(Crs::turns);
        Ok(Arc::new(Self { turns, ..own.of_valid(&shapes, &ids, run)? }))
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

    /// Prepares for an input of that many `rows`. A great many small features are settled faster by a map.
    pub fn expect(&self, rows: Option<u64>) {
        self.clearings.get(|| Clearings::new(self, &self.extent, rows?));
    }

    /// The one feature that holds a box, or none if it meets none. `None` if that takes a search.
    #[inline]
    pub(super) fn holder_of(&self, bounds: &Rect) -> Result<Option<Option<usize>>> {
        match self.clearings.known() {
            Some(Some(clearings)) if self.turns_for(bounds).is_none() => clearings.holder(self, bounds),
            _ => Ok(None),
        }
    }

    /// The features with a part whose box meets `near`, by ascending FID, from whichever turn of the globe has them there.
    pub fn around(&self, near: &Rect) -> Result<Vec<(usize, &Indexed<'static>)>> {
        let turns = self.turns_for(near);
        let mut numbers = Vec::new();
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
        numbers.into_iter().map(|number| Ok((number, self.get_on(turns, number)?))).collect()
    }

    /// A feature as an input of that `extent` sees it: on every turn of the globe, if another than its own is there.
    pub fn seen_from(&self, extent: &Rect, number: usize) -> Result<&Indexed<'static>> {
        self.get_on(self.turns_for(extent), number)
    }

    /// A feature's shape, with its longitudes on the same turn of the globe as those of an input of that `extent`.
    pub fn on_the_turn_of(&self, extent: &Rect, number: usize) -> Result<Shape> {
        let own = self.get(number)?;
        let Some(turns) = self.turns.filter(|turns| turns.is_on_globe(extent) && turns.is_on_globe(own.bounds()))
        else {
            return Ok(own.shape.clone().into_owned());
        };
        wrap::into_world(own.shape.clone().into_owned(), &turns.world_of(extent))
            .at_feature(self.label(), self.fid(number))
    }

    /// A layer in its place, of valid polygons that need no attributes and are on the right turn of the globe.
    pub fn replaced_by(&self, shapes: &[Shape], ids: &[FeatureId], run: &Run) -> Result<Arc<Self>> {
        self.of_valid(shapes, ids, run).map(Arc::new)
    }

    fn of_valid(&self, shapes: &[Shape], ids: &[FeatureId], run: &Run) -> Result<Self> {
        let features = run.map_all(0..shapes.len(), |at| {
            let checked = Checked { index: Box::new(Indexed::owning(shapes[at].clone())), issue: None };
            let (unchecked, repeated) = Default::default();
            Ok(LazyFeature { fid: ids[at].fid, area_as_read: None, unchecked, checked: Ok(checked).into(), repeated })
        })?;
        let boxes: Vec<Rect> = shapes.iter().map(Shape::bounds).collect();
        Ok(Self {
            attributes: RecordBatch::new_empty(Arc::new(Schema::empty())),
            own_crs: self.own_crs.clone(),
            features,
            extent: boxes.iter().fold(Rect::EMPTY, |extent, bounds| extent.union(bounds)),
            tree: BoxTree::new(boxes.into_iter().zip(0..)),
            preparer: self.preparer.clone(),
            turns: None,
            clearings: Lazy::default(),
            by_fid: Lazy::default(),
            own_extent: self.own_extent,
        })
    }

    /// The area of a whole feature, also where only some of it was reprojected.
    pub fn area(&self, number: usize, ground: &Ground) -> Result<f64> {
        let shape = &self.get(number)?.shape;
        let on_ground = self.features[number].area_as_read.or_else(|| ground.size(shape, Kind::Polygon));
        Ok(on_ground.unwrap_or_else(|| measure::area(shape)))
    }

    #[inline]
    fn get_on(&self, turns: Option<Turns>, number: usize) -> Result<&Indexed<'static>> {
        let own = self.get(number)?;
        let Some(turns) = turns else { return Ok(own) };
        let repeated = self.features[number].repeated.get(|| {
            let mut copies = turns.repeated(&own.shape);
            if self.preparer.role == Role::Overlay {
                copies = mask::dissolve_where_touching(&copies).at_feature(self.label(), self.fid(number))?;
            }
            Ok(Box::new(Indexed::owning(copies)))
        });
        repeated.as_deref().map_err(Error::clone)
    }

    /// A feature's valid shape, indexed. It is empty if the feature is not used.
    #[inline]
    pub fn get(&self, number: usize) -> Result<&Indexed<'static>> {
        let feature = &self.features[number];
        let checked = feature.checked.get(|| {
            let shape = std::mem::take(&mut *locked(&feature.unchecked));
            check(&self.preparer, feature.fid, Parsed::Shape(shape.bounds()), shape)
        });
        checked.as_ref().map(|checked| &*checked.index).map_err(Error::clone)
    }

    /// What was found wrong with the features that the input has come near.
    pub fn issues(&self) -> Vec<Issue> {
        self.features
            .iter()
            .filter_map(|feature| feature.checked.known()?.as_ref().ok()?.issue.as_deref().cloned())
            .collect()
    }

    /// Its own features, with nulls for the `columns` of another layer. Each one's place is its number.
    pub fn features(self: &Arc<Self>, columns: &SchemaRef) -> FeatureStream {
        const BATCH_ROWS: usize = 256;
        let fields: Vec<_> = columns.fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
        let (this, columns) = (self.clone(), Arc::new(Schema::new(fields)));
        let batch = move |first: usize| {
            let count = BATCH_ROWS.min(this.len() - first);
            let nulls = columns.fields().iter().map(|field| new_null_array(field.data_type(), count)).collect();
            Ok(Features {
                file: 0,
                source_file: this.preparer.source_file.clone(),
                first,
                rows: 0..count,
                fids: (first..first + count).map(|number| this.fid(number)).collect(),
                attributes: schema::batch(columns.clone(), nulls, count).or_fail()?,
                shapes: Shapes::Held(this.clone()),
            })
        };
        FeatureStream {
            batches: Box::new((0..self.len()).step_by(BATCH_ROWS).map(batch)),
            count: Some(self.len() as u64),
        }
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
            match feature.checked.known() {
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
            match feature.checked.known() {
                Some(Ok(checked)) => visit(&checked.index.shape),
                Some(Err(_)) => {}
                None => visit(&locked(&feature.unchecked)),
            }
        }
    }
}

impl HeldShapes for IndexedLayer {
    fn shape(&self, number: usize) -> Result<&Shape> {
        Ok(&self.get(number)?.shape)
    }
}
