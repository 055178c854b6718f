//! Closing chains into rings along the edge of a box: the step that windows and grid cells share.
//!
//! A chain is a stretch of a ring that runs through the box from side to side, with the polygon's
//! interior on its left. From where one chain ends, the interior follows the edge of the box counter-clockwise
//! to where the next starts.

use super::index::locate_in;
use super::{Indexed, Kind, Location, Rect, Shape, Xy, winding};

/// A place on the edge of the box, counter-clockwise from the lower left corner: 0 to 1 along the bottom, up to 4.
pub fn position(frame: &Rect, [x, y]: Xy) -> f64 {
    let across = (x - frame.min[0]) / frame.width();
    let up = (y - frame.min[1]) / frame.height();
    if y == frame.min[1] {
        across
    } else if x == frame.max[0] {
        1.0 + up
    } else if y == frame.max[1] {
        3.0 - across
    } else {
        4.0 - up
    }
}

#[derive(Clone, Copy)]
struct Port {
    position: f64,
    /// From -1 to 1 as the chain leans from back along the edge of the box to forward; orders ports at one position.
    lean: f64,
    chain: usize,
    starts: bool,
}

/// One leg of a ring.
pub enum Leg {
    Chain(usize),
    /// Along the edge of the box between two positions; the second may be past 4.
    BoxEdge(f64, f64),
    Close,
}

/// Collects the chains of one box and traces the rings that they make.
#[derive(Default)]
pub struct ChainLinker {
    ports: Vec<Port>,
    /// For each chain not yet traced, the port at which it ends.
    ends: Vec<Option<usize>>,
}

impl ChainLinker {
    pub fn clear(&mut self) {
        self.ports.clear();
    }

    /// Adds the next chain, by its first two and last two points.
    pub fn add(&mut self, frame: &Rect, [first, second]: [Xy; 2], [before_last, last]: [Xy; 2]) {
        let chain = self.ports.len() / 2;
        for (at, toward, starts) in [(first, second, true), (last, before_last, false)] {
            let position = position(frame, at);
            let dx = toward[0] - at[0];
            let dy = toward[1] - at[1];
            let forward = [dx, dy, -dx, -dy][(position as usize).min(3)];
            self.ports.push(Port { position, lean: forward / (dx.abs() + dy.abs()), chain, starts });
        }
    }

    /// Calls `leg` for each leg of each ring. False, with no call, if starts and ends do not take turns
    /// around the edge of the box, which rounding can cause.
    pub fn trace(&mut self, mut leg: impl FnMut(Leg)) -> bool {
        let ports = &mut self.ports;
        ports.sort_unstable_by(|a, b| a.position.total_cmp(&b.position).then(a.lean.total_cmp(&b.lean)));
        if ports.windows(2).any(|pair| pair[0].starts == pair[1].starts) {
            return false;
        }
        self.ends.clear();
        self.ends.resize(ports.len() / 2, None);
        for (at, port) in ports.iter().enumerate().filter(|(_, port)| !port.starts) {
            self.ends[port.chain] = Some(at);
        }
        for first in 0..self.ends.len() {
            let mut chain = first;
            while let Some(end) = self.ends[chain].take() {
                let (next, lap) = ports.get(end + 1).map_or((ports[0], 4.0), |&next| (next, 0.0));
                leg(Leg::Chain(chain));
                leg(Leg::BoxEdge(ports[end].position, next.position + lap));
                chain = next.chain;
                if chain == first {
                    leg(Leg::Close);
                }
            }
        }
        true
    }
}

/// The corners, as whole positions, that lie strictly between two positions.
pub fn corners_between(from: f64, to: f64) -> impl Iterator<Item = usize> {
    (from as usize + 1..).take_while(move |&corner| (corner as f64) < to)
}

/// Adds polygons to `out` from closed `rings`: each counter-clockwise one is a shell, and each
/// clockwise one a hole of the shell around it.
pub fn assemble(rings: &Shape, out: &mut Shape) {
    let (shells, holes): (Vec<usize>, Vec<usize>) =
        rings.paths().partition(|&ring| winding::is_counter_clockwise(rings.path(ring)));
    let mut holes_of = vec![Vec::new(); shells.len()];
    if let [only] = &mut holes_of[..] {
        *only = holes;
    } else if !holes.is_empty() {
        let mut outlines = Shape::default();
        for &shell in &shells {
            outlines.push_path(rings.path(shell));
            outlines.end_part(Kind::Polygon);
        }
        let outlines = Indexed::of(&outlines);
        for hole in holes {
            let ring = rings.path(hole);
            let holds = |&shell: &usize| {
                let mut places = ring.iter().map(|&vertex| outlines.locate_in_ring(shell, vertex));
                let place = places.find(|&place| place != Location::Boundary);
                place.unwrap_or_else(|| locate_in(rings.path(shells[shell]), Rect::around(ring).centre()))
                    == Location::Inside
            };
            // Of shells within shells, the narrowest is the innermost.
            let mut around = outlines.paths_near(&Rect::at(ring[0]));
            around.sort_by(|&a, &b| outlines.path_bounds(a).width().total_cmp(&outlines.path_bounds(b).width()));
            if let Some(shell) = around.into_iter().find(holds) {
                holes_of[shell].push(hole);
            }
        }
    }
    for (shell, holes) in shells.into_iter().zip(holes_of) {
        for ring in [shell].into_iter().chain(holes) {
            out.push_path(rings.path(ring));
        }
        out.end_part(Kind::Polygon);
    }
}
