//! The overlay features that got features, cut down to what those are to fill.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Assignments;
use crate::crs::{Crs, Distance, Geodesy, Vicinity};
use crate::error::{Error, Result};
use crate::flag::MAX_DISTANCE;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::layer::{CheckedRules, FeatureId, Handling, IndexedLayer, Layer, OuterFeatures, Patch, cannot_stitch};
use crate::runtime::{Lazy, Run, parallel};
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::clip::{Keep, overlay};
use ogrcut_kernel::topology::{self, DefectKind, StitchRules};
use ogrcut_kernel::{BoxTree, Indexed, Location, Metric, Rect, Shape, Tolerance, inscribed, measure, segment};

/// By default a group reaches this share of the longer side of its box.
const AUTO_REACH: f64 = 0.1;
/// A group that would grow to over this many times its area is only a part of its overlay feature.
const MAX_GROWTH: f64 = 3.0;

pub struct Frames {
    /// Flat. One that stitching has absorbed is empty.
    pub shapes: Vec<Shape>,
    pub ids: Vec<FeatureId>,
    /// The rows of the layer that are to fill each; once there is a patch, their places in that.
    pub groups: Vec<Vec<usize>>,
}

impl Frames {
    /// Each comes to the longitude period that the `layer` is on.
    pub fn take(overlay: &IndexedLayer, assignments: &Assignments, layer: &Layer, run: &Run) -> Result<Self> {
        let mut groups = BTreeMap::<usize, Vec<usize>>::new();
        for (row, number) in assignments.of_row.iter().enumerate() {
            number.iter().for_each(|&number| groups.entry(number).or_default().push(row));
        }
        let (numbers, groups): (Vec<usize>, _) = groups.into_iter().unzip();
        let bounds = layer.geometries.bounds();
        let shapes = run.map_all(&numbers, |&number| overlay.wrapped_like(&bounds, number))?;
        Ok(Self { shapes, ids: numbers.into_iter().map(|number| overlay.id(number)).collect(), groups })
    }

    /// The features of a `layer` that fitting may change, if they are few.
    pub fn outer_features(&self, layer: &Layer, snap: Tolerance, run: &Run) -> Result<Option<OuterFeatures>> {
        let indexes = self.shapes.iter().map(|_| Lazy::default()).collect::<Vec<_>>();
        let is_within = |frame: usize, bounds: &Rect| {
            let index = indexes[frame].get(|| Indexed::of(&self.shapes[frame]));
            !index.any_edge(bounds, |edge| segment::passes_through(edge.a, edge.b, bounds))
                && index.locate(bounds.min) == Location::Inside
        };
        OuterFeatures::of(layer, &self.groups, &is_within, snap, run)
    }

    /// For each of that many features, the place of its frame.
    pub fn of_rows(&self, rows: usize) -> Vec<Option<usize>> {
        let mut frames = vec![None; rows];
        for (frame, group) in self.groups.iter().enumerate().filter(|&(frame, _)| !self.shapes[frame].is_empty()) {
            group.iter().for_each(|&row| frames[row] = Some(frame));
        }
        frames
    }

    fn gap(&self, frame: usize, reason: &str, shape: &Shape) -> Issue {
        self.ids[frame].issue(IssueKind::Gap, reason, Some(shape)).of_overlay()
    }

    /// Stitches them, so that what fills them cannot overlap. Gaps between them up to `gap_width` are closed, and a lake
    /// within one is no gap. Reports what was mended, and the gaps that the result will keep.
    pub fn stitch(
        &mut self,
        rules: &CheckedRules,
        gap_width: Option<Distance>,
        log: &IssueLog,
        run: &Run,
    ) -> Result<()> {
        if self.shapes.len() < 2 {
            return Ok(());
        }
        let gap_width = rules.geodesy.tolerance(gap_width.unwrap_or(Distance::Units(rules.tolerance)));
        let rules = StitchRules { gap_width, keeps_lakes: true, ..rules.for_kernel() };
        let mut draft: Vec<Cow<Shape>> = std::mem::take(&mut self.shapes).into_iter().map(Cow::Owned).collect();
        let mut defects =
            run.in_pool(|| topology::stitch(&mut draft, &[], &rules).map_err(|fault| cannot_stitch(fault, &self.ids)))?;
        self.shapes = draft.into_iter().map(Cow::into_owned).collect();
        defects.retain(|defect| defect.features.len() > 1);
        // What a duplicate was to hold goes to the one that it repeats.
        for defect in defects.iter().filter(|defect| defect.kind == DefectKind::Duplicate) {
            let rows = std::mem::take(&mut self.groups[defect.features[0]]);
            self.groups[defect.features[1]].extend(rows);
            self.groups[defect.features[1]].sort_unstable();
        }
        let issues = defects.into_iter().map(|defect| {
            let issue = Handling::Mended.issue(defect, &self.ids);
            Issue {
                overlay_fid: issue.unit_a,
                inputs: [None, None],
                reason: format!("in the overlay: {}", issue.reason),
                ..issue
            }
        });
        log.add_all(issues.collect(), run)
    }

