//! The straight edges that simplifying would draw between kept vertices, and what stands in their way.

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::HashMap;

use super::nodes::each_chain;
use crate::{PackedIndex, Rect, Shape, Xy, segment};

/// The chains between two kept positions.
struct Shortcut {
    /// The place among all points of the one that has the best claim to be straight.
    straightest: Range<usize>,
    /// Whether they are not all the same.
    is_contested: bool,
}

pub struct Shortcuts {
    all: Vec<Shortcut>,
    by_ends: HashMap<[[u64; 2]; 2], usize>,
    points: Vec<Xy>,
    /// The place of an own shape, and that of a shortcut which would leave out some of its vertices.
    taken: Vec<[usize; 2]>,
    /// The kept vertices.
    obstacles: Vec<Rect>,
    index: PackedIndex,
}

impl Shortcuts {
    /// Those among the first `own` of some `shapes`, by the vertices of each that are kept.
    pub fn of(shapes: &[&Shape], own: usize, is_kept: &impl Fn(usize, usize) -> bool) -> Self {
        let extent = shapes[..own].iter().fold(Rect::EMPTY, |extent, shape| extent.union(&shape.bounds()));
        let (mut all, mut points, mut taken) = (Vec::<Shortcut>::new(), Vec::new(), Vec::new());
        let mut by_ends = HashMap::with_capacity_and_hasher(2 * shapes.len(), Default::default());
        let (mut kept, mut marks) = (Vec::new(), Vec::new());
        for (number, shape) in shapes.iter().enumerate() {
            marks.clear();
            marks.extend((0..shape.xy.len()).map(|vertex| is_kept(number, vertex)));
            let own_kept = shape.xy.iter().zip(&marks).filter(|(point, is_kept)| **is_kept && extent.holds(**point));
            kept.extend(own_kept.map(|(&point, _)| segment::bits(point)));
            each_chain(
                shape,
                |vertex| marks[vertex],
                |chain| {
                    let chain = &chain.points[..];
                    if !extent.holds(chain[0]) {
                        return;
                    }
                    let store = |points: &mut Vec<Xy>| {
                        points.extend_from_slice(chain);
                        points.len() - chain.len()..points.len()
                    };
                    let place = match by_ends.entry(ends_of(chain)) {
                        Entry::Vacant(new) => {
                            all.push(Shortcut { straightest: store(&mut points), is_contested: false });
                            *new.insert(all.len() - 1)
                        }
                        Entry::Occupied(known) => {
                            let shortcut: &mut Shortcut = &mut all[*known.get()];
                            let best = &points[shortcut.straightest.clone()];
                            shortcut.is_contested |= best != chain;
                            if claim_of(chain) < claim_of(best) {
                                shortcut.straightest = store(&mut points);
                            }
                            *known.get()
                        }
                    };
                    taken.extend((number < own && chain.len() > 2).then_some([number, place]));
                },
            );
        }
        kept.sort_unstable();
        kept.dedup();
        let obstacles: Vec<Rect> = kept.into_iter().map(|bits| Rect::at(bits.map(f64::from_bits))).collect();
        Self { all, by_ends, points, taken, index: PackedIndex::new(&obstacles), obstacles }
    }

    /// The places, ascending, of the own shapes that may not take all their shortcuts. A shared border is tested once.
    pub fn doubtful_shapes(&self) -> Vec<usize> {
        let mut verdicts = vec![None; self.all.len()];
        let mut is_doubtful = |place: usize| {
            let Shortcut { straightest, is_contested } = &self.all[place];
            *verdicts[place].get_or_insert_with(|| *is_contested || self.is_blocked(&self.points[straightest.clone()]))
        };
        let by_shape = self.taken.chunk_by(|a, b| a[0] == b[0]);
        by_shape.filter(|own| own.iter().any(|&[_, place]| is_doubtful(place))).map(|own| own[0][0]).collect()
    }

    /// Of the chains between the same ends as one of an own shape, only those with the best claim may become straight.
    pub fn has_best_claim(&self, chain: &[Xy]) -> bool {
        claim_of(&self.points[self.all[self.by_ends[&ends_of(chain)]].straightest.clone()]) == claim_of(chain)
    }

    /// Whether the edge between the ends of a stretch would pass over a kept vertex.
    pub fn is_blocked(&self, stretch: &[Xy]) -> bool {
        let (mut is_blocked, mut width) = (false, None);
        self.index.each(&Rect::around(stretch), |at| {
            is_blocked = is_blocked || is_passed_over(self.obstacles[at].min, stretch, &mut width);
        });
        is_blocked
    }
}

fn ends_of(chain: &[Xy]) -> [[u64; 2]; 2] {
    [chain[0], chain[chain.len() - 1]].map(segment::bits)
}

/// The lesser is the better.
fn claim_of(chain: &[Xy]) -> (usize, [u64; 2]) {
    (chain.len(), segment::bits(chain[1]))
}

/// Whether a point lies on or between a `stretch` and the edge between its ends. `width` keeps the square of how far apart
/// those two get.
fn is_passed_over(point: Xy, stretch: &[Xy], width: &mut Option<f64>) -> bool {
    let [start, end] = [stretch[0], stretch[stretch.len() - 1]];
    if point == start || point == end {
        return start == end;
    }
    let offset = |&vertex: &Xy| segment::distance_squared_to_edge(start, end, vertex);
    let width = *width.get_or_insert_with(|| stretch.iter().map(offset).fold(0.0, f64::max));
    if offset(&point) > 2.0 * width + Rect::spanning(start, end).hairline().powi(2) {
        return false;
    }
    let mut winding = 0;
    for [a, b] in stretch.array_windows().copied().chain([[end, start]]) {
        let passes = (a[1] > point[1]) != (b[1] > point[1]);
        let is_near = Rect::spanning(a, b).holds(point);
        if passes || is_near {
            let side = segment::orient(a, b, point);
            if side == 0.0 && is_near {
                return true;
            }
            if passes && (side > 0.0) == (b[1] > a[1]) {
                winding += if side > 0.0 { 1 } else { -1 };
            }
        }
    }
    winding != 0
}
