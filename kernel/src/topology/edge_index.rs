//! Finding the edges of a linework that lie near each other.
//!
//! Edges are only ever added, so the index is a list of trees, each over the edges of one round.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::linework::{EdgeId, LabelledEdge, Linework};
use super::near_edge::NearEdge;
use super::slant_tree::SlantTree;
use crate::bits::Bits;
use crate::packed_tree::{FewBoxes, PackedTree};
use crate::packing::{FANOUT, packing_order};
use crate::parallel::{self, Lazy};
use crate::{Rect, Tolerance, segment};

/// Consecutive edges lie together, and this many share a box.
const RUN_EDGES: u32 = FANOUT as u32;
/// The edges, or the runs, in one unit of parallel work.
const EDGES_IN_CHUNK: usize = 1 << 15;
const RUNS_IN_CHUNK: usize = 512;

/// Where the boxes of more runs than this meet each one's on average, boxes along the edges do better.
const CROWD: usize = 100;

#[derive(Clone)]
struct EdgeRun {
    edges: Range<EdgeId>,
    bounds: Rect,
    /// The first edge of a monotone chain of one feature's edges that it lies within, if it does. No two edges of such a chain can
    /// cross or snap.
    chain: Option<EdgeId>,
}

/// Edges that follow each other, with the same sides, and all go one way along an axis.
#[derive(Clone, Copy)]
struct MonotoneChain {
    first: EdgeId,
    /// The [`segment::directions`] that all have.
    directions: u8,
}

struct Round {
    runs: Vec<EdgeRun>,
    tree: PackedTree,
    slant_tree: Lazy<SlantTree>,
}

#[derive(Default)]
pub struct EdgeIndex {
    rounds: Vec<Round>,
    indexed: EdgeId,
}

fn runs_of(linework: &Linework, edges: Range<EdgeId>) -> Vec<EdgeRun> {
    let (mut runs, mut first) = (Vec::new(), edges.start);
    let mut chain = MonotoneChain { first, directions: 0 };
    while first < edges.end {
        let (mut bounds, mut directions, mut end) = (Rect::EMPTY, u8::MAX, first);
        let follows = |id: EdgeId| linework.edges[id as usize - 1].ends[1] == linework.edges[id as usize].ends[0];
        let mut has_same_sides = true;
        while end == first || (end < edges.end.min(first + RUN_EDGES) && follows(end)) {
            let [from, to] = linework.ends_of(end);
            bounds = bounds.union(&Rect::spanning(from, to));
            directions &= segment::directions([from, to]);
            has_same_sides &= linework.have_same_sides(first, end);
            end += 1;
        }
        directions &= if has_same_sides { u8::MAX } else { 0 };
        let goes_on =
            chain.directions & directions != 0 && follows(first) && linework.have_same_sides(chain.first, first);
        chain = match goes_on {
            true => MonotoneChain { directions: chain.directions & directions, ..chain },
            false => MonotoneChain { first, directions },
        };
        runs.push(EdgeRun { edges: first..end, bounds, chain: (directions != 0).then_some(chain.first) });
        first = end;
    }
    runs
}

/// The live edges of a run whose boxes meet `near`.
#[inline]
fn edges_near<'a>(linework: &'a Linework, run: &EdgeRun, near: &Rect) -> impl Iterator<Item = NearEdge> + use<'a> {
    let first = run.edges.start;
    let is_near = |edge: &LabelledEdge| {
        let [from, to] = edge.ends.map(|end| linework.points[end as usize]);
        edge.is_live() & Rect::spanning(from, to).meets(near)
    };
    let places = Bits::of(linework.edges[first as usize..run.edges.end as usize].iter().map(is_near));
    places.map(move |place| NearEdge::of(linework, first + place as EdgeId))
}

impl EdgeIndex {
    /// Starts a round, of the edges that were added since the last.
    pub fn add_new_edges(&mut self, linework: &Linework) {
        let first = std::mem::replace(&mut self.indexed, linework.edges.len() as EdgeId);
        let of_some = |new: Range<usize>| runs_of(linework, first + new.start as EdgeId..first + new.end as EdgeId);
        let runs = parallel::map_ranges((self.indexed - first) as usize, EDGES_IN_CHUNK, of_some).concat();
        let order = packing_order(0..runs.len() as u32, |number| runs[number].bounds.centre());
        let runs: Vec<EdgeRun> = order.into_iter().map(|number| runs[number as usize].clone()).collect();
        let tree = PackedTree::new(runs.iter().map(|run| run.bounds));
        self.rounds.push(Round { runs, tree, slant_tree: Lazy::default() });
    }

    /// Visits once each pair of live edges whose boxes are within `reach` or rounding, and of which one is of the last
    /// round; but maybe not those in one feature's monotone chain. What is found comes in an order that does not depend on threads.
    ///
    /// If it [`Self::is_crowded`], the search goes by the edges themselves, and visits only those that come within reach.
    pub fn new_pairs<T: Default + Send>(
        &self,
        linework: &Linework,
        is_crowded: bool,
        reach: Tolerance,
        visit: impl Fn(&NearEdge, &NearEdge, &mut T) + Send + Sync,
    ) -> Vec<T> {
        self.new_pairs_until(&AtomicBool::new(false), linework, is_crowded, reach, visit)
    }