    /// Takes out, and reports, each part that is farther than `max_distance` from its whole group. `None` is the default,
    /// under which a group that is far too small for its frame stops the run.
    pub fn leave_far_parts(
        &mut self,
        patch: &Patch,
        crs: Option<&Crs>,
        max_distance: Option<Distance>,
        log: &IssueLog,
        run: &Run,
    ) -> Result<()> {
        if max_distance == Some(Distance::ALL) {
            return Ok(());
        }
        let earth = Geodesy::of(crs);
        let trimmed = run.map_all(0..self.shapes.len(), |frame| {
            let shape = &self.shapes[frame];
            let group: Vec<&Shape> = self.groups[frame].iter().map(|&row| &patch.shapes[row]).collect();
            if group.is_empty() {
                return Ok(None);
            }
            let bounds = narrowest_box(&group, crs);
            let geodesy = if earth.holds(&bounds) && !matches!(max_distance, Some(Distance::Units(_))) {
                &earth
            } else {
                &Geodesy::PLANE
            };
            let distance = max_distance.map_or_else(|| AUTO_REACH * longer_side(&bounds, geodesy), Distance::number);
            let vicinity = Vicinity::new(&group, distance, geodesy);
            let is_near =
                parallel::map_each(&shape.parts().collect::<Vec<_>>(), 64, |&part| vicinity.reaches(shape, part));
            let near = is_near.contains(&false).then(|| shape.select(shape.parts().filter(|&part| is_near[part])));
            if max_distance.is_none() {
                self.refuse_if_too_large(frame, near.as_ref().unwrap_or(shape), &group, geodesy)?;
            }
            let reason = "left bare: it is farther than --max-distance from every feature of its overlay feature";
            let far =
                shape.parts().filter(|&part| !is_near[part]).map(|part| self.gap(frame, reason, &shape.part(part)));
            Ok(near.map(|near| (near, far.collect::<Vec<_>>())))
        })?;
        let mut issues = Vec::new();
        for (shape, (near, far)) in
            self.shapes.iter_mut().zip(trimmed).filter_map(|(shape, trimmed)| Some((shape, trimmed?)))
        {
            *shape = near;
            issues.extend(far);
        }
        log.add_all(issues, run)
    }

    fn refuse_if_too_large(&self, frame: usize, to_fill: &Shape, group: &[&Shape], geodesy: &Geodesy) -> Result<()> {
        let growth_by =
            |area: &dyn Fn(&Shape) -> f64| area(to_fill) / group.iter().map(|shape| area(shape)).sum::<f64>();
        // The plane is cheaper, and near enough to pass over most groups.
        if growth_by(&measure::area) < MAX_GROWTH / 2.0 {
            return Ok(());
        }
        let growth = growth_by(&|shape| geodesy.area_of(shape));
        if growth <= MAX_GROWTH * (1.0 + 1e-9) {
            return Ok(());
        }
        let FeatureId { source_file, fid } = &self.ids[frame];
        let cause = format!(
            "it is {growth:.1} times as large as the features that would fill it, so they seem to be only a part of it. To trim \
             them without growing, use ogrcut clip; to fill it all the same, give {MAX_DISTANCE} a distance, or all"
        );
        Err(Error::feature(source_file, *fid, cause))
    }

