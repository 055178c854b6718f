//! Giving small polygons to the neighbour that each has the longest border with.

use std::collections::{BTreeMap, BTreeSet};

use super::{Coverage, Plot, Rim};
use crate::geom::{Fault, Shape, Xy, topology};

/// A polygon, with those that it has taken in.
struct Holding {
    size: f64,
    members: Vec<Plot>,
    /// The length of its border with each other.
    borders: BTreeMap<Plot, f64>,
}

pub struct Merging<'a> {
    /// A coverage.
    pub shapes: &'a [&'a Shape],
    /// The size of a polygon that is small, and `None` for any other.
    pub small_size: &'a dyn Fn(Plot) -> Option<f64>,
    /// What small ones must add up to, to be small no more.
    pub enough: f64,
    pub may_take: &'a dyn Fn(usize) -> bool,
    pub length: &'a dyn Fn(&[Xy]) -> f64,
}

/// The shapes that change, flat and by their places; and each polygon that went to another, with that one's place.
pub type Merged = (BTreeMap<usize, Shape>, Vec<(Plot, usize)>);

impl Merging<'_> {
    /// The smallest goes first. One with no neighbour stays.
    pub fn merge(&self) -> Result<Merged, Fault> {
        let mut holdings = self.holdings();
        let mut waiting: BTreeSet<(u64, Plot)> =
            holdings.iter().map(|(&plot, holding)| (holding.size.to_bits(), plot)).collect();
        while let Some((_, plot)) = waiting.pop_first().filter(|(size, _)| f64::from_bits(*size) < self.enough) {
            let longest = holdings[&plot].borders.iter().rev().max_by(|a, b| a.1.total_cmp(b.1));
            let Some((&taker, _)) = longest else { continue };
            let Some(given) = holdings.remove(&plot) else { continue };
            for (&other, &length) in &given.borders {
                holdings.entry(other).and_modify(|holding| _ = holding.borders.remove(&plot));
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
        let members = holdings.iter().flat_map(|(plot, holding)| holding.members.iter().map(|&own| (own, plot.shape)));
        let moves: BTreeMap<Plot, usize> = members.filter(|(plot, taker)| plot.shape != *taker).collect();
        Ok((self.outlines(&moves)?, moves.into_iter().collect()))
    }

    /// The small polygons and their neighbours.
    fn holdings(&self) -> BTreeMap<Plot, Holding> {
        let coverage = Coverage::of(self.shapes);
        let mut sizes = BTreeMap::new();
        let mut holdings = BTreeMap::new();
        for (arc, sides) in coverage.sides.iter().enumerate() {
            let [Some(left), Some(right)] = *sides else { continue };
            let both = [left, right].map(|plot| *sizes.entry(plot).or_insert_with(|| (self.small_size)(plot)));
            if both == [None; 2] || !(self.may_take)(left.shape) || !(self.may_take)(right.shape) {
                continue;
            }
            let length = (self.length)(coverage.arcs.path(arc));
            for ([plot, other], size) in [[left, right], [right, left]].into_iter().zip(both) {
                let new =
                    || Holding { size: size.unwrap_or(f64::INFINITY), members: vec![plot], borders: BTreeMap::new() };
                *holdings.entry(plot).or_insert_with(new).borders.entry(other).or_default() += length;
            }
        }
        holdings
    }

    fn outlines(&self, moves: &BTreeMap<Plot, usize>) -> Result<BTreeMap<usize, Shape>, Fault> {
        let mut heaps = BTreeMap::new();
        for shape in moves.iter().flat_map(|(plot, &taker)| [plot.shape, taker]) {
            let stays = |&part: &usize| !moves.contains_key(&Plot { shape, part });
            heaps
                .entry(shape)
                .or_insert_with(|| self.shapes[shape].select(self.shapes[shape].parts().filter(stays)).flat());
        }
        for (plot, &taker) in moves {
            heaps.entry(taker).and_modify(|heap| heap.append_part(self.shapes[plot.shape], plot.part));
        }
        heaps.into_iter().map(|(at, heap)| Ok((at, topology::enclosed(&Rim::of(&[&heap], |_| 0).lines)?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::measure;
    use crate::geom::testing::{assert_same, shape};

    #[test]
    fn a_sliver_goes_to_its_longest_border_and_an_islet_stays() {
        let shapes = [
            "POLYGON ((0 0, 5 0, 5 9, 0 9, 0 0))",
            "MULTIPOLYGON (((5 0, 6 0, 6 4, 5 9, 5 0)), ((20 0, 21 0, 21 1, 20 0)))",
            "POLYGON ((6 0, 12 0, 6 4, 6 0))",
        ]
        .map(shape);
        let small_size =
            |plot: Plot| Some(measure::part_area(&shapes[plot.shape], plot.part)).filter(|&area| area < 9.0);
        let (shapes, length) = (&shapes.each_ref(), &measure::path_length);
        let (outlines, moves) =
            Merging { shapes, small_size: &small_size, enough: 9.0, may_take: &|_| true, length }.merge().unwrap();
        assert_eq!(moves, [(Plot { shape: 1, part: 0 }, 0)]);
        assert_same(&outlines[&0], "POLYGON ((0 0, 5 0, 6 0, 6 4, 5 9, 0 9, 0 0))");
        assert_same(&outlines[&1], "POLYGON ((20 0, 21 0, 21 1, 20 0))");
    }
}
