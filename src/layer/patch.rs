//! Limiting coverage cleaning to the features that need it. A patch is some features of a layer among which all its
//! defects lie, so only those are held in memory.
//!
//! Where two features have the same edge, the layer is a coverage. So only those near an unmatched edge need go to the
//! kernel. All the rest stand in as one shape, which the kernel must leave alone; if it does not, the patch grows.
//! A layer with few such edges, as of buildings, falls into patches that lie apart.

use std::borrow::Cow;

use super::{FeatureId, Layer};
use crate::error::Result;
use crate::runtime::Run;
use ogrcut_kernel::topology::{self, Defect, Tier};
use ogrcut_kernel::{Boundary, Rect, Shape, Tolerance, clusters, segment};

/// How often a patch takes in its neighbours before it takes in the whole layer.
const MAX_GROWTH: usize = 2;

/// Among a few thousand features of this many vertices, most lie along a defect or the coast.
const LARGE_FEATURE: usize = 128;
/// Groups that lie apart are gathered into patches of this many vertices.
const PATCH_VERTICES: usize = 1 << 18;

type Work<'a, T> = &'a mut dyn FnMut(&Patch) -> Result<Option<T>>;

pub struct Patch {
    /// Ascending.
    pub rows: Vec<usize>,
    /// One for each row, and then any that stand in for the rest of the layer.
    pub shapes: Vec<Shape>,
    pub ids: Vec<FeatureId>,
    pub tiers: Vec<Tier>,
    /// Of all its shapes.
    pub bounds: Rect,
}

impl Patch {
    /// Whether the kernel has left the rest of the layer out of its `defects`, and as it was in its `draft`.
    pub fn is_rest_spared(&self, defects: &[Defect], draft: &[Cow<Shape>]) -> bool {
        let rest = self.rows.len();
        !defects.iter().any(|defect| defect.features.contains(&rest)) && !matches!(draft.get(rest), Some(Cow::Owned(_)))
    }

    pub fn new(layer: &Layer, rows: Vec<usize>, run: &Run) -> Result<Self> {
        Ok(Self {
            shapes: layer.fetch(&rows, run)?,
            ids: rows.iter().map(|&row| layer.id(row)).collect(),
            tiers: rows.iter().map(|&row| Tier::of(row >= layer.first_fixed)).collect(),
            bounds: rows.iter().fold(Rect::EMPTY, |bounds, &row| bounds.union(&layer.geometries.boxes[row])),
            rows,
        })
    }

    /// Adds a shape that stands in for the rest.
    pub(super) fn add_rest(&mut self, rest: Shape) {
        self.bounds = self.bounds.union(&rest.bounds());
        self.shapes.push(rest);
        self.ids.extend(self.ids.last().cloned());
        self.tiers.push(Tier::Main);
    }
}

/// What is within the `boundary` of some features, without those `taken` from them. `None` if it overlaps itself.
pub(super) fn rest_within(boundary: &Boundary, taken: &[&Shape]) -> Result<Option<Shape>> {
    let seam = Boundary::joined(vec![boundary.clone(), Boundary::of(taken, |at| at).reversed()]).lines;
    let rest = topology::enclosed(&seam)?;
    let edge_count = |shape: &Shape| shape.xy.len() - shape.paths().len();
    Ok((edge_count(&rest) == edge_count(&seam)).then_some(rest))
}

pub(super) fn widened(bounds: &Rect, reach: &[Tolerance]) -> Rect {
    bounds.grown(3.0 * reach.iter().map(|reach| reach.margin(bounds)).fold(0.0, f64::max))
}

impl Layer {
    /// What `work` makes of each of the smallest patches that will do. It gives `None` if it had to do with the rest.
    /// Features within the `reach` of each other may make a defect together.
    pub fn on_its_defects<T>(
        &self,
        reach: &[Tolerance],
        run: &Run,
        mut work: impl FnMut(&Patch) -> Result<Option<T>>,
    ) -> Result<Vec<T>> {
        if self.geometries.vertices() <= PATCH_VERTICES {
            return Ok(vec![self.on_one_patch(reach, run, work)?]);
        }
        if let Some(result) = self.along_its_boundary(reach, run, &mut work)? {
            return Ok(vec![result]);
        }
        let groups = groups_apart(self.geometries.boxes.iter().map(|bounds| widened(bounds, reach)).collect());
        self.gathered(groups).into_iter().map(|rows| self.with_no_rest(rows, run, &mut work)).collect()
    }

