//! A second layer with a spatial index, such as an overlay or a blade. It finds the features near a box, also across
//! the antimeridian, and gives each as a valid shape with its edges indexed. It may be larger than memory.

mod covering;
mod load;
mod polygons;

use std::sync::Arc;

use arrow_array::new_null_array;
use arrow_schema::{Schema, SchemaRef};

pub use self::covering::LastPoint;
use self::covering::OuterEdges;
pub use self::polygons::Polygons;
use super::contents::Contents;
use super::features::{HeldShapes, Shapes};
use super::grid_locator::GridLocator;
use super::in_memory::InMemory;
use super::recent::Recent;
use super::{Attributes, Feature, FeatureId, FeatureStream, Features, GeometryStore, Preparer, Role};
use crate::crs::{Crs, Geodesy};
use crate::error::{Context, Error, Result};
use crate::flag::{WHERE, WITHIN};
use crate::io::table::schema;
use crate::issues::Issue;
use crate::runtime::{Lazy, Reservation};
use ogrcut_kernel::clip::prepared::ShortRing;
use ogrcut_kernel::clip::small_rings::is_short_ring;
use ogrcut_kernel::clip::{mask, wrap};
use ogrcut_kernel::{BoxTree, Indexed, Kind, Location, LongitudePeriod, Rect, Shape, Xy, measure};

/// Features are known by their number, which counts from 0 in the order read.
pub struct IndexedLayer {
    pub attributes: Attributes,
    /// The features that [`Self::load_among`] found within a holder. No search finds them.
    pub contents: Contents,
    /// The extent and CRS of the layer as it was read.
    own_extent: Rect,
    own_crs: Option<Crs>,
    vertices: usize,
    fids: Vec<i64>,
    /// What was found wrong with features before they were buffered.
    early_issues: Vec<Issue>,
    /// The features that are in memory, the boxes of their parts, and the memory that they take.
    in_memory: Vec<Option<Box<InMemory>>>,
    tree: BoxTree,
    _reservations: Vec<Reservation>,
    /// The others, and those of them that were indexed lately.
    stored: GeometryStore,
    recent: Recent,
    preparer: Arc<Preparer>,
    /// Its extent in the CRS of the run, and the turns of that CRS.
    extent: Rect,
    period: Option<LongitudePeriod>,
    grid_locator: Lazy<Option<GridLocator>>,
    boundary: Lazy<Option<OuterEdges>>,
}

impl IndexedLayer {
    pub fn label(&self) -> &str {
        &self.preparer.label
    }

    pub fn len(&self) -> usize {
        self.fids.len()
    }

    /// Fails if an overlay, as it was read, has no polygons. `role` is the prefix of its options.
    pub fn refuse_if_useless(&self, role: &str) -> Result<()> {
        let hint = match self.len() {
            _ if !self.own_extent.is_empty() => return Ok(()),
            0 => &format!("check the layer and any {}", WHERE.of(role)),
            _ => &format!("for lines or points, use ogrcut split, ogrcut join, or ogrcut clip with {WITHIN}"),
        };
        Err(Error::read(self.label(), format!("it has no polygons; {hint}")))
    }

    pub fn fid(&self, number: usize) -> i64 {
        self.fids[number]
    }

    pub fn id(&self, number: usize) -> FeatureId {
        FeatureId { source_file: self.preparer.source_file.clone(), fid: self.fid(number) }
    }

    /// Whether the box of any part meets `near`, if only across the side of the world.
    pub fn meets(&self, near: &Rect) -> bool {
        let mut is_met = false;
        self.shifts(self.period_for(near)).for_each(|shift| self.each_near(&near.shifted(shift), |_| is_met = true));
        self.shifts_across_seam(near).for_each(|shift| self.each_near(&near.shifted(shift), |_| is_met = true));
        is_met
    }

    /// Visits each feature with a part whose box meets `near`, perhaps more than once.
    #[inline]
    fn each_near(&self, near: &Rect, mut visit: impl FnMut(usize)) {
        self.tree.any(near, |number| {
            visit(number);
            false
        });
        self.stored.each_near(near, visit);
    }

    /// `None` unless the layer reaches `near` from another longitude period.
    #[inline]
    fn period_for(&self, near: &Rect) -> Option<LongitudePeriod> {
        self.period.filter(|period| period.bring_together(&self.extent, near))
    }

    #[inline]
    fn shifts(&self, period: Option<LongitudePeriod>) -> impl Iterator<Item = f64> {
        period.map_or([0.0; 3], LongitudePeriod::shifts).into_iter().take(if period.is_some() { 3 } else { 1 })
    }

    /// Prepares for an input of that many `rows`. A great many small features are settled faster by a map.
    pub fn expect(&self, rows: Option<u64>) {
        self.grid_locator.get(|| {
            GridLocator::new(&self.extent, self.vertices, rows?, |visit| self.each_shape_near(&self.extent, visit))
        });
    }

