//! The edges around empty land as straight lines in space, in a tree that finds the nearest point on them. In space
//! there is no antimeridian and no pole.

use std::ops::Range;

use smallvec::SmallVec;

use super::surface::Surface;
use crate::Xy;
use crate::proximity::{Flat, Limit, SpaceBox, SpaceBoxes, SpaceTree};
use crate::space::{self, Xyz};
use crate::topology::linework::Label;

/// A stretch of the outer boundary, with empty land on its left and its owner's on its right.
#[derive(Clone, Copy)]
pub struct Chord {
    pub from: Xyz,
    pub to: Xyz,
    /// Where it starts in the layer.
    pub start: Xy,
    pub owner: Label,
}

impl Chord {
    pub fn length(&self) -> f64 {
        space::distance(self.from, self.to)
    }
}

/// Where a chord comes nearest to some point.
#[derive(Clone, Copy)]
pub struct Foot {
    pub chord: usize,
    pub point: Xyz,
    pub distance: f64,
}

/// Chords that follow each other lie together, and up to this many share a box.
const RUN_CHORDS: usize = 4;
/// Up to this many, as around most gaps, a scan beats the tree.
const FEW_CHORDS: usize = 12;

/// Chords in a tree of boxes.
pub struct Chords {
    pub all: Vec<Chord>,
    /// Where each run of them starts, and the last ends.
    starts: Vec<u32>,
    /// `None` if they are few.
    tree: Option<SpaceTree>,
}

impl Chords {
    /// There must be some.
    pub fn new(all: Vec<Chord>) -> Self {
        if all.len() <= FEW_CHORDS {
            return Self { all, starts: Vec::new(), tree: None };
        }
        let (mut boxes, mut starts) = (SpaceBoxes::near(all[0].from), vec![0]);
        let runs = all.chunk_by(|a, b| a.to == b.from).flat_map(|path| path.chunks(RUN_CHORDS));
        for (run, number) in runs.zip(0..) {
            let ends = run.iter().map(|chord| SpaceBox::about(chord.to, 0.0));
            boxes.push(&ends.fold(SpaceBox::about(run[0].from, 0.0), SpaceBox::union), number);
            starts.push(starts[number as usize] + run.len() as u32);
        }
        Self { all, starts, tree: Some(boxes.into_tree()) }
    }

    #[inline]
    pub fn foot(&self, chord: usize, point: Xyz) -> Foot {
        let nearest = space::nearest_point(self.all[chord].from, self.all[chord].to, point);
        Foot { chord, point: nearest, distance: space::distance(nearest, point) }
    }

    /// Visits the foot of each chord within `radius` of `point`. The visit returns the radius from then on.
    pub fn each_within(&self, point: Xyz, radius: f64, mut visit: impl FnMut(Foot) -> f64) {
        let mut scan = |chords: Range<usize>, limit: &mut Limit<Flat>| {
            for (chord, &Chord { from, to, .. }) in chords.clone().zip(&self.all[chords]) {
                let nearest = space::nearest_point(from, to, point);
                let (step, radius) = (space::step(nearest, point), limit.distance());
                // Most are plainly too far, and need no square root.
                if space::dot(step, step) <= (1.0 + 1e-9) * radius * radius && space::length(step) <= radius {
                    limit.lower_to(visit(Foot { chord, point: nearest, distance: space::length(step) }));
                }
            }
        };
        let limit = &mut Limit::new(&Flat, radius);
        let Some(tree) = &self.tree else { return scan(0..self.all.len(), limit) };
        tree.search(&SpaceBox::about(point, 0.0), limit, |run, limit| scan(self.chords_of(run), limit));
    }

    /// Whether a point is on the land's side of a border, as seen from its `foot` there.
    pub fn is_on_land_side(&self, foot: &Foot, point: Xyz, surface: Surface) -> bool {
        self.is_behind(foot, point, surface) || self.is_behind_corner(foot, point, surface)
    }

    /// Whether a point is behind a border, and not beyond either of its ends.
    #[inline]
    pub fn is_behind(&self, foot: &Foot, point: Xyz, surface: Surface) -> bool {
        let Chord { from, to, .. } = self.all[foot.chord];
        foot.point != from
            && foot.point != to
            && space::dot(space::step(from, point), space::cross(surface.up(from), space::step(from, to))) < 0.0
    }

    /// Whether a foot is at a corner, and the point behind that.
    fn is_behind_corner(&self, foot: &Foot, point: Xyz, surface: Surface) -> bool {
        /// Where a border turns right back, the sum of its two normals is shorter than this, and has no sure direction.
        const LEAST_NORMAL: f64 = 1e-3;
        let is_corner = [self.all[foot.chord].from, self.all[foot.chord].to].contains(&foot.point);
        let Some(around) = is_corner.then(|| self.around(foot.point)).flatten() else { return false };
        let [before, after] = around.map(|chord| surface.left_of(chord.from, chord.to));
        let normal = space::moved(before, after, 1.0);
        space::length(normal) > LEAST_NORMAL && space::dot(space::step(foot.point, point), normal) < 0.0
    }

    /// Whether any chord is within `radius` of `point`.
    pub fn any_within(&self, point: Xyz, radius: f64) -> bool {
        let is_near = |chord: &Chord| {
            let step = space::step(space::nearest_point(chord.from, chord.to, point), point);
            space::dot(step, step) <= radius * radius
        };
        let Some(tree) = &self.tree else { return self.all.iter().any(is_near) };
        tree.any_within(&SpaceBox::about(point, 0.0), radius, |run| self.all[self.chords_of(run)].iter().any(is_near))
    }

    #[inline]
    fn chords_of(&self, run: usize) -> Range<usize> {
        self.starts[run] as usize..self.starts[run + 1] as usize
    }

    /// The chords that end and start at a vertex, unless others are there too.
    fn around(&self, vertex: Xyz) -> Option<[&Chord; 2]> {
        let mut found = SmallVec::<[&Chord; 2]>::new();
        self.each_within(vertex, 0.0, |foot| {
            found.push(&self.all[foot.chord]);
            0.0
        });
        let [a, b] = found[..] else { return None };
        [[a, b], [b, a]].into_iter().find(|[ending, starting]| ending.to == vertex && starting.from == vertex)
    }

    pub fn nearest(&self, point: Xyz) -> Option<Foot> {
        let mut nearest = None;
        self.each_within(point, f64::INFINITY, |foot| nearest.insert(foot).distance);
        nearest
    }
}
