//! The nearest partners, or all within a distance, on the ellipsoid.
//!
//! One tree holds boxes in space around the other layer's edges. A feature searches it nearest first, and each candidate is
//! measured by its own tree, which a bounded cache keeps. Shapes that meet are found in the plane, and are at no distance.

use std::sync::Arc;

use foldhash::HashSet;
use ogrcut_kernel::proximity::{Limit, SpaceBox, SpaceBoxes, SpaceLinework, SpaceTree};
use ogrcut_kernel::{Kind, Shape, segment};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::by_predicate::ByPredicate;
use super::finder::{Finder, Partner};
use crate::crs::{Crs, GeodesicGauge};
use crate::error::Result;
use crate::issues::Issue;
use crate::layer::{Attributes, Feature, Features, HeldShapes};
use crate::runtime::Run;

/// The runs of edges in one box of the layer's tree, and in one box that searches it.
const BOXED_RUNS: usize = 8;
/// Distances on the Earth are rounded to this many parts of a metre, so that equal ones tie.
const PER_METRE: f64 = 1e4;

#[derive(Clone)]
struct BySize;

impl Weighter<usize, Arc<SpaceLinework>> for BySize {
    fn weight(&self, _: &usize, linework: &Arc<SpaceLinework>) -> u64 {
        linework.byte_count() as u64
    }
}

pub struct ByDistance {
    /// It finds those that meet.
    meeting: ByPredicate,
    gauge: GeodesicGauge,
    tree: SpaceTree,
    cache: Cache<usize, Arc<SpaceLinework>, BySize>,
    has_polygons: bool,
    has_only_points: bool,
    /// A polygon of up to this many units across holds nothing that is far from all its vertices.
    small: f64,
    /// Half the step that distances are rounded to.
    slack: f64,
    /// The most partners of a feature, and the greatest distance.
    count: usize,
    limit: f64,
    /// Whether the two layers are one, so that a feature is not its own partner.
    pub skips_itself: bool,
}

/// What some features of the other layer are, and where. Boxes and points come with their feature's number.
#[derive(Default)]
struct Survey {
    has_polygons: bool,
    has_lines: bool,
    boxes: Vec<(SpaceBox, u32)>,
    points: Vec<([u64; 2], u32)>,
}

#[derive(Default)]
pub struct Scratch {
    linework: SpaceLinework,
    seen: HashSet<usize>,
    numbers: Vec<usize>,
    near: Vec<Partner>,
}

impl ByDistance {
    /// It finds that `count` of the nearest within the `limit`. `crs` is that of the search.
    pub fn new(meeting: ByPredicate, count: usize, limit: f64, crs: Option<&Crs>, run: &Run) -> Result<Self> {
        const BATCH: usize = 256;
        const BATCHES_AT_ONCE: usize = 512;
        let is_earth = crs.is_some_and(|crs| crs.radii().is_some());
        // One shard for each thread, so that a shard has room for the largest of features.
        let mut options = quick_cache::OptionsBuilder::new();
        options.shards(run.threads).estimated_items_capacity(1 << 14).weight_capacity(run.memory as u64 / 3);
        let mut this = Self {
            gauge: GeodesicGauge::new(crs),
            tree: SpaceBoxes::near([0.0; 3]).into_tree(),
            cache: Cache::with_options(
                options.build().map_err(crate::error::Error::step)?,
                BySize,
                Default::default(),
                Default::default(),
            ),
            has_polygons: false,
            small: crs.filter(|_| is_earth).map_or(f64::INFINITY, |crs| 1000.0 * crs.short_step()),
            slack: if is_earth { 0.5 / PER_METRE } else { 0.0 },
            has_only_points: true,
            count,
            limit,
            skips_itself: false,
            meeting,
        };
        let (mut boxes, mut points, count) = (None, Vec::new(), this.count());
        for start in (0..count).step_by(BATCH * BATCHES_AT_ONCE) {
            let firsts: Vec<usize> = (start..count).step_by(BATCH).take(BATCHES_AT_ONCE).collect();
            for mut found in run.map_all(firsts, |first| this.boxes_of(first..count.min(first + BATCH)))? {
                this.has_polygons |= found.has_polygons;
                this.has_only_points &= !found.has_polygons && !found.has_lines;
                points.append(&mut found.points);
                for (bounds, number) in found.boxes {
                    boxes.get_or_insert_with(|| SpaceBoxes::near(bounds.min)).push(&bounds, number);
                }
            }
        }
        if let Some(mut boxes) = boxes {
            let surplus = this.surplus_among(points);
            boxes.retain(|number| !surplus.contains(&number));
            this.tree = run.in_pool(|| Ok(boxes.into_tree()))?;
        }
        Ok(this)
    }

