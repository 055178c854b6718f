//! The geometry store: the valid shapes of a layer with their boxes and a spatial index. Whole-layer operations work
//! through it in tiles, which are shapes that lie together, with their neighbours. Tiles depend on neither memory nor
//! threads, so no result does.

use ogrcut_kernel::Kind;
use std::sync::Arc;

use super::store::{Block, Packer, ShapeStore};
use crate::error::Result;
use crate::runtime::{Run, checkpoint, parallel};
use ogrcut_kernel::clip::small_rings::is_short_ring;
use ogrcut_kernel::{Boundary, Form, Indexed, Location, PackedIndex, Rect, Shape};

/// The least vertices of a tile. Its tables then fit the processor's cache.
const TILE_VERTICES: usize = 1 << 15;

/// The shapes of one branch of the index, which lie in a compact box. Tiles of small shapes end where a branch does.
const BRANCH: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub vertices: u32,
    pub parts: u32,
    pub has_one_path: bool,
    pub is_short_ring: bool,
    pub is_flat: bool,
    pub is_collection: bool,
    pub has_lines: bool,
    pub has_points: bool,
}

impl Size {
    fn of(shape: &Shape) -> Self {
        let is_collection = shape.form == Form::Collection;
        Self {
            vertices: shape.xy.len() as u32,
            parts: shape.parts().len() as u32,
            has_one_path: shape.paths().len() == 1,
            is_short_ring: is_short_ring(shape),
            is_flat: shape.dims.is_flat(),
            is_collection,
            has_lines: shape.has(Kind::Line),
            has_points: shape.has(Kind::Point),
        }
    }
}

/// Consecutive shapes on their way into a [`GeometryStore`].
#[derive(Default)]
pub struct Packing {
    packer: Packer,
    facts: Vec<(Rect, Size)>,
}

/// A [`Packing`] that is packed.
pub struct Packed(Block, Vec<(Rect, Size)>);

impl Packing {
    #[inline]
    pub fn push(&mut self, shape: &Shape, bounds: Rect) {
        self.packer.push(shape);
        self.facts.push((bounds, Size::of(shape)));
    }

    pub fn finish(self, run: &Run) -> Result<Packed> {
        Ok(Packed(self.packer.finish(run)?, self.facts))
    }
}

impl Packed {
    /// Of shapes that stay in memory.
    pub fn of(shapes: Vec<Shape>) -> Self {
        let facts = shapes.iter().map(|shape| (shape.bounds(), Size::of(shape))).collect();
        Self(Block::Shapes(shapes), facts)
    }
}

/// Valid shapes, by their number. Some may be empty.
#[derive(Clone, Default)]
pub struct GeometryStore {
    pub shapes: Arc<ShapeStore>,
    pub boxes: Vec<Rect>,
    pub sizes: Vec<Size>,
    index: Option<Arc<PackedIndex>>,
}

/// Some shapes that lie together, and after them any neighbours.
pub struct Tile<'a> {
    pub numbers: &'a [usize],
    pub shapes: &'a [&'a Shape],
    pub own: usize,
}

impl GeometryStore {
    /// For a layer of that many `rows`. Where what is held for each is a large share of memory, the spill store makes way.
    pub fn for_rows(rows: Option<u64>, run: &Run) -> Self {
        const ROW_BYTES: usize = 100;
        run.spill_store.forfeit((rows.unwrap_or(0) as usize).saturating_mul(ROW_BYTES).saturating_sub(run.memory / 6));
        // A file may claim any number of rows.
        let room = (rows.unwrap_or(0) as usize).min(run.memory / ROW_BYTES);
        let shapes = Arc::new(ShapeStore::with_capacity(room));
        Self { shapes, boxes: Vec::with_capacity(room), sizes: Vec::with_capacity(room), index: None }
    }

    pub fn add(&mut self, Packed(block, facts): Packed) {
        Arc::make_mut(&mut self.shapes).put(self.boxes.len()..self.boxes.len() + facts.len(), block);
        self.boxes.extend(facts.iter().map(|facts| facts.0));
        self.sizes.extend(facts.iter().map(|facts| facts.1));
    }

