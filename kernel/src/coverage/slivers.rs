//! Eliminating the small polygons of a coverage, as QGIS's Eliminate does. The smallest goes first, to the neighbour
//! that it has the longest border with, and the result is a coverage again.

use std::collections::{BTreeMap, BTreeSet};

use super::{Boundary, Coverage, PolygonId};
use crate::{GeometryError, Shape, Xy, topology};

/// A polygon, with those that it has taken in.
struct Holding {
    size: f64,
    members: Vec<PolygonId>,
    /// The length of its border with each other.
    borders: BTreeMap<PolygonId, f64>,
}

pub struct Merging<'a> {
    /// A coverage.
    pub shapes: &'a [&'a Shape],
    /// The size of a polygon that is small, and `None` for any other.
    pub small_size: &'a dyn Fn(PolygonId) -> Option<f64>,
    /// What small ones must add up to, to be small no more.
    pub enough: f64,
    pub may_take: &'a dyn Fn(usize) -> bool,
    pub length: &'a dyn Fn(&[Xy]) -> f64,
}

/// The shapes that change, flat and by their places; and each polygon that went to another, with that one's place.
pub type Merged = (BTreeMap<usize, Shape>, Vec<(PolygonId, usize)>);

impl Merging<'_> {
    /// The smallest goes first. One with no neighbour stays.
    pub fn merge(&self) -> Result<Merged, GeometryError> {
        let mut holdings = self.holdings();
        let mut waiting: BTreeSet<(u64, PolygonId)> =
            holdings.iter().map(|(&polygon_id, holding)| (holding.size.to_bits(), polygon_id)).collect();
        while let Some((_, polygon_id)) = waiting.pop_first().filter(|(size, _)| f64::from_bits(*size) < self.enough) {
            let longest = holdings[&polygon_id].borders.iter().rev().max_by(|a, b| a.1.total_cmp(b.1));
            let Some((&taker, _)) = longest else { continue };
            let Some(given) = holdings.remove(&polygon_id) else { continue };
            for (&other, &length) in &given.borders {
                holdings.entry(other).and_modify(|holding| _ = holding.borders.remove(&polygon_id));
                for [from, to] in [[other, taker], [taker, other]].into_iter().filter(|_| other != taker) {
                    holdings.entry(from).and_modify(|holding| *holding.borders.entry(to).or_default() += length);
                }
            }
            holdings.entry(taker).and_modify(|holding| {
                waiting.remove(&(holding.size.to_bits(), taker));
                holding.size += given.size;
                holding.members.extend(given.members);
                waiting.insert((holding.size.to_bits(), taker));
            });
        }
        let members = holdings
            .iter()
            .flat_map(|(polygon_id, holding)| holding.members.iter().map(|&own| (own, polygon_id.shape)));
        let moves: BTreeMap<PolygonId, usize> =
            members.filter(|(polygon_id, taker)| polygon_id.shape != *taker).collect();
        Ok((self.outlines(&moves)?, moves.into_iter().collect()))
    }

    /// The small polygons and their neighbours.
    fn holdings(&self) -> BTreeMap<PolygonId, Holding> {
        let coverage = Coverage::of(self.shapes);
        let mut sizes = BTreeMap::new();
        let mut holdings = BTreeMap::new();
        for (arc, sides) in coverage.sides.iter().enumerate() {
            let [Some(left), Some(right)] = *sides else { continue };
            let both = [left, right]
                .map(|polygon_id| *sizes.entry(polygon_id).or_insert_with(|| (self.small_size)(polygon_id)));
            if both == [None; 2] || !(self.may_take)(left.shape) || !(self.may_take)(right.shape) {
                continue;
            }
            let length = (self.length)(coverage.arcs.path(arc));
            for ([polygon_id, other], size) in [[left, right], [right, left]].into_iter().zip(both) {
                let new = || Holding {
                    size: size.unwrap_or(f64::INFINITY),
                    members: vec![polygon_id],
                    borders: BTreeMap::new(),
                };
                *holdings.entry(polygon_id).or_insert_with(new).borders.entry(other).or_default() += length;
            }
        }
        holdings
    }

    fn outlines(&self, moves: &BTreeMap<PolygonId, usize>) -> Result<BTreeMap<usize, Shape>, GeometryError> {
        let mut heaps = BTreeMap::new();
        for shape in moves.iter().flat_map(|(polygon_id, &taker)| [polygon_id.shape, taker]) {
            let stays = |&part: &usize| !moves.contains_key(&PolygonId { shape, part });
            heaps
                .entry(shape)
                .or_insert_with(|| self.shapes[shape].select(self.shapes[shape].parts().filter(stays)).flat());
        }
        for (polygon_id, &taker) in moves {
            heaps.entry(taker).and_modify(|heap| heap.append_part(self.shapes[polygon_id.shape], polygon_id.part));
        }
        heaps
            .into_iter()
            .map(|(at, heap)| Ok((at, topology::enclosed(&Boundary::of(&[&heap], |_| 0).lines)?)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure;
    use crate::testing::{assert_same, shape};

    #[test]
    fn a_sliver_goes_to_its_longest_border_and_an_islet_stays() {
        let shapes = [
            "POLYGON ((0 0, 5 0, 5 9, 0 9, 0 0))",
            "MULTIPOLYGON (((5 0, 6 0, 6 4, 5 9, 5 0)), ((20 0, 21 0, 21 1, 20 0)))",
            "POLYGON ((6 0, 12 0, 6 4, 6 0))",
        ]
        .map(shape);
        let small_size = |polygon_id: PolygonId| {
            Some(measure::part_area(&shapes[polygon_id.shape], polygon_id.part)).filter(|&area| area < 9.0)
        };
        let (shapes, length) = (&shapes.each_ref(), &measure::path_length);
        let (outlines, moves) =
            Merging { shapes, small_size: &small_size, enough: 9.0, may_take: &|_| true, length }.merge().unwrap();
        assert_eq!(moves, [(PolygonId { shape: 1, part: 0 }, 0)]);
        assert_same(&outlines[&0], "POLYGON ((0 0, 5 0, 6 0, 6 4, 5 9, 0 9, 0 0))");
        assert_same(&outlines[&1], "POLYGON ((20 0, 21 0, 21 1, 20 0))");
    }
}