    /// Of the points at one place, as of addresses that were geocoded to a town, only the first few can be anybody's nearest.
    fn surplus_among(&self, mut points: Vec<([u64; 2], u32)>) -> HashSet<u32> {
        points.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| self.rank(a.1).cmp(&self.rank(b.1))));
        // One more is kept, since a feature may not be its own partner.
        let places = points.chunk_by(|a, b| a.0 == b.0);
        places.flat_map(|alike| alike.iter().skip(self.count.saturating_add(1))).map(|point| point.1).collect()
    }

    /// What settles a tie.
    fn rank(&self, number: u32) -> (i64, u32) {
        (self.fid(number as usize), number)
    }

    fn boxes_of(&self, numbers: std::ops::Range<usize>) -> Result<Survey> {
        let (other, mut buffer, mut linework) = (&self.meeting.other, Shape::default(), SpaceLinework::default());
        let mut survey = Survey::default();
        for number in numbers {
            let shape = other.shape(number, &mut buffer)?;
            survey.has_polygons |= shape.has(Kind::Polygon);
            survey.has_lines |= shape.has(Kind::Line);
            if let ([point], true) = (&shape.xy[..], self.count < usize::MAX) {
                survey.points.push((segment::bits(*point), number as u32));
            }
            self.gauge.place(shape, &mut linework).map_err(|error| error.blaming(other.label(), other.fid(number)))?;
            survey.boxes.extend(linework.boxes(BOXED_RUNS).map(|bounds| (bounds, number as u32)));
        }
        Ok(survey)
    }

    fn linework_of(&self, number: usize) -> Result<Arc<SpaceLinework>> {
        if let Some(known) = self.cache.get(&number) {
            return Ok(known);
        }
        let mut linework = SpaceLinework::default();
        self.gauge.place(self.meeting.other.shape(number, &mut Shape::default())?, &mut linework)?;
        linework.index();
        let linework = Arc::new(linework);
        self.cache.insert(number, linework.clone());
        Ok(linework)
    }

    fn order(&self, a: &Partner, b: &Partner) -> std::cmp::Ordering {
        a.distance.total_cmp(&b.distance).then_with(|| self.rank(a.number).cmp(&self.rank(b.number)))
    }

    /// Fills `near` with the `count` nearest features that have not been `seen`, by the distance between their outlines.
    fn search(
        &self,
        Scratch { linework, seen, near, .. }: &mut Scratch,
        own_fid: Option<i64>,
        count: usize,
    ) -> Result<()> {
        let (mut limit, mut outcome) = (self.limit, Ok(()));
        let mut reach = Limit::new(&self.gauge, limit + self.slack);
        for bounds in linework.boxes(BOXED_RUNS) {
            self.tree.search(&bounds, &mut reach, |number, reach| {
                if !seen.insert(number) || own_fid.is_some_and(|own| own == self.fid(number)) {
                    return;
                }
                let Ok(theirs) = self.linework_of(number).map_err(|error| outcome = Err(error)) else { return };
                let Some(distance) = linework.distance_to(&theirs, limit + self.slack, &self.gauge) else { return };
                let distance = if self.slack > 0.0 { (distance * PER_METRE).round() / PER_METRE } else { distance };
                near.extend((distance <= limit).then(|| Partner::at(number, distance)));
                // Sorting only when the list has doubled keeps a large count from being quadratic.
                if near.len() == count || near.len() / 2 >= count {
                    near.sort_unstable_by(|a, b| self.order(a, b));
                    near.truncate(count);
                    limit = near[count - 1].distance;
                    reach.lower_to(limit + self.slack);
                }
            });
        }
        outcome
    }
}

impl Finder for ByDistance {
    const MEASURES: bool = true;
    type Scratch = Scratch;

    fn attributes(&self) -> &Attributes {
        self.meeting.attributes()
    }

    fn count(&self) -> usize {
        self.meeting.count()
    }

    fn fid(&self, number: usize) -> i64 {
        self.meeting.fid(number)
    }

    fn scratch(&self, _: &Features) -> Result<Scratch> {
        Ok(Scratch::default())
    }

    fn find(
        &self,
        feature: &Feature,
        scratch: &mut Scratch,
        found: &mut Vec<Partner>,
        _: &mut Vec<Issue>,
    ) -> Result<()> {
        if feature.shape.is_empty() {
            return Ok(());
        }
        let (shape, own_fid) = (self.meeting.placed(feature.shape)?, self.skips_itself.then_some(feature.fid));
        let add_met = |scratch: &mut Scratch, found: &mut Vec<Partner>| -> Result<()> {
            self.meeting.add_partners(&shape, &mut scratch.numbers, 0.0, found)?;
            found.retain(|partner| Some(self.fid(partner.number as usize)) != own_fid);
            scratch.seen.clear();
            scratch.seen.extend(found.iter().map(|partner| partner.number as usize));
            Ok(())
        };
        scratch.near.clear();
        scratch.seen.clear();
        scratch.seen.shrink_to(64);
        if self.has_polygons {
            add_met(scratch, found)?;
        }
        if found.len() < self.count {
            self.gauge.place(&shape, &mut scratch.linework)?;
            scratch.linework.index();
            self.search(scratch, own_fid, self.count - found.len())?;
        }
        // Points that meet are at no distance anyway.
        let are_points = self.has_only_points && shape.top_kind() == Some(Kind::Point);
        if !self.has_polygons && !are_points {
            // A line or a point can meet a feature only if it comes within the feature's own size of its outline.
            let nearest = scratch.near.iter().map(|partner| partner.distance).fold(self.limit, f64::min);
            let size = scratch.linework.boxes(usize::MAX).map(|bounds| bounds.diagonal()).sum::<f64>();
            if nearest <= 1.01 * size + 20.0 * self.slack || shape.bounds().longest_side() > self.small {
                add_met(scratch, found)?;
                scratch.near.retain(|partner| !scratch.seen.contains(&(partner.number as usize)));
            }
        }
        found.append(&mut scratch.near);
        found.sort_unstable_by(|a, b| self.order(a, b));
        found.truncate(self.count);
        Ok(())
    }

    fn last_issues(&self, lonely: &mut dyn Iterator<Item = usize>) -> Vec<Issue> {
        self.meeting.last_issues(lonely)
    }
}
