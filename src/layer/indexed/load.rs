//! Making an indexed layer: from a dataset, from a stored layer, or from valid shapes that take the place of another's.

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};

use super::IndexedLayer;
use crate::crs::{Buffering, Crs, Distance};
use crate::error::Result;
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::layer::contents::{Contents, HolderOf};
use crate::layer::in_memory::{Buffer, InMemory, Loader};
use crate::layer::recent::Recent;
use crate::layer::{Attributes, FeatureId, GeometryStore, Import, Layer, Parsed, Preparer, Role};
use crate::options::Part;
use crate::runtime::{Lazy, Run, locked, ordered};
use ogrcut_kernel::buffer::Cap;
use ogrcut_kernel::{BoxTree, LongitudePeriod, Rect, Shape};

impl IndexedLayer {
    /// `crs` is that of the run, which a layer with none of its own is taken to be in.
    pub fn load(input: &Input, role: Role, crs: Option<&Crs>, import: Option<Import>, run: &Run) -> Result<Arc<Self>> {
        Self::load_buffered(input, role, crs, import, None, run)
    }

    /// [`Self::load`] for a blade, or a `part` of its rows, that will be searched by the features of `holders` alone, if those are
    /// given. Its small features that lie plainly within one of them become its `contents`, and those clear of all are left out.
    pub fn load_among(
        holders: Option<Arc<Self>>,
        input: &Input,
        part: Option<Part>,
        crs: Option<&Crs>,
        import: Option<Import>,
        run: &Run,
    ) -> Result<Arc<Self>> {
        if holders.is_none() && part.is_none() {
            return Self::load(input, Role::Blade, crs, import, run);
        }
        let holder_of = holders.map(|layer| -> HolderOf {
            Box::new(move |bounds| Ok(layer.holder_of(bounds)?.or_else(|| (!layer.meets(bounds)).then_some(None))))
        });
        let loader = Loader { holder_of, ..Loader::new(input, Role::Blade, import, run) };
        Self::read(input, part, crs.or(input.crs.as_ref()).and_then(Crs::period), loader, run)
    }

    /// [`Self::load`], with each feature's buffer in its place if there is a `distance`, which has been checked.
    pub fn load_buffered(
        input: &Input,
        role: Role,
        crs: Option<&Crs>,
        import: Option<Import>,
        distance: Option<Distance>,
        run: &Run,
    ) -> Result<Arc<Self>> {
        let buffer = distance.map(|distance| Buffer {
            buffering: Buffering::new(input.crs.as_ref().or(crs), distance, Cap::Round),
            distance: distance.number(),
            preparer: Preparer::new(input, role, run),
        });
        let period = crs.or(input.crs.as_ref()).and_then(Crs::period);
        // What is imported depends on the input's extent, and so serves one run only.
        let indexes = input.indexes().filter(|_| import.is_none());
        let read = || Self::read(input, None, period, Loader { buffer, ..Loader::new(input, role, import, run) }, run);
        let Some(indexes) = indexes else { return read() };
        let (mut indexes, name) = (locked(indexes), format!("{input} {} {period:?} {distance:?}", role as u8));
        if let Some(known) = indexes.get(&name).and_then(|known| known.clone().downcast().ok()) {
            return Ok(known);
        }
        read().inspect(|layer| drop(indexes.insert(name, layer.clone())))
    }

    fn read(
        input: &Input,
        part: Option<Part>,
        period: Option<LongitudePeriod>,
        loader: Loader,
        run: &Run,
    ) -> Result<Arc<Self>> {
        let mut this = Self::empty(loader.preparer.clone(), input.schema.clone());
        this.period = period;
        this.own_crs = input.crs.clone();
        this.stored = GeometryStore::for_rows(input.rows, run);
        let (mut boxes, mut holders) = (Vec::new(), Vec::new());
        let load = move |batch: Batch| {
            let read = |row, shape: &mut Shape| Ok(loader.preparer.parse(&batch, row, shape));
            Ok((loader.load(batch.fids.values().to_vec(), read)?, Attributes::kept(batch.attributes, &loader.run)?))
        };
        for loaded in ordered::map(run, input.batches(part, run)?, load) {
            let (loaded, attributes) = loaded?;
            boxes.extend(loaded.boxes.into_iter().map(|(bounds, place)| (bounds, this.len() + place)));
            this.fids.extend(loaded.fids);
            this.early_issues.extend(loaded.issues);
            this.in_memory.extend(loaded.in_memory);
            this._reservations.extend(loaded.reservation);
            this.stored.add(loaded.stored);
            this.attributes.append(attributes);
            this.own_extent = this.own_extent.union(&loaded.extent);
            this.vertices += loaded.vertices;
            holders.extend(loaded.holders);
        }
        this.contents = Contents::new(&holders);
        this.with_boxes(boxes, run).map(Arc::new)
    }