    /// Gives the shapes that are packed those `numbers`, in place of those that they had. Call it before [`Self::indexed`].
    pub fn replace(&mut self, numbers: &[usize], Packed(block, facts): Packed) {
        Arc::make_mut(&mut self.shapes).put(numbers.iter().copied(), block);
        numbers.iter().zip(facts).for_each(|(&number, facts)| (self.boxes[number], self.sizes[number]) = facts);
    }

    /// Ready to be searched, and to be worked on in tiles.
    pub fn indexed(mut self, run: &Run) -> Result<Self> {
        self.boxes.shrink_to_fit();
        let build = || Ok(Arc::new(PackedIndex::new(&self.boxes)));
        self.index = Some(if self.vertices() > TILE_VERTICES { run.in_pool(build) } else { build() }?);
        Ok(self)
    }

    /// The same, with other shapes for some numbers.
    pub fn updated(&self, newer: &ShapeStore, run: &Run) -> Result<Self> {
        let mut this = self.clone();
        Arc::make_mut(&mut this.shapes).update(newer);
        for number in newer.numbers() {
            let shape = newer.get(number)?;
            (this.boxes[number], this.sizes[number]) = (shape.bounds(), Size::of(&shape));
        }
        this.indexed(run)
    }

    pub fn len(&self) -> usize {
        self.boxes.len()
    }

    pub fn bounds(&self) -> Rect {
        self.boxes.iter().fold(Rect::EMPTY, |all, bounds| all.union(bounds))
    }

    pub fn vertices(&self) -> usize {
        self.sizes.iter().map(|size| size.vertices as usize).sum()
    }

    pub fn vertices_of(&self, numbers: &[usize]) -> usize {
        numbers.iter().map(|&number| self.sizes[number].vertices as usize).sum()
    }

    /// Visits the number of each shape whose box meets `near`.
    #[inline]
    pub fn each_near(&self, near: &Rect, visit: impl FnMut(usize)) {
        if let Some(index) = &self.index {
            index.each(near, visit);
        }
    }

    /// Visits the number of each shape whose box is not outside some `polygons`, with where it is.
    pub fn each_located(&self, polygons: &Indexed, visit: impl FnMut(usize, Location)) {
        if let Some(index) = &self.index {
            index.each_located(polygons.bounds(), |bounds| polygons.locate_box(bounds), visit);
        }
    }

    /// The numbers of the shapes that are not empty, so that those near each other in the plane are so here.
    pub fn in_spatial_order(&self) -> impl Iterator<Item = usize> {
        self.index.iter().flat_map(|index| &index.order).map(|&number| number as usize)
    }

    pub fn fetch(&self, numbers: &[usize]) -> Result<Vec<Shape>> {
        const AT_ONCE: usize = 4096;
        // They are read in the order in which they were stored.
        let some = |numbers: &[usize]| -> Result<Vec<Shape>> {
            let mut order: Vec<(u32, u32)> = numbers.iter().map(|&number| number as u32).zip(0..).collect();
            order.sort_unstable_by_key(|&(number, _)| number);
            let mut shapes: Vec<Shape> = std::iter::repeat_with(Shape::default).take(numbers.len()).collect();
            self.shapes.read_all(&order, &mut shapes).map(|()| shapes)
        };
        if numbers.len() <= AT_ONCE {
            return some(numbers);
        }
        let mut shapes = Vec::with_capacity(numbers.len());
        for more in parallel::map_chunks(numbers, AT_ONCE, some) {
            shapes.append(&mut more?);
        }
        Ok(shapes)
    }

