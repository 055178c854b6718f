//! Finding narrow gaps between two features that are not enclosed, such as a crack that runs in from the shore. Each is
//! the polygon between edges that face each other within a width.

use crate::tolerances::NEAR_MISS;
use std::collections::BTreeMap;

use super::boundary_edge::BoundaryEdge;
use super::linework::{Label, Linework, Side};
use super::subdivision::{OUTSIDE_FACE, Subdivision};
use super::{Defect, DefectKind, StitchRules, Tier, region};
use crate::{
    GeometryError, Kind, PackedIndex, Rect, Shape, Tolerance, Xy, inscribed, measure, parallel, segment, winding,
};

/// Two edges face each other if the cosine between one and the other's reverse is above this: within about 25°.
const FACING: f64 = 0.9;

/// The edges of a coverage that face the outside, and not a hole. Only its unmatched edges are noded for this.
pub fn edges_facing_outside(coverage: &[&Shape]) -> Result<Vec<BoundaryEdge>, GeometryError> {
    let subdivision = Subdivision::new(Linework::of_unmatched(coverage, |place| place as Label), Tolerance::NONE)?;
    let mut borders = Vec::new();
    for &half_edge in subdivision.boundary(OUTSIDE_FACE) {
        if let Some(Side { label: owner, .. }) = subdivision.linework.sides_of(subdivision.edge_of(half_edge)).next() {
            borders.extend(subdivision.segments_of(half_edge).map(|[from, to]| BoundaryEdge { from, to, owner }));
        }
    }
    Ok(borders)
}

/// A crack is where `outer` edges of two features face each other within the gap width, for longer than they are apart.
pub fn between(outer: &[BoundaryEdge], tiers: &[Tier], rules: &StitchRules) -> Result<Vec<Defect>, GeometryError> {
    let bounds = |border: &BoundaryEdge| Rect::spanning(border.from, border.to);
    let index = PackedIndex::new(&outer.iter().map(bounds).collect::<Vec<_>>());
    let strips_of = |ours: &BoundaryEdge| {
        let mut near = Vec::new();
        index.each(&bounds(ours).grown(rules.gap_width.margin(&bounds(ours))), |at| {
            near.extend((ours.owner < outer[at].owner).then_some(at));
        });
        near.sort_unstable();
        let strip =
            |theirs: &BoundaryEdge| Some(([ours.owner, theirs.owner], strip_between(ours, theirs, rules.gap_width)?));
        near.into_iter().filter_map(|at| strip(&outer[at])).collect::<Vec<_>>()
    };
    let mut between = BTreeMap::<[Label; 2], Vec<Shape>>::new();
    for (pair, strip) in parallel::map_each(outer, 1024, strips_of).into_iter().flatten() {
        between.entry(pair).or_default().push(strip);
    }
    let mut cracks = Vec::new();
    for (mut pair, strips) in between {
        // The first of the two is the one that can take the crack, and between two fixed features there is none to mend.
        let is_fixed = |label: Label| tiers.get(label as usize) == Some(&Tier::Fixed);
        pair.sort_by_key(|&label| is_fixed(label));
        if is_fixed(pair[0]) {
            continue;
        }
        let united = region(&strips.iter().collect::<Vec<_>>(), |cover| !cover.is_empty())?;
        let is_crack = |crack: &Shape| {
            let width = inscribed::max_width(crack);
            let touching = rules.tolerance.min(rules.gap_width.margin(&crack.bounds()) / NEAR_MISS);
            width > touching && measure::perimeter(crack) > 6.0 * width
        };
        let parts = united.parts().map(|part| united.part(part));
        cracks.extend(parts.filter(is_crack).map(|crack| Defect::new(DefectKind::OpenGap, pair, crack)));
    }
    Ok(cracks)
}

/// The same cracks, with those as one that now touch between the same two features.
pub fn joined(cracks: &[Defect]) -> Result<Vec<Defect>, GeometryError> {
    let mut all = Vec::new();
    for alike in cracks.chunk_by(|a, b| a.features == b.features) {
        let united = region(&alike.iter().map(|crack| &crack.shape).collect::<Vec<_>>(), |cover| !cover.is_empty())?;
        let pair = [0, 1].map(|side| alike[0].features[side] as Label);
        all.extend(united.parts().map(|part| Defect::new(DefectKind::OpenGap, pair, united.part(part))));
    }
    Ok(all)
}

/// The empty land between two edges, as far as they face each other within `reach`.
fn strip_between(ours: &BoundaryEdge, theirs: &BoundaryEdge, reach: Tolerance) -> Option<Shape> {
    if segment::dot(segment::direction(ours.from, ours.to), segment::direction(theirs.to, theirs.from)) < FACING {
        return None;
    }
    let [mut from, mut to] = [theirs.to, theirs.from].map(|end| segment::nearest_point(ours.from, ours.to, end));
    let across = |point: Xy| segment::nearest_point(theirs.from, theirs.to, point);
    let is_near = |point: Xy| reach.nearest(theirs.from, theirs.to, point).is_some();
    // Where they part, the strip ends at the last place that is near enough.
    let last_near = |mut near: Xy, mut far: Xy| {
        for _ in 0..30 {
            let middle = segment::along(near, far, 0.5);
            *(if is_near(middle) { &mut near } else { &mut far }) = middle;
        }
        near
    };
    match [from, to].map(is_near) {
        [false, false] => return None,
        [true, false] => to = last_near(from, to),
        [false, true] => from = last_near(to, from),
        [true, true] => {}
    }
    let mut strip = Shape::default();
    strip.xy.extend([from, to, across(to), across(from), from]);
    strip.xy.dedup();
    strip.end_path();
    strip.end_part(Kind::Polygon);
    (from != to && strip.xy.len() > 3 && winding::signed_area(&strip.xy) > 0.0).then_some(strip)
}
