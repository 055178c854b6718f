//! The points of a blade: which line each is nearest to, and which have cut nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use crate::error::Result;
use crate::issues::{Issue, IssueKind};
use crate::layer::{Identity, IndexedLayer};
use crate::runtime::locked;
use ogrcut_kernel::{Kind, Shape, Xy, segment};

/// For each point, how far its nearest line is, and which feature that is.
#[derive(Default)]
pub struct NearestLines(HashMap<[u64; 2], (f64, Identity)>);

impl NearestLines {
    /// Of lines that are equally near, the first that is offered wins.
    pub fn offer(&mut self, point: Xy, distance: f64, line: Identity) {
        let best = self.0.entry(segment::bits(point)).or_insert((distance, line));
        if distance < best.0 {
            *best = (distance, line);
        }
    }

    pub fn is_nearest(&self, line: Identity, point: Xy) -> bool {
        self.0.get(&segment::bits(point)).is_some_and(|best| best.1 == line)
    }
}

/// The points that have cut a line, each as its blade feature's number and its part there.
#[derive(Default)]
pub struct UsedPoints(Mutex<HashSet<(usize, usize)>>);

impl UsedPoints {
    pub fn add(&self, points: Vec<(usize, usize)>) {
        locked(&self.0).extend(points);
    }

    /// An issue for each other point of `blade`. If it `holds_points`, so is a feature too far away to be reprojected.
    pub fn issues_of_rest(&self, blade: &IndexedLayer, holds_points: bool) -> Result<Vec<Issue>> {
        const REASON: &str = "it cuts nothing: no line is within --tolerance of it, or only a line's end";
        /// A blade that reaches round the globe has a copy of its parts for each of three turns.
        const COPIES: usize = 3;
        let used = locked(&self.0);
        let mut issues = Vec::new();
        let mut report = |number: usize, shape: &Shape| {
            let is_used = |part| (0..COPIES).any(|copy| used.contains(&(number, part + copy * shape.parts().len())));
            let issue =
                |point: Option<&Shape>| blade.id(number).issue(IssueKind::BladeUnused, REASON, point).of_overlay();
            issues.extend(
                shape
                    .parts_of(Kind::Point)
                    .filter(|&part| !is_used(part))
                    .map(|part| issue(Some(&Shape::point(shape.outline(part)[0])))),
            );
            issues.extend((holds_points && shape.is_empty()).then(|| issue(None)));
        };
        for number in 0..blade.len() {
            blade.peek(number, |shape, is_faulty| {
                if !is_faulty {
                    report(number, shape)
                }
            })?;
        }
        Ok(issues)
    }
}
