//! The layer that is held in memory: an overlay or a blade.
//!
//! A tree holds the boxes of its parts. A feature is validated, and its edges indexed, only when the input first
//! comes near it.

use std::sync::{Arc, Mutex, OnceLock};

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;

use super::clean::{Cleaner, Found};
use super::reproject::Import;
use super::{Backdrop, Run, ordered};
use crate::error::{Context, Error, Result};
use crate::geom::overlay::dissolve_where_touching;
use crate::geom::{BoxTree, Form, Indexed, Kind, Rect, Shape, valid};
use crate::io::crs::Crs;
use crate::io::input::{Batch, Input};
use crate::issues::{Issue, IssueKind};
use crate::summary::locked;

/// What a resident layer is used for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Only polygons count.
    Overlay,
    Blade,
}

/// Features are known by their number, which counts from 0 in the order read.
pub struct Resident {
    pub attributes: RecordBatch,
    /// The extent and CRS of the layer as it was read.
    own: (Rect, Option<Crs>),
    features: Vec<Feature>,
    tree: BoxTree,
    checker: Arc<Checker>,
}

struct Feature {
    fid: i64,
    unchecked: Mutex<Shape>,
    checked: OnceLock<Result<Checked>>,
}

struct Checked {
    index: Box<Indexed<'static>>,
    issue: Option<Box<Issue>>,
}

struct Checker {
    cleaner: Cleaner,
    role: Role,
}

/// Features, the box of each part with its feature's place among them, and their extent as read.
type Loaded = (Vec<Feature>, Vec<(Rect, usize)>, Rect);

impl Checker {
    fn issue(&self, fid: i64, reason: &str, shape: Option<&Shape>) -> Issue {
        let issue = Issue::new(IssueKind::InvalidOverlay, &self.cleaner.source_file, fid, reason, shape);
        Issue { unit_a: None, overlay_fid: Some(fid), ..issue }
    }

    fn unusable(&self, fid: i64, reason: &str) -> Checked {
        Checked {
            index: Box::new(Indexed::owning(Shape::default())),
            issue: Some(Box::new(self.issue(fid, reason, None))),
        }
    }

    fn check(&self, fid: i64, shape: Shape) -> Result<Checked> {
        let label = &self.cleaner.label;
        let mut index = Box::new(Indexed::owning(shape));
        let shape = &*index.shape;
        let is_one_area = shape.form != Form::Collection && shape.parts().all(|part| shape.kind(part) == Kind::Polygon);
        let problem = if is_one_area && valid::malformation(shape).is_none() {
            valid::polygon_problem(&index)
        } else {
            valid::problem(shape)
        };
        let mut issue = None;
        if let Some(problem) = problem.at_feature(label, fid)? {
            let (repaired, reason) = self.cleaner.mend(fid, &problem, Some(shape))?;
            let place = Shape::point(valid::place_of(&problem).unwrap_or(shape.xy[0]));
            issue = Some(Box::new(Issue { fixed: repaired.is_some(), ..self.issue(fid, &reason, Some(&place)) }));
            *index = Indexed::owning(repaired.unwrap_or_default());
        }
        if self.role == Role::Overlay && index.shape.form == Form::Collection {
            *index = Indexed::owning(dissolve_where_touching(&index.shape).at_feature(label, fid)?);
        }
        Ok(Checked { index, issue })
    }

    fn import(&self, fid: i64, shape: Shape, import: &Import) -> Result<Checked> {
        let Checked { index, mut issue } = self.check(fid, shape)?;
        if let Some(issue) = &mut issue {
            issue.shape.take_if(|place| !import.reprojection.points(&mut place.xy));
        }
        match import.shape(&index.shape).at_feature(&self.cleaner.label, fid)? {
            Some(placed) => Ok(Checked { index: Box::new(Indexed::owning(placed)), issue }),
            None => {
                let cause = format!(
                    "it cannot be reprojected to {}; check both layers' CRS, or leave the feature out with a filter",
                    import.reprojection.to
                );
                Err(Error::feature(&self.cleaner.label, fid, cause))
            }
        }
    }