    /// Whether any of [`Self::new_pairs`] passes a `test`. It stops at the first: a heap has as many as the square of its edges.
    pub fn any_new_pair(&self, linework: &Linework, test: impl Fn(&NearEdge, &NearEdge) -> bool + Send + Sync) -> bool {
        let is_found = AtomicBool::new(false);
        self.new_pairs_until(&is_found, linework, self.is_crowded(), Tolerance::NONE, |a, b, _: &mut ()| {
            if test(a, b) {
                is_found.store(true, Relaxed);
            }
        });
        is_found.into_inner()
    }

    fn new_pairs_until<T: Default + Send>(
        &self,
        is_done: &AtomicBool,
        linework: &Linework,
        is_crowded: bool,
        reach: Tolerance,
        visit: impl Fn(&NearEdge, &NearEdge, &mut T) + Send + Sync,
    ) -> Vec<T> {
        let Some(last) = self.rounds.last() else { return Vec::new() };
        if is_crowded {
            return self.crowded_pairs(is_done, linework, &last.runs, reach, &visit);
        }
        parallel::map_chunks(&last.runs, RUNS_IN_CHUNK, |runs| {
            let mut found = T::default();
            let mut ours = Vec::new();
            let mut others: [Vec<&EdgeRun>; FANOUT] = Default::default();
            for few in runs.chunks(FANOUT).take_while(|_| !is_done.load(Relaxed)) {
                self.earlier_runs_near(few, reach, &mut others);
                for (run, others) in few.iter().zip(&others).filter(|(_, others)| !others.is_empty()) {
                    ours.clear();
                    ours.extend(NearEdge::live(linework, run.edges.clone()));
                    let margin = reach.margin(&run.bounds);
                    let near = run.bounds.grown(margin);
                    let boxes = FewBoxes::new(ours.iter().map(|edge| edge.bounds.grown(margin)));
                    for other in others {
                        for theirs in edges_near(linework, other, &near) {
                            let meeting = boxes.meeting(&theirs.bounds).map(|place| &ours[place]);
                            for edge in meeting.filter(|edge| edge.id > theirs.id) {
                                visit(&theirs, edge, &mut found);
                            }
                        }
                    }
                }
            }
            found
        })
    }

    /// Whether the boxes of the last round meet very many others, by a sample. A few runs are no crowd, however long they are.
    pub fn is_crowded(&self) -> bool {
        const STRIDE: usize = 61;
        let (runs, mut met) = (self.rounds.last().map_or(&[][..], |last| &last.runs), 0);
        for run in runs.iter().step_by(STRIDE) {
            self.rounds.iter().for_each(|round| round.tree.each(&run.bounds, |_| met += STRIDE));
        }
        met > CROWD * runs.len().max(self.indexed as usize / FANOUT / FANOUT)
    }

    fn crowded_pairs<T: Default + Send>(
        &self,
        is_done: &AtomicBool,
        linework: &Linework,
        runs: &[EdgeRun],
        reach: Tolerance,
        visit: &(dyn Fn(&NearEdge, &NearEdge, &mut T) + Sync),
    ) -> Vec<T> {
        let edges_of =
            |round: &Round| round.runs.iter().flat_map(|run| NearEdge::live(linework, run.edges.clone())).collect();
        let trees: Vec<_> =
            self.rounds.iter().map(|round| round.slant_tree.get(|| SlantTree::new(edges_of(round)))).collect();
        parallel::map_chunks(runs, RUNS_IN_CHUNK, |runs| {
            let mut found = T::default();
            let runs = runs.iter().take_while(|_| !is_done.load(Relaxed));
            for edge in runs.flat_map(|run| NearEdge::live(linework, run.edges.clone())) {
                let margin = reach.margin(&edge.bounds);
                let near = edge.bounds.grown(margin);
                for tree in &trees {
                    tree.each(edge.points, 2.0 * margin, &mut |theirs| {
                        if theirs.id < edge.id
                            && theirs.bounds.meets(&near)
                            && linework.edges[theirs.id as usize].is_live()
                        {
                            visit(theirs, &edge, &mut found);
                        }
                    });
                }
            }
            found
        })
    }

    /// For each of a few runs that lie together, those within `reach` that were not added after it, nor are in its chain. One search
    /// does for all.
    fn earlier_runs_near<'a>(&'a self, few: &[EdgeRun], reach: Tolerance, found: &mut [Vec<&'a EdgeRun>; FANOUT]) {
        let reaches = || few.iter().map(|run| run.bounds.grown(reach.margin(&run.bounds)));
        let boxes = FewBoxes::new(reaches());
        let around = reaches().fold(Rect::EMPTY, |all, bounds| all.union(&bounds));
        found.iter_mut().for_each(Vec::clear);
        for round in &self.rounds {
            round.tree.each(&around, |number| {
                let other = &round.runs[number];
                let counts = |run: &EdgeRun| {
                    (other.edges.start <= run.edges.start) & (run.chain.is_none() | (run.chain != other.chain))
                };
                for place in boxes.meeting(&other.bounds).filter(|&place| counts(&few[place])) {
                    found[place].push(other);
                }
            });
        }
    }

    /// Visits the live edges whose boxes meet `near`.
    pub fn each_edge(&self, linework: &Linework, near: &Rect, mut visit: impl FnMut(&NearEdge)) {
        for round in &self.rounds {
            round.tree.each(near, |number| {
                edges_near(linework, &round.runs[number], near).for_each(|edge| visit(&edge));
            });
        }
    }
}