    /// `work` on each tile of the shapes of those `numbers`, which are in spatial order. With a `margin`, a tile has as
    /// neighbours all whose boxes are that near its own shapes'. Call it within the pool.
    pub fn tiles<U: Send>(
        &self,
        numbers: &[usize],
        margin: Option<f64>,
        work: &(dyn Fn(Tile) -> Result<U> + Sync),
    ) -> Result<Vec<U>> {
        // No neighbour may be much larger than a tile, as it is read again for each.
        let largest = margin.and_then(|_| self.sizes.iter().map(|size| size.vertices as usize).max());
        let (least, mut vertices, mut count) = (largest.unwrap_or(0).max(TILE_VERTICES), 0, 0);
        let is_full = |&number: &usize| {
            (vertices, count) = (vertices + self.sizes[number].vertices as usize, count + 1);
            let is_full = vertices >= least && (count % BRANCH == 0 || vertices >= least + least / 4);
            vertices = if is_full { 0 } else { vertices };
            is_full
        };
        let tiles: Vec<&[usize]> = numbers.split_inclusive(is_full).collect();
        let of_tile = |&own: &&[usize]| {
            checkpoint();
            let numbers = [own, &margin.map(|margin| self.neighbours(own, margin)).unwrap_or_default()].concat();
            let shapes = self.fetch(&numbers)?;
            work(Tile { numbers: &numbers, shapes: &shapes.iter().collect::<Vec<_>>(), own: own.len() })
        };
        parallel::map_each(&tiles, 1, of_tile).into_iter().collect()
    }

    /// The other shapes, ascending, whose boxes are within `margin` of those of some that are in spatial order; and a few more.
    pub fn neighbours(&self, own: &[usize], margin: f64) -> Vec<usize> {
        let mut found = foldhash::HashSet::with_capacity_and_hasher(2 * own.len(), Default::default());
        for branch in own.chunks(BRANCH) {
            self.each_near_any(branch, margin, &mut |number| _ = found.insert(number));
            // Where many shapes meet at a point, all are soon found.
            if found.len() == self.len() {
                break;
            }
        }
        own.iter().for_each(|number| _ = found.remove(number));
        let mut found = Vec::from_iter(found);
        found.sort_unstable();
        found
    }

    /// Visits the shapes within `margin` of `some`, and a few more, perhaps twice. One search does for those that fill their box.
    fn each_near_any(&self, some: &[usize], margin: f64, visit: &mut impl FnMut(usize)) {
        let area = |bounds: &Rect| bounds.width() * bounds.height();
        let boxes = some.iter().map(|&number| self.boxes[number].grown(margin));
        let around = boxes.clone().fold(Rect::EMPTY, |all, bounds| all.union(&bounds));
        let slack = if some.len() > 8 { 1.25 } else { 4.0 };
        if some.len() == 1 || area(&around) <= slack * boxes.map(|bounds| area(&bounds)).sum::<f64>() {
            return self.each_near(&around, visit);
        }
        some.chunks(some.len().div_ceil(8)).for_each(|few| self.each_near_any(few, margin, visit));
    }

    /// The boundary of the polygons of those `numbers`, which are in spatial order. Call it within the pool.
    pub fn boundary_of(&self, numbers: &[usize]) -> Result<Boundary> {
        self.tiles(numbers, None, &|tile| Ok(Boundary::of(tile.shapes, |at| tile.numbers[at]))).map(Boundary::joined)
    }

    /// Whether a sample shows that most edges are matched.
    pub fn has_short_boundary(&self, run: &Run) -> Result<bool> {
        const STRIDE: usize = 1024;
        let (mut sample, mut vertices) = (Vec::new(), 0);
        for number in self.in_spatial_order().skip(self.in_spatial_order().count() / 2 / STRIDE * STRIDE) {
            sample.push(number);
            vertices += self.sizes[number].vertices as usize;
            if vertices >= TILE_VERTICES {
                break;
            }
        }
        run.in_pool(|| Ok(sample.len() > 16 && 2 * self.boundary_of(&sample)?.lines.xy.len() < vertices))
    }

    /// The boundary of all, if it is short.
    pub fn short_boundary(&self, run: &Run) -> Result<Option<Boundary>> {
        let of_all = || run.in_pool(|| self.boundary_of(&self.in_spatial_order().collect::<Vec<_>>()));
        self.has_short_boundary(run)?.then(of_all).transpose()
    }
}
