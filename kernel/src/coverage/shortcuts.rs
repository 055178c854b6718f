//! The straight edges that simplifying would draw between kept vertices, and what stands in their way.

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::HashMap;

use super::chains::{Chain, Chains};
use crate::positions::Positions;
use crate::{Kind, PackedIndex, Rect, Shape, Xy, segment};

/// The chains between two kept positions.
struct Shortcut {
    /// The place among all points of the one that has the best claim to be straight.
    straightest: Range<usize>,
    /// Whether they are not all the same.
    is_contested: bool,
}

pub struct Shortcuts {
    all: Vec<Shortcut>,
    /// By the numbers of their ends among the obstacles.
    by_ends: HashMap<(u32, u32), u32>,
    points: Vec<Xy>,
    /// The place of an own shape, and that of a shortcut which would leave out some of its vertices.
    taken: Vec<[usize; 2]>,
    /// The kept vertices.
    obstacles: Positions,
    index: PackedIndex,
}

impl Shortcuts {
    /// Those among the first `own` of some `shapes`, by the vertices of each that are kept.
    pub fn of(shapes: &[&Shape], own: usize, is_kept: &impl Fn(usize, usize) -> bool) -> Self {
        let extent = shapes[..own].iter().fold(Rect::EMPTY, |extent, shape| extent.union(&shape.bounds()));
        let mut points = Vec::with_capacity(shapes.iter().map(|shape| shape.xy.len()).sum());
        let (mut all, mut taken) = (Vec::<Shortcut>::new(), Vec::new());
        let mut by_ends = HashMap::with_capacity_and_hasher(3 * shapes.len(), Default::default());
        let (mut obstacles, mut chains) = (Positions::with_capacity(4 * shapes.len()), Chains::default());
        for (number, shape) in shapes.iter().enumerate() {
            shape.parts_of(Kind::Point).for_each(|part| _ = obstacles.add(shape.outline(part)[0]));
            let visit = |Chain { points: chain, .. }: Chain| {
                let mut number_of = |end: Xy| extent.holds(end).then(|| obstacles.add(end));
                let (Some(from), Some(to)) = (number_of(chain[0]), number_of(chain[chain.len() - 1])) else { return };
                let store = |points: &mut Vec<Xy>| {
                    points.extend_from_slice(chain);
                    points.len() - chain.len()..points.len()
                };
                let place = match by_ends.entry((from, to)) {
                    Entry::Vacant(new) => {
                        all.push(Shortcut { straightest: store(&mut points), is_contested: false });
                        *new.insert(all.len() as u32 - 1) as usize
                    }
                    Entry::Occupied(known) => {
                        let shortcut: &mut Shortcut = &mut all[*known.get() as usize];
                        let best = &points[shortcut.straightest.clone()];
                        let are_same = |same, (&a, &b): (&Xy, &Xy)| same & segment::are_same(a, b);
                        if !best.iter().zip(chain).fold(best.len() == chain.len(), are_same) {
                            shortcut.is_contested = true;
                            if claim_of(chain) < claim_of(best) {
                                shortcut.straightest = store(&mut points);
                            }
                        }
                        *known.get() as usize
                    }
                };
                taken.extend((number < own && chain.len() > 2).then_some([number, place]));
            };
            chains.each(shape, |vertex| is_kept(number, vertex), visit);
        }
        let index = PackedIndex::new(&obstacles.iter().map(|&point| Rect::at(point)).collect::<Vec<_>>());
        Self { all, by_ends, points, taken, obstacles, index }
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
        let ends = self.obstacles.find(chain[0]).zip(self.obstacles.find(chain[chain.len() - 1]));
        let best =
            ends.and_then(|ends| self.by_ends.get(&ends)).map(|&place| self.all[place as usize].straightest.clone());
        best.is_none_or(|best| claim_of(&self.points[best]) == claim_of(chain))
    }

    /// Whether the edge between the ends of a stretch would pass over a kept vertex.
    pub fn is_blocked(&self, stretch: &[Xy]) -> bool {
        let (mut is_blocked, mut width) = (false, None);
        self.index.each(&Rect::around(stretch), |at| {
            is_blocked = is_blocked || is_passed_over(self.obstacles[at], stretch, &mut width);
        });
        is_blocked
    }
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
