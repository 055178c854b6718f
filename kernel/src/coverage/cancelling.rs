//! Cancelling each edge against one that runs the other way between the same two positions.
//!
//! Edges are found by hash. A shared border is the same vertices in reverse, so once one of its edges is found, the rest
//! are followed with no search.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::boundary::Run;
use crate::Xy;
use crate::segment::{self, are_same};

/// Ends a list of edges. It is the place of no edge.
const END: usize = 0;

/// Paths laid end to end, each with its land on its left. An edge goes by the place of its first vertex.
struct Edges {
    xy: Vec<Xy>,
    /// False too where no edge starts.
    is_unmatched: Vec<bool>,
    /// For each two positions, the last edge between them that was left waiting for its match; and for each edge, the one that
    /// waited there before it. Those that still wait all run the same way.
    last_waiting: HashTable<u32>,
    earlier: Vec<u32>,
}

/// What is left of some `runs`, in their order. An edge of no length is not.
pub fn cancel<'a>(runs: &[Run<'a>]) -> Vec<Run<'a>> {
    let mut edges = Edges::of(runs);
    let mut edge = END + 1;
    while edge < edges.xy.len() {
        edge = if edges.is_unmatched[edge] { edges.offer(edge) } else { edge + 1 };
    }
    let (mut left, mut flags) = (Vec::new(), &mut edges.is_unmatched[END + 1..]);
    for run in runs {
        let own;
        (own, flags) = flags.split_at_mut(run.path.len());
        if !own.iter().fold(false, |any, &is_unmatched| any | is_unmatched) {
            continue;
        }
        if !run.has_land_on_left {
            own[..run.path.len() - 1].reverse();
        }
        let mut first = 0;
        for alike in own.chunk_by(|a, b| a == b) {
            left.extend(alike[0].then(|| Run { path: &run.path[first..=first + alike.len()], ..*run }));
            first += alike.len();
        }
    }
    left
}

impl Edges {
    fn of(runs: &[Run]) -> Self {
        let count = 1 + runs.iter().map(|run| run.path.len()).sum::<usize>();
        let (mut xy, mut is_unmatched) = (Vec::with_capacity(count), vec![true; count]);
        xy.push([0.0; 2]);
        is_unmatched[END] = false;
        for run in runs {
            if run.has_land_on_left {
                xy.extend_from_slice(run.path);
            } else {
                xy.extend(run.path.iter().rev());
            }
            is_unmatched[xy.len() - 1] = false;
        }
        Self { xy, is_unmatched, last_waiting: HashTable::with_capacity(count), earlier: vec![END as u32; count] }
    }

    /// Matches an edge and those that follow it with earlier ones, or else lets it wait. Returns the next edge to offer.
    #[inline]
    fn offer(&mut self, edge: usize) -> usize {
        let [from, to] = [self.xy[edge], self.xy[edge + 1]];
        if are_same(from, to) {
            self.is_unmatched[edge] = false;
            return edge + 1;
        }
        let Self { xy, is_unmatched, last_waiting, earlier } = self;
        let ends = |&edge: &u32| [xy[edge as usize], xy[edge as usize + 1]];
        let is_alike = |[a, b]: [Xy; 2]| (are_same(a, from) & are_same(b, to)) | (are_same(a, to) & are_same(b, from));
        let last = match last_waiting.entry(
            hash_of([from, to]),
            |other| is_alike(ends(other)),
            |other| hash_of(ends(other)),
        ) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(edge as u32);
                return edge + 1;
            }
        };
        // Those that have been matched leave the list, but for its first, which stands for the two positions.
        while !is_unmatched[*last as usize] && earlier[*last as usize] as usize != END {
            *last = earlier[*last as usize];
        }
        let other = *last as usize;
        if is_unmatched[other] && are_same(xy[other], to) {
            return self.follow(edge, other);
        }
        earlier[edge] = std::mem::replace(last, edge as u32);
        edge + 1
    }

    /// Cancels two edges, and their paths onward for as long as those run together. Returns the edge at which they part.
    #[inline]
    fn follow(&mut self, mut edge: usize, mut reverse: usize) -> usize {
        loop {
            (self.is_unmatched[edge], self.is_unmatched[reverse]) = (false, false);
            (edge, reverse) = (edge + 1, reverse - 1);
            if !(self.is_unmatched[edge] && self.is_unmatched[reverse] && are_same(self.xy[reverse], self.xy[edge + 1]))
            {
                return edge;
            }
        }
    }
}

/// The same whichever way the edge runs.
#[inline]
fn hash_of(ends: [Xy; 2]) -> u64 {
    let [a, b] = ends.map(segment::bits).map(|[x, y]| FixedState::default().hash_one((x, y)));
    a.wrapping_add(b)
}