    fn load(&self, batch: &Batch, import: Option<&Import>) -> Result<Loaded> {
        let (mut features, mut boxes, mut extent) = Loaded::default();
        for row in batch.rows() {
            let (fid, mut shape) = (batch.fids.value(row), Shape::default());
            let found = self.cleaner.parse(batch, row, &mut shape);
            shape.flatten();
            if self.role == Role::Overlay && shape.parts().any(|part| shape.kind(part) != Kind::Polygon) {
                shape = shape.polygons();
            }
            let checked = match found {
                Found::Elsewhere => Some(self.check(fid, Shape::default())?),
                Found::Nothing(reason) => Some(self.unusable(fid, reason)),
                Found::Unusable(cause) => Some(self.unusable(fid, &self.cleaner.mend(fid, &cause, None)?.1)),
                Found::Shape(_) if shape.is_empty() => Some(self.unusable(fid, "not used: it is not a polygon")),
                Found::Shape(bounds) => {
                    extent = extent.union(&bounds);
                    match import {
                        Some(import) if import.wants(&bounds) => {
                            Some(self.import(fid, std::mem::take(&mut shape), import)?)
                        }
                        Some(_) => Some(self.check(fid, Shape::default())?),
                        None => None,
                    }
                }
            };
            let placed = checked.as_ref().map_or(&shape, |checked| &checked.index.shape);
            // A stray hole becomes land when repaired, so boxes cover every ring.
            let part_box =
                |part| placed.paths_of(part).fold(Rect::EMPTY, |all, path| all.union(&Rect::around(placed.path(path))));
            boxes.extend(placed.parts().map(|part| (part_box(part), row)));
            features.push(match checked {
                Some(checked) => Feature { fid, unchecked: Mutex::default(), checked: Ok(checked).into() },
                None => Feature { fid, unchecked: shape.into(), checked: OnceLock::new() },
            });
        }
        Ok((features, boxes, extent))
    }
}

impl Resident {
    pub fn load(input: &Input, role: Role, import: Option<Import>, run: &Run) -> Result<Arc<Self>> {
        let checker = Arc::new(Checker { cleaner: Cleaner::new(input, run), role });
        let ((mut features, mut boxes, mut extent), mut attributes) = (Loaded::default(), Vec::new());
        let shared = checker.clone();
        for loaded in ordered::map(run, run.read(input, None)?, move |batch| {
            Ok((shared.load(&batch, import.as_ref())?, batch.attributes))
        }) {
            let ((more, their_boxes, their_extent), their_attributes) = loaded?;
            boxes.extend(their_boxes.into_iter().map(|(rect, row)| (rect, features.len() + row)));
            features.extend(more);
            extent = extent.union(&their_extent);
            attributes.push(their_attributes);
        }
        let attributes = concat_batches(&input.schema, &attributes).or_fail()?;
        Ok(Arc::new(Self {
            attributes,
            own: (extent, input.crs.clone()),
            features,
            tree: BoxTree::new(boxes),
            checker,
        }))
    }

    pub fn label(&self) -> &str {
        &self.checker.cleaner.label
    }

    pub fn len(&self) -> usize {
        self.features.len()
    }

    /// Whether the layer as read has nothing that its role can use.
    pub fn is_useless(&self) -> bool {
        self.own.0.is_empty()
    }

    pub fn fid(&self, number: usize) -> i64 {
        self.features[number].fid
    }

    /// Whether the box of any part meets `near`.
    pub fn meets(&self, near: &Rect) -> bool {
        self.tree.any(near, |_| true)
    }

    /// Puts into `numbers` the features with a part whose box meets `near`, by ascending FID.
    #[inline]
    pub fn near(&self, near: &Rect, numbers: &mut Vec<usize>) {
        numbers.clear();
        self.tree.any(near, |number| {
            if numbers.last() != Some(&number) {
                numbers.push(number);
            }
            false
        });
        numbers.sort_unstable_by_key(|&number| (self.fid(number), number));
        numbers.dedup();
    }

    /// A feature's valid shape, indexed. It is empty if the feature is not used.
    #[inline]
    pub fn get(&self, number: usize) -> Result<&Indexed<'static>> {
        let feature = &self.features[number];
        let checked = feature
            .checked
            .get_or_init(|| self.checker.check(feature.fid, std::mem::take(&mut locked(&feature.unchecked))));
        checked.as_ref().map(|checked| &*checked.index).map_err(Error::clone)
    }

    /// What was found wrong with the features that the input has come near.
    pub fn issues(&self) -> Vec<Issue> {
        self.features
            .iter()
            .filter_map(|feature| feature.checked.get()?.as_ref().ok()?.issue.as_deref().cloned())
            .collect()
    }

    /// Says where this layer and the input are, for when they do not meet.
    pub fn whereabouts(&self, input: &str, extent: &Rect, crs: Option<&Crs>) -> String {
        let (own_crs, crs) = (Crs::describe(self.own.1.as_ref()), Crs::describe(crs));
        format!("{input} covers {extent} in {crs}, and {} covers {} in {own_crs}", self.label(), self.own.0)
    }

    pub fn backdrop(self: &Arc<Self>) -> Backdrop {
        let this = self.clone();
        let draw = move |near: &Rect, draw: &mut dyn FnMut(&Shape)| {
            for feature in this.tree.near(near).into_iter().map(|number| &this.features[number]) {
                match feature.checked.get() {
                    Some(checked) => checked.iter().for_each(|checked| draw(&checked.index.shape)),
                    None => draw(&locked(&feature.unchecked)),
                }
            }
        };
        Backdrop { name: if self.checker.role == Role::Blade { "blade" } else { "overlay" }, shapes: Box::new(draw) }
    }
}
