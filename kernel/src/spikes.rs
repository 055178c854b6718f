//! Removing spikes: places where a ring runs out and comes back along itself, into the polygon or away from it.
//!
//! It takes valid polygons, and gives valid ones with some of their own vertices. A ring that is all spike stays as it is.

use super::tolerances::SPIKE_LENGTH;
use super::{Kind, Shape, Tolerance, Xy, segment, valid};

/// Whether a ring that comes `from` a point to a `tip` and goes on `to` another is a spike of no more than that `width`.
#[inline]
fn is_spike(from: Xy, tip: Xy, to: Xy, width: Tolerance) -> bool {
    let [back, onward] = [segment::step(tip, from), segment::step(tip, to)];
    if SPIKE_LENGTH * (back[0] * onward[1] - back[1] * onward[0]).abs() >= segment::dot(back, onward) {
        return false;
    }
    let (near, far) = if segment::dot(back, back) < segment::dot(onward, onward) { (from, to) } else { (to, from) };
    width.nearest(tip, far, near).is_some() && !width.joins(tip, near)
}

/// How many of the last vertices of a path are the tip of a spike, if it goes on to `next`. A blunt tip has two.
#[inline]
fn tip_length(path: &[usize], next: Xy, xy: &[Xy], width: Tolerance) -> usize {
    let is_blunt = |from: Xy, tip: Xy, beside: Xy| is_spike(from, tip, next, width) && width.joins(tip, beside);
    match *path {
        [.., from, tip] if is_spike(xy[from], xy[tip], next, width) => 1,
        [.., from, tip, beside] if is_blunt(xy[from], xy[tip], xy[beside]) => 2,
        _ => 0,
    }
}

/// The vertices that a ring keeps, with the first not repeated; and the lines of its spikes, added to `spikes`.
fn trimmed(shape: &Shape, ring: usize, width: Tolerance, spikes: &mut Shape) -> Vec<usize> {
    let mut vertices: Vec<usize> = shape.vertices_of(ring).skip(1).collect();
    let mut found = Shape::default();
    // The second lap starts half way round, so that it passes the start of the first.
    for _ in 0..2 {
        let mut kept: Vec<usize> = Vec::with_capacity(vertices.len());
        for vertex in vertices {
            let next = shape.xy[vertex];
            while let tip @ 1.. = tip_length(&kept, next, &shape.xy, width) {
                found.xy.extend(kept[kept.len() - tip - 1..].iter().map(|&at| shape.xy[at]).chain([next]));
                found.end_path();
                found.end_part(Kind::Line);
                kept.truncate(kept.len() - tip);
            }
            if kept.last().is_none_or(|&last| shape.xy[last] != next) {
                kept.push(vertex);
            }
        }
        let half = kept.len() / 2;
        kept.rotate_left(half);
        vertices = kept;
    }
    if vertices.len() < 3 || found.is_empty() {
        return shape.vertices_of(ring).skip(1).collect();
    }
    spikes.append(&found);
    vertices.sort_unstable();
    vertices
}

/// Whether a ring turns sharply back anywhere, within two edges. Nearly no ring does.
#[inline]
fn may_have_spikes(ring: &[Xy], width: Tolerance) -> bool {
    let corners = &ring[1..];
    let [mut before, mut from, mut tip] = [3, 2, 1].map(|back| corners[corners.len() - back]);
    let margin = width.margin(&super::Rect::at(tip)).powi(2) * 4.0;
    corners.iter().any(|&to| {
        let is_short = segment::distance_squared(from, tip) <= margin;
        let is_sharp =
            is_spike(from, tip, to, width) || (is_short && (from == tip || is_spike(before, from, to, width)));
        [before, from, tip] = [from, tip, to];
        is_sharp
    })
}

/// The polygons without their spikes of up to that `width`, and those as lines. `None` if there are none that can go.
pub fn without_spikes(shape: &Shape, width: Tolerance) -> Option<(Shape, Shape)> {
    if !shape.paths().any(|ring| may_have_spikes(shape.path(ring), width)) {
        return None;
    }
    let mut spikes = Shape::default();
    let trimmed = shape.rebuilt(|ring, _, out| {
        let kept = trimmed(shape, ring, width, &mut spikes);
        kept.last().into_iter().chain(&kept).for_each(|&vertex| out.push(shape.xy[vertex], shape.zm_at(vertex)));
    });
    (!spikes.is_empty() && matches!(valid::problem(&trimmed), Ok(None))).then_some((trimmed, spikes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure;
    use crate::testing::shape;

    #[test]
    fn spikes_and_cracks_go_wherever_the_ring_starts() {
        let width = Tolerance::in_plane(0.01);
        for spike in [
            "10 5, 90 5, 10 5.001",
            "10 5, 2 5, 10 5.001",
            "10 5, 50 5, 50.001 9, 50 9, 49.999 5.001, 10 5.001",
            "10 5, 30 5, 60 5, 40 5.001, 10 5.001",
        ] {
            let ring = shape(&format!("POLYGON ((0 0, 10 0, {spike}, 10 10, 0 10, 0 0))")).xy.split_off(1);
            for start in 0..ring.len() {
                let turned = crate::testing::polygon(&[&ring[start..], &ring[..start]].concat());
                let (trimmed, _) = without_spikes(&turned, width).unwrap();
                assert!((measure::perimeter(&trimmed) - 40.0).abs() < 0.01, "{spike} from {start}: {trimmed:?}");
            }
        }
        assert!(without_spikes(&shape("POLYGON ((0 0, 10 0, 10 5, 90 5, 10 5.1, 10 10, 0 10, 0 0))"), width).is_none());
        assert!(without_spikes(&shape("POLYGON ((0 0, 10 0, 10 0.001, 0 0))"), width).is_none());
    }
}