    /// The one feature that holds a box, or none if it meets none. `None` if that takes a search.
    #[inline]
    pub fn holder_of(&self, bounds: &Rect) -> Result<Option<Option<usize>>> {
        let locate = |point| {
            let around = self.around(&Rect::at(point))?;
            Ok(around.into_iter().map(|(number, polygons)| (number, polygons.locate(point))).collect())
        };
        match self.grid_locator.known() {
            Some(Some(grid_locator)) if self.period_for(bounds).is_none() && !self.is_on_seam(bounds) => {
                grid_locator.holder(&locate, bounds)
            }
            _ => Ok(None),
        }
    }

    /// The features with a part whose box meets `near`, by ascending FID, from whichever longitude period has them there.
    pub fn around(&self, near: &Rect) -> Result<Vec<(usize, Polygons<'_>)>> {
        self.around_on(self.period_for(near), near)
    }

    /// [`Self::around`], with what only touches the box from another longitude period.
    pub fn around_or_touching(&self, near: &Rect) -> Result<Vec<(usize, Polygons<'_>)>> {
        self.around_on(if self.is_on_seam(near) { self.period } else { self.period_for(near) }, near)
    }

    /// [`Self::around`] a shape of those `bounds`, as [`Self::seen_by`] gives them.
    #[inline]
    pub(super) fn around_shape(&self, shape: &Shape, bounds: &Rect) -> Result<Vec<(usize, Polygons<'_>)>> {
        let period = self.period_for_shape(shape, bounds);
        if period.is_some() || !shape.has(Kind::Polygon) {
            return self.around_on(period, bounds);
        }
        // A copy costs less than an index that threads share, if it needs none, or if it is too small to be met again often.
        let is_short = is_short_ring(shape);
        let get = |number: usize| match (self.stored.sizes.get(number), self.stored.boxes.get(number)) {
            (Some(size), Some(own))
                if size.is_short_ring && (is_short || own.longest_side() < bounds.longest_side()) =>
            {
                Ok(Polygons::Ring(Box::new(ShortRing::new(self.stored.shapes.get(number)?, *own))))
            }
            _ => self.get(number),
        };
        self.gather(None, bounds, get)
    }

    /// [`Self::period_for`] a shape. A point or a line that lies on the side of the world lies on its other side too.
    #[inline]
    fn period_for_shape(&self, shape: &Shape, bounds: &Rect) -> Option<LongitudePeriod> {
        let is_on = |a: Xy, b: Xy| a[0] == b[0] && self.is_on_seam(&Rect::spanning(a, b));
        let lies_on = |path| match *shape.path(path) {
            [point] => is_on(point, point),
            ref line => line.windows(2).any(|edge| is_on(edge[0], edge[1])),
        };
        let lies_on_seam = || self.is_on_seam(bounds) && !shape.has(Kind::Polygon) && shape.paths().any(lies_on);
        self.period_for(bounds).or_else(|| self.period.filter(|_| lies_on_seam()))
    }

    /// Whether a box touches the layer across the side of the world.
    #[inline]
    fn is_on_seam(&self, near: &Rect) -> bool {
        self.shifts_across_seam(near).next().is_some()
    }

    #[inline]
    fn around_on(&self, period: Option<LongitudePeriod>, near: &Rect) -> Result<Vec<(usize, Polygons<'_>)>> {
        self.gather(period, near, |number| self.get_on(period, number))
    }

