//! The edges of a noded linework, gathered into arcs. Nearly all vertices lie within an arc, so faces are linked and walked in far
//! fewer steps than there are edges.

use std::ops::Range;

use super::linework::{EdgeId, Linework, NONE};
use crate::parallel;

/// The edges in one unit of parallel work. No arc passes from one to the next.
const EDGES_IN_CHUNK: usize = 1 << 15;

pub type ArcId = u32;

/// Consecutive edges that have the same sides, and meet no other edge on the way. It need not end at a junction.
#[derive(Clone)]
pub struct Arc {
    pub edges: Range<EdgeId>,
    /// Its least x.
    pub west: f64,
}

pub struct Arcs {
    pub all: Vec<Arc>,
    /// The arc of each edge; [`NONE`] if it divides nothing.
    pub of_edge: Vec<ArcId>,
}

impl Arcs {
    pub fn of(linework: &Linework) -> Self {
        let of_some = |edges: Range<usize>| arcs_among(linework, edges.start as EdgeId..edges.end as EdgeId);
        let all = parallel::map_ranges(linework.edges.len(), EDGES_IN_CHUNK, of_some).concat();
        let mut of_edge = vec![NONE; linework.edges.len()];
        for (arc, id) in all.iter().zip(0..) {
            of_edge[arc.edges.start as usize..arc.edges.end as usize].fill(id);
        }
        Self { all, of_edge }
    }
}

fn arcs_among(linework: &Linework, edges: Range<EdgeId>) -> Vec<Arc> {
    let (mut arcs, mut next) = (Vec::new(), edges.start);
    while next < edges.end {
        let (first, mut west) = (next, linework.ends_of(next)[0][0]);
        loop {
            let [x, _] = linework.ends_of(next)[1];
            west = if x < west { x } else { west };
            next += 1;
            if next == edges.end || !linework.continues(next) {
                break;
            }
        }
        arcs.extend(linework.divides(first).then_some(Arc { edges: first..next, west }));
    }
    arcs
}