    /// [`Self::on_its_defects`], for `work` that needs all unmatched edges at once.
    pub fn on_one_patch<T>(
        &self,
        reach: &[Tolerance],
        run: &Run,
        mut work: impl FnMut(&Patch) -> Result<Option<T>>,
    ) -> Result<T> {
        let result = self.along_its_boundary(reach, run, &mut work)?;
        result.map_or_else(|| self.with_no_rest((0..self.len()).collect(), run, &mut work), Ok)
    }

    fn with_no_rest<T>(&self, rows: Vec<usize>, run: &Run, work: Work<T>) -> Result<T> {
        Ok(work(&Patch::new(self, rows, run)?)?.expect("a patch that lies apart has no rest"))
    }

    pub(super) fn has_few_large_features(&self) -> bool {
        (LARGE_FEATURE * self.len()..=8 * PATCH_VERTICES).contains(&self.geometries.vertices())
    }

    /// `None` if most of the layer lies there.
    fn along_its_boundary<T>(&self, reach: &[Tolerance], run: &Run, work: Work<T>) -> Result<Option<T>> {
        let geometries = &self.geometries;
        if self.has_few_large_features() {
            return Ok(None);
        }
        let Some(boundary) = geometries.short_boundary(run)? else { return Ok(None) };
        let mut is_in: Vec<bool> = geometries.sizes.iter().map(|size| size.is_collection).collect();
        let mut boxes = boxes_along(&boundary.lines);
        for _ in 0..=MAX_GROWTH {
            for bounds in boxes {
                geometries.each_near(&widened(&bounds, reach), |row| is_in[row] = true);
            }
            let rows: Vec<usize> = (0..self.len()).filter(|&row| is_in[row]).collect();
            if 2 * geometries.vertices_of(&rows) > geometries.vertices() {
                break;
            }
            boxes = rows.iter().map(|&row| geometries.boxes[row]).collect();
            let mut patch = Patch::new(self, rows, run)?;
            let Some(rest) = run.in_pool(|| rest_within(&boundary, &patch.shapes.iter().collect::<Vec<_>>()))? else {
                break;
            };
            patch.add_rest(rest);
            if let Some(result) = work(&patch)? {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    /// The rows of each patch. A ring that is alone is in none.
    fn gathered(&self, groups: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
        let is_plain =
            |row: usize| self.geometries.sizes[row].has_one_path && !self.geometries.sizes[row].is_collection;
        let (mut patches, mut vertices) = (Vec::<Vec<usize>>::new(), PATCH_VERTICES);
        for group in groups.into_iter().filter(|group| !matches!(group[..], [alone] if is_plain(alone))) {
            if vertices >= PATCH_VERTICES {
                patches.push(Vec::new());
                vertices = 0;
            }
            vertices += self.geometries.vertices_of(&group);
            patches.last_mut().into_iter().for_each(|patch| patch.extend(&group));
        }
        patches.iter_mut().for_each(|patch| patch.sort_unstable());
        patches
    }
}

/// The places of `boxes`, in groups of which none meets the box around another. So none can enclose another either.
fn groups_apart(mut boxes: Vec<Rect>) -> Vec<Vec<usize>> {
    let mut groups = clusters(&boxes);
    let mut members = groups.clone();
    while members.len() < boxes.len() {
        boxes = members.iter().map(|some| some.iter().fold(Rect::EMPTY, |all, &at| all.union(&boxes[at]))).collect();
        members = clusters(&boxes);
        groups =
            members.iter().map(|some| some.iter().flat_map(|&at| std::mem::take(&mut groups[at])).collect()).collect();
    }
    groups
}

/// A box for each few edges.
pub(super) fn boxes_along(lines: &Shape) -> Vec<Rect> {
    const FEW: usize = 4;
    lines.paths().flat_map(|path| segment::runs(lines.path(path), FEW)).map(Rect::around).collect()
}
