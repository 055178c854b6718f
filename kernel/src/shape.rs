//! One geometry of any OGC type, in flat buffers that can be reused: parts, which are lists of paths, which are lists
//! of vertices. Nothing here checks that it is valid.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Rect, Xy, segment, winding};

/// The dimension of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    Point,
    Line,
    Polygon,
}

/// How the parts are wrapped when written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    Single,
    #[default]
    Multi,
    /// The members are independent: they may differ in kind, and overlap.
    Collection,
}

/// Which ordinates follow x and y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dims {
    pub z: bool,
    pub m: bool,
}

impl Dims {
    pub fn is_flat(self) -> bool {
        !self.z && !self.m
    }

    pub fn count(self) -> usize {
        2 + usize::from(self.z) + usize::from(self.m)
    }
}

/// A list of parts, each a list of paths: a point, a line, or a shell and its holes.
/// Empty paths and parts are never stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    pub form: Form,
    pub dims: Dims,
    pub xy: Vec<Xy>,
    /// Z and M beside each of `xy`; empty when `dims` is flat.
    pub zm: Vec<[f64; 2]>,
    path_ends: SmallVec<[u32; 4]>,
    part_ends: SmallVec<[(Kind, u32); 2]>,
}

impl Shape {
    pub fn with_dims(dims: Dims) -> Self {
        Self { dims, ..Self::default() }
    }

    pub fn point(at: Xy) -> Self {
        let mut shape = Self { form: Form::Single, ..Self::default() };
        shape.push_path(&[at]);
        shape.end_part(Kind::Point);
        shape
    }

    /// A flat shape of one line, or of one polygon with no hole.
    pub fn of_path(kind: Kind, path: &[Xy]) -> Self {
        let mut shape = Self::default();
        shape.push_path(path);
        shape.end_part(kind);
        shape
    }

    pub fn quadrilateral([a, b, c, d]: [Xy; 4]) -> Self {
        Self::of_path(Kind::Polygon, &[a, b, c, d, a])
    }

    /// Empties the shape and keeps its buffers.
    pub fn reset(&mut self, dims: Dims) {
        self.form = Form::Multi;
        self.dims = dims;
        self.xy.clear();
        self.zm.clear();
        self.path_ends.clear();
        self.part_ends.clear();
    }

    /// A copy without Z and M.
    pub fn flat(&self) -> Self {
        let mut flat = self.clone();
        flat.flatten();
        flat
    }

    pub fn flatten(&mut self) {
        self.dims = Dims::default();
        self.zm = Vec::new();
    }

    #[inline]
    pub fn push(&mut self, xy: Xy, zm: [f64; 2]) {
        self.xy.push(xy);
        if !self.dims.is_flat() {
            self.zm.push(zm);
        }
    }

    /// Adds a whole path to a flat shape.
    pub fn push_path(&mut self, path: &[Xy]) {
        self.xy.extend_from_slice(path);
        self.end_path();
    }

    /// Adds vertices of `from` to the open path.
    pub fn extend_from(&mut self, from: &Self, vertices: Range<usize>) {
        self.xy.extend_from_slice(&from.xy[vertices.clone()]);
        if !self.dims.is_flat() {
            self.zm.extend(vertices.map(|vertex| from.zm_at(vertex)));
        }
    }

    /// The vertices pushed since the last path ended.
    pub fn open_path(&self) -> &[Xy] {
        &self.xy[self.path_ends.last().map_or(0, |&end| end as usize)..]
    }

    #[inline]
    pub fn end_path(&mut self) {
        if !self.open_path().is_empty() {
            self.path_ends.push(self.xy.len() as u32);
        }
    }

    #[inline]
    pub fn end_part(&mut self, kind: Kind) {
        let paths = self.path_ends.len() as u32;
        if self.part_ends.last().map_or(0, |part| part.1) < paths {
            self.part_ends.push((kind, paths));
        }
    }

    pub fn append_part(&mut self, from: &Self, part: usize) {
        for path in from.paths_of(part) {
            self.extend_from(from, from.vertices_of(path));
            self.end_path();
        }
        self.end_part(from.kind(part));
    }

    pub fn append(&mut self, from: &Self) {
        for part in from.parts() {
            self.append_part(from, part);
        }
    }

    /// A new shape of the given parts.
    pub fn select(&self, parts: impl IntoIterator<Item = usize>) -> Self {
        let mut shape = Self::with_dims(self.dims);
        if self.form == Form::Collection {
            shape.form = Form::Collection;
        }
        for part in parts.into_iter() {
            shape.append_part(self, part);
        }
        shape
    }

    pub fn part(&self, part: usize) -> Self {
        Self { form: Form::Single, ..self.select([part]) }
    }