    fn empty(preparer: Arc<Preparer>, columns: SchemaRef) -> Self {
        Self {
            attributes: Attributes::new(columns),
            contents: Contents::default(),
            own_extent: Rect::EMPTY,
            own_crs: None,
            vertices: 0,
            fids: Vec::new(),
            early_issues: Vec::new(),
            in_memory: Vec::new(),
            tree: BoxTree::new([]),
            _reservations: Vec::new(),
            stored: GeometryStore::default(),
            recent: Recent::new(0, 1),
            preparer,
            extent: Rect::EMPTY,
            period: None,
            grid_locator: Lazy::default(),
            boundary: Lazy::default(),
        }
    }

    /// With the `boxes` of the parts that it has in memory.
    fn with_boxes(mut self, boxes: Vec<(Rect, usize)>, run: &Run) -> Result<Self> {
        self.extent = boxes.iter().fold(self.stored.bounds(), |extent, (bounds, _)| extent.union(bounds));
        let is_quick = boxes.len() <= BoxTree::MANY;
        self.tree = if is_quick { BoxTree::new(boxes) } else { run.in_pool(|| Ok(BoxTree::new(boxes)))? };
        self.stored = self.stored.indexed(run)?;
        self.recent = Recent::new(self.len(), run.threads);
        Ok(self)
    }

    /// An overlay of the polygons of a `layer` that was read from `input`. A feature's number is its row, and it has no columns.
    /// The two share the shapes that need no change.
    pub fn of_layer(
        layer: &Layer,
        input: &Input,
        crs: Option<&Crs>,
        import: Option<Import>,
        run: &Run,
    ) -> Result<Arc<Self>> {
        let loader = Loader { count: layer.len().into(), ..Loader::new(input, Role::Overlay, import, run) };
        let mut this = Self::empty(loader.preparer.clone(), Arc::new(Schema::empty()));
        this.period = crs.or(input.crs.as_ref()).and_then(Crs::period);
        this.own_crs = input.crs.clone();
        this.fids = layer.fids.values().to_vec();
        this.in_memory.resize_with(layer.len(), || None);
        let own = &*layer.geometries;
        this.stored = own.clone();
        let mut changing = Vec::new();
        for (row, size) in own.sizes.iter().enumerate() {
            if loader.stores_as_it_is(size, layer.len()) {
                this.own_extent = this.own_extent.union(&own.boxes[row]);
                this.vertices += size.vertices as usize;
            } else {
                changing.push(row);
            }
        }
        let batches = layer.batches_of(&changing);
        let load = |rows: &&[usize]| {
            let read = |at: usize, shape: &mut Shape| {
                *shape = own.shapes.get(rows[at])?;
                Ok(Parsed::Shape(own.boxes[rows[at]]))
            };
            loader.load(rows.iter().map(|&row| layer.fids.value(row)).collect(), read)
        };
        let mut boxes = Vec::new();
        for (rows, loaded) in batches.iter().zip(run.map_all(&batches, load)?) {
            boxes.extend(loaded.boxes.into_iter().map(|(bounds, at)| (bounds, rows[at])));
            rows.iter().zip(loaded.in_memory).for_each(|(&row, in_memory)| this.in_memory[row] = in_memory);
            this._reservations.extend(loaded.reservation);
            this.stored.replace(rows, loaded.stored);
            this.own_extent = this.own_extent.union(&loaded.extent);
            this.vertices += loaded.vertices;
        }
        this.with_boxes(boxes, run).map(Arc::new)
    }

    /// A layer in its place, of valid polygons that need no attributes and are on the right longitude period.
    pub fn replaced_by(&self, shapes: &[Shape], ids: &[FeatureId], run: &Run) -> Result<Arc<Self>> {
        let mut this = Self::empty(self.preparer.clone(), Arc::new(Schema::empty()));
        (this.own_crs, this.own_extent) = (self.own_crs.clone(), self.own_extent);
        this.fids = ids.iter().map(|id| id.fid).collect();
        this.vertices = shapes.iter().map(|shape| shape.xy.len()).sum();
        this.in_memory = run.map_all(shapes, |shape| Ok(Some(Box::new(InMemory::of_valid(shape.clone())))))?;
        this.with_boxes(shapes.iter().map(Shape::bounds).zip(0..).collect(), run).map(Arc::new)
    }
}