    #[inline]
    fn gather<'a>(
        &'a self,
        period: Option<LongitudePeriod>,
        near: &Rect,
        get: impl Fn(usize) -> Result<Polygons<'a>>,
    ) -> Result<Vec<(usize, Polygons<'a>)>> {
        const USUAL: usize = 16;
        let mut numbers = Vec::with_capacity(USUAL);
        for shift in self.shifts(period) {
            self.each_near(&near.shifted(shift), |number| {
                if numbers.last() != Some(&number) {
                    numbers.push(number);
                }
            });
        }
        numbers.sort_unstable_by_key(|&number| (self.fid(number), number));
        numbers.dedup();
        let mut around = Vec::with_capacity(numbers.len());
        for number in numbers {
            around.push((number, get(number)?));
        }
        Ok(around)
    }

    /// The numbers, ascending, of the features that [`Self::around`] would give.
    pub fn numbers_around(&self, near: &Rect, numbers: &mut Vec<usize>) {
        numbers.clear();
        for shift in self.shifts(self.period_for(near)) {
            self.each_near(&near.shifted(shift), |number| numbers.push(number));
        }
        numbers.sort_unstable();
        numbers.dedup();
    }

    /// Whether it reaches a box from another longitude period than its own.
    pub fn wraps_to(&self, near: &Rect) -> bool {
        self.period_for(near).is_some()
    }

    /// The shifts that bring a box to where it touches the layer across the side of the world. If the layer [`Self::wraps_to`]
    /// the box, it is taken as [`Self::wrapped_like`] gives it.
    #[inline]
    pub fn shifts_across_seam(&self, near: &Rect) -> impl Iterator<Item = f64> {
        let extent = self.period_for(near).map_or(self.extent, |period| period.world_of(near));
        self.period.into_iter().flat_map(move |period| period.shifts_to_meet(extent, *near))
    }

    /// Visits each feature that may meet a shape on its own longitude period, with whether it is plainly inside that. Only one
    /// that is not may come twice.
    pub fn each_candidate(&self, ours: &Indexed, mut visit: impl FnMut(usize, bool)) {
        self.tree.any(ours.bounds(), |number| {
            visit(number, false);
            false
        });
        self.stored.each_located(ours, |number, location| visit(number, location == Location::Inside));
    }

    /// A feature as an input of that `extent` sees it: on every longitude period, if another than its own is there.
    pub fn seen_from(&self, extent: &Rect, number: usize) -> Result<Polygons<'_>> {
        self.get_on(self.period_for(extent), number)
    }

    /// A feature as one of `ours` sees it: on every longitude period, if ours reaches it on another than its own.
    pub fn seen_by(&self, ours: &Feature, number: usize) -> Result<Polygons<'_>> {
        self.get_on(self.period_for_shape(ours.shape, &ours.bounds), number)
    }

    /// A feature's shape, with its longitudes on the same longitude period as those of an input of that `extent`.
    pub fn wrapped_like(&self, extent: &Rect, number: usize) -> Result<Shape> {
        let own = self.get(number)?;
        let Some(period) = self.period.filter(|period| period.is_on_globe(extent) && period.is_on_globe(own.bounds()))
        else {
            return Ok(own.shape.clone().into_owned());
        };
        wrap::into_world(own.shape.clone().into_owned(), &period.world_of(extent))
            .at_feature(self.label(), self.fid(number))
    }

    /// The area of a whole feature, also where only some of it was reprojected.
    pub fn area(&self, number: usize, geodesy: &Geodesy) -> Result<f64> {
        let own = self.get(number)?;
        let as_read = self.in_memory[number].as_ref().and_then(|in_memory| in_memory.area_as_read);
        Ok(as_read.or_else(|| geodesy.size(&own.shape, Kind::Polygon)).unwrap_or_else(|| measure::area(&own.shape)))
    }

    #[inline]
    fn get_on(&self, period: Option<LongitudePeriod>, number: usize) -> Result<Polygons<'_>> {
        let own = self.get(number)?;
        let Some(period) = period else { return Ok(own) };
        let repeat = || {
            let mut copies = period.repeated(&own.shape);
            if self.preparer.role == Role::Overlay {
                copies = mask::dissolve_where_touching(&copies).at_feature(self.label(), self.fid(number))?;
            }
            Ok(Indexed::owning(copies))
        };
        match &self.in_memory[number] {
            Some(in_memory) => in_memory.repeated.get(repeat).as_ref().map(Polygons::InMemory).map_err(Error::clone),
            None => self.recent.get_or(self.len() + number, repeat).map(Polygons::Fetched),
        }
    }

    #[inline]
    pub fn get(&self, number: usize) -> Result<Polygons<'_>> {
        match &self.in_memory[number] {
            Some(in_memory) => in_memory.index(&self.preparer, self.fids[number]).map(Polygons::InMemory),
            None => self
                .recent
                .get_or(number, || self.stored.shapes.get(number).map(Indexed::owning))
                .map(Polygons::Fetched),
        }
    }

    /// What was found wrong with the features that the input has come near.
    pub fn issues(&self) -> Vec<Issue> {
        let in_memory = self.in_memory.iter().flatten();
        let found = in_memory.filter_map(|in_memory| in_memory.checked.known()?.as_ref().ok()?.issue.as_deref());
        self.early_issues.iter().chain(found).cloned().collect()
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

    /// Visits a feature as it is, with whether it is known to have been faulty. It is not validated for this.
    pub fn peek(&self, number: usize, visit: impl FnOnce(&Shape, bool)) -> Result<()> {
        match &self.in_memory[number] {
            Some(in_memory) => in_memory.peek(visit),
            None => visit(&self.stored.shapes.get(number)?, false),
        }
        Ok(())
    }

    /// Peeks at the features near a box.
    pub fn each_shape_near(&self, near: &Rect, visit: &mut dyn FnMut(&Shape)) -> Result<()> {
        let mut numbers = Vec::new();
        self.each_near(near, |number| numbers.push(number));
        numbers.sort_unstable();
        numbers.dedup();
        numbers.into_iter().try_for_each(|number| self.peek(number, |shape, _| visit(shape)))
    }
}

impl HeldShapes for IndexedLayer {
    fn shape<'a>(&'a self, number: usize, buffer: &'a mut Shape) -> Result<&'a Shape> {
        match &self.in_memory[number] {
            Some(in_memory) => Ok(&in_memory.index(&self.preparer, self.fids[number])?.shape),
            None => self.stored.shapes.shape(number, buffer),
        }
    }
}
