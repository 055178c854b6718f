//! Cancelling each edge against one that runs the other way between the same two positions.
//!
//! Edges are found by hash. A shared border is the same vertices in reverse, so once one of its edges is found, the rest
//! are followed with no search.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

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
    /// For each hash, the last edge that was left waiting for its match; and for each edge, the one before it there.
    last_waiting: Vec<u32>,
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
        Self { xy, is_unmatched, last_waiting: vec![END as u32; count], earlier: vec![END as u32; count] }
    }

    /// Matches an edge and those that follow it with earlier ones, or else lets it wait. Returns the next edge to offer.
    #[inline]
    fn offer(&mut self, edge: usize) -> usize {
        let [from, to] = [self.xy[edge], self.xy[edge + 1]];
        if are_same(from, to) {
            self.is_unmatched[edge] = false;
            return edge + 1;
        }
        let [a, b] = [from, to].map(|end| FixedState::default().hash_one(segment::bits(end)));
        let slot = (((a.wrapping_add(b) >> 32) * self.last_waiting.len() as u64) >> 32) as usize;
        match self.reverse_of([from, to], slot) {
            Some(reverse) => self.follow(edge, reverse),
            None => {
                self.earlier[edge] = std::mem::replace(&mut self.last_waiting[slot], edge as u32);
                edge + 1
            }
        }
    }

    /// An edge that waits in a `slot`, and runs from the second of two positions to the first. Those that have been matched
    /// leave the list on the way.
    #[inline]
    fn reverse_of(&mut self, [from, to]: [Xy; 2], slot: usize) -> Option<usize> {
        let (mut later, mut other) = (END, self.last_waiting[slot] as usize);
        while other != END {
            let [their_from, their_to] = [self.xy[other], self.xy[other + 1]];
            if !self.is_unmatched[other] {
                let next = self.earlier[other];
                *(if later == END { &mut self.last_waiting[slot] } else { &mut self.earlier[later] }) = next;
            } else if are_same(their_from, to) & are_same(their_to, from) {
                return Some(other);
            } else if are_same(their_from, from) & are_same(their_to, to) {
                // A reverse would have cancelled this one.
                return None;
            } else {
                later = other;
            }
            other = self.earlier[other] as usize;
        }
        None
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