    /// Reports the holes of the layer that lie in a frame, and takes out those wider than `gap_width`, as lakes.
    /// Returns the holes.
    pub fn settle_holes(
        &mut self,
        patch: &Patch,
        gap_width: Tolerance,
        tolerance: f64,
        log: &IssueLog,
        run: &Run,
    ) -> Result<Vec<Shape>> {
        let shapes: Vec<&Shape> = patch.shapes.iter().collect();
        let holes = run.in_pool(|| Ok(topology::holes(&shapes, tolerance)?))?;
        if holes.is_empty() {
            return Ok(holes);
        }
        let frames = run.map_all(&self.shapes, |shape| Ok(Indexed::of(shape)))?;
        let tree = BoxTree::new(frames.iter().map(|frame| *frame.bounds()).zip(0..));
        let found = run.map_all(&holes, |hole| {
            let is_filled = gap_width.spans(hole);
            let reason = if is_filled {
                "filled: it was a hole in the input"
            } else {
                "left open: a hole wider than --gap-width"
            };
            let subject = Subject::new(hole, hole.bounds());
            let mut within = Vec::new();
            for frame in tree.near(&subject.bounds) {
                let common = subject.clip(&frames[frame])?;
                let common =
                    common.select(common.parts().filter(|&part| !inscribed::is_narrower(&common, part, tolerance)));
                within.extend(
                    (!common.is_empty())
                        .then(|| (frame, Issue { fixed: is_filled, ..self.gap(frame, reason, &common) })),
                );
            }
            Ok(within)
        })?;
        let mut lakes = BTreeMap::<usize, Shape>::new();
        for (hole, (frame, _)) in holes
            .iter()
            .zip(&found)
            .flat_map(|(hole, within)| within.iter().map(move |found| (hole, found)))
            .filter(|(_, found)| !found.1.fixed)
        {
            lakes.entry(*frame).or_default().append(hole);
        }
        drop(frames);
        let without = |(frame, lakes): (usize, Shape)| {
            Ok((frame, overlay::masked(&self.shapes[frame], &[&Indexed::owning(lakes)], Keep::Outside)?))
        };
        for (frame, shape) in run.map_all(lakes, without)? {
            self.shapes[frame] = shape;
        }
        log.add_all(found.into_iter().flatten().map(|(_, issue)| issue).collect(), run)?;
        Ok(holes)
    }

    /// Reports what none of the `fitted` shapes covers.
    pub(super) fn report_bare_land(&self, fitted: &[&Shape], tolerance: f64, log: &IssueLog, run: &Run) -> Result<()> {
        /// A frame whose features' areas differ from its own by less than this share is full.
        const FULL: f64 = 1e-10;
        let is_full = |(frame, rows): (&Shape, &Vec<usize>)| {
            let area = measure::area(frame);
            (rows.iter().map(|&row| measure::area(fitted[row])).sum::<f64>() - area).abs() <= FULL * area
        };
        let doubtful: Vec<usize> =
            (0..self.shapes.len()).filter(|&at| !is_full((&self.shapes[at], &self.groups[at]))).collect();
        if doubtful.is_empty() {
            return Ok(());
        }
        let frames: Vec<&Shape> = doubtful.iter().map(|&at| &self.shapes[at]).collect();
        let tree = BoxTree::new(frames.iter().map(|frame| frame.bounds()).zip(0..));
        let near: Vec<&Shape> = fitted.iter().copied().filter(|shape| tree.any(&shape.bounds(), |_| true)).collect();
        let bare = run.in_pool(|| Ok(topology::uncovered(&frames, &near, tolerance)?))?;
        let issue = |(at, shape): (usize, Shape)| {
            self.gap(doubtful[at], "no feature covers this part of the overlay feature", &shape)
        };
        log.add_all(bare.into_iter().map(issue).collect(), run)
    }
}

/// The box of some shapes. Longitudes may run on past 180°, if that makes it narrower.
fn narrowest_box(shapes: &[&Shape], crs: Option<&Crs>) -> Rect {
    let boxes = || shapes.iter().flat_map(|shape| shape.parts().map(|part| shape.part_bounds(part)));
    let plain = boxes().fold(Rect::EMPTY, |all, bounds| all.union(&bounds));
    let Some(period) = crs.and_then(Crs::period).filter(|period| plain.width() > period.0 / 2.0) else { return plain };
    let eastwards =
        |bounds: Rect| if bounds.centre()[0] < plain.centre()[0] { bounds.shifted(period.0) } else { bounds };
    let other = boxes().map(eastwards).fold(Rect::EMPTY, |all, bounds| all.union(&bounds));
    if other.width() < plain.width() { other } else { plain }
}

/// The longer of a box's two middle lines.
fn longer_side(bounds: &Rect, geodesy: &Geodesy) -> f64 {
    let [x, y] = bounds.centre();
    let lines = [([bounds.min[0], y], [bounds.max[0], y]), ([x, bounds.min[1]], [x, bounds.max[1]])];
    lines.into_iter().filter_map(|(from, to)| geodesy.length(from, to)).fold(0.0, f64::max)
}