    /// A shape with the same parts, whose paths are what `rebuild` pushes for each path and its kind. One that gets nothing is left out.
    pub fn rebuilt(&self, mut rebuild: impl FnMut(usize, Kind, &mut Self)) -> Self {
        let mut out = Self { form: self.form, ..Self::with_dims(self.dims) };
        for part in self.parts() {
            for path in self.paths_of(part) {
                rebuild(path, self.kind(part), &mut out);
                out.end_path();
            }
            out.end_part(self.kind(part));
        }
        out
    }

    pub fn polygons(&self) -> Self {
        self.select(self.parts_of(Kind::Polygon))
    }

    pub fn is_empty(&self) -> bool {
        self.part_ends.is_empty()
    }

    #[inline]
    pub fn parts(&self) -> Range<usize> {
        0..self.part_ends.len()
    }

    pub fn parts_of(&self, kind: Kind) -> impl Iterator<Item = usize> + '_ {
        self.parts().filter(move |&part| self.kind(part) == kind)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.parts_of(kind).next().is_some()
    }

    /// The kind of the highest dimension.
    pub fn top_kind(&self) -> Option<Kind> {
        self.part_ends.iter().map(|part| part.0).max()
    }

    #[inline]
    pub fn kind(&self, part: usize) -> Kind {
        self.part_ends[part].0
    }

    #[inline]
    pub fn paths(&self) -> Range<usize> {
        0..self.path_ends.len()
    }

    #[inline]
    pub fn paths_of(&self, part: usize) -> Range<usize> {
        let start = if part == 0 { 0 } else { self.part_ends[part - 1].1 };
        start as usize..self.part_ends[part].1 as usize
    }

    #[inline]
    pub fn vertices_of(&self, path: usize) -> Range<usize> {
        let start = if path == 0 { 0 } else { self.path_ends[path - 1] };
        start as usize..self.path_ends[path] as usize
    }

    #[inline]
    pub fn path(&self, path: usize) -> &[Xy] {
        &self.xy[self.vertices_of(path)]
    }

    /// The path that has a vertex.
    pub fn path_of(&self, vertex: usize) -> usize {
        self.path_ends.partition_point(|&end| end as usize <= vertex)
    }

    /// A polygon's shell, or the only path of a line or point.
    #[inline]
    pub fn outline(&self, part: usize) -> &[Xy] {
        self.path(self.paths_of(part).start)
    }

    #[inline]
    pub fn zm_at(&self, vertex: usize) -> [f64; 2] {
        self.zm.get(vertex).copied().unwrap_or_default()
    }

    /// Z and M at fraction `t` of the edge that starts at `vertex`.
    #[inline]
    pub fn zm_along(&self, vertex: usize, t: f64) -> [f64; 2] {
        if t == 0.0 || self.zm.is_empty() {
            return self.zm_at(vertex);
        }
        segment::along(self.zm[vertex], self.zm[vertex + 1], t)
    }

    pub fn bounds(&self) -> Rect {
        Rect::around(&self.xy)
    }

    pub fn part_bounds(&self, part: usize) -> Rect {
        Rect::around(self.outline(part))
    }

    /// Where a part is, if it is one place in the plane: a point, or a vertical line.
    #[inline]
    pub fn only_place(&self, part: usize) -> Option<Xy> {
        let (first, rest) = self.outline(part).split_first()?;
        rest.iter().all(|vertex| vertex == first).then_some(*first)
    }

    /// Moved along x.
    pub fn shifted(&self, by: f64) -> Self {
        let mut copy = self.clone();
        copy.xy.iter_mut().for_each(|[x, _]| *x += by);
        copy
    }

    pub fn reverse_path(&mut self, path: usize) {
        let vertices = self.vertices_of(path);
        self.xy[vertices.clone()].reverse();
        self.zm.get_mut(vertices).unwrap_or_default().reverse();
    }

    /// Reverses each path.
    pub fn reverse(&mut self) {
        self.paths().for_each(|path| self.reverse_path(path));
    }

    /// Turns shells counter-clockwise (or clockwise) and holes the other way.
    pub fn orient(&mut self, counter_clockwise: bool) {
        for part in self.parts() {
            let paths = self.paths_of(part);
            for path in paths.clone() {
                let wanted = counter_clockwise == (path == paths.start);
                if self.kind(part) == Kind::Polygon && winding::is_counter_clockwise(self.path(path)) != wanted {
                    self.reverse_path(path);
                }
            }
        }
    }

    /// Winds the rings as the first polygon of `model` is wound.
    pub fn orient_like(&mut self, model: &Self) {
        if let Some(part) = model.parts_of(Kind::Polygon).next() {
            self.orient(winding::is_counter_clockwise(model.outline(part)));
        }
    }
}
