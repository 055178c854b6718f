//! `--min-width`: the thin pieces of a feature go to their neighbours.

use ogrcut_kernel::PackedIndex;
use ogrcut_kernel::contact::scaled_contact;
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::{GeometryError, Indexed, Scale, Shape, Tolerance, Xy, measure, topology};
use std::collections::BTreeMap;

/// Gives each thin polygon among the `pieces` of a `feature` to the piece that it has the longest border with, smallest
/// first. One with no neighbour stays. `scale_at` says how long a step is near a point.
pub fn give_away(
    pieces: &mut [Shape],
    feature: &Shape,
    width: Tolerance,
    scale_at: &dyn Fn(Xy) -> Scale,
) -> Result<(), GeometryError> {
    let hairline = feature.bounds().hairline();
    let mut polygons: Vec<(usize, Indexed)> = Vec::new();
    for (place, piece) in pieces.iter().enumerate() {
        polygons.extend(piece.parts().map(|part| (place, Indexed::owning(piece.part(part).flat()))));
    }
    let mut waiting: Vec<usize> = (0..polygons.len()).filter(|&at| width.spans(&polygons[at].1.shape)).collect();
    waiting.sort_by(|&a, &b| measure::area(&polygons[a].1.shape).total_cmp(&measure::area(&polygons[b].1.shape)));
    let index = PackedIndex::new(&polygons.iter().map(|(_, polygon)| *polygon.bounds()).collect::<Vec<_>>());
    // Polygons are united only at the end. Until then each has a holder, which is itself at first, and a holder has its members.
    let mut holders = Vec::from_iter(0..polygons.len());
    let mut members: Vec<Vec<usize>> = holders.iter().map(|&own| vec![own]).collect();
    let united = |members: &[usize]| {
        topology::region(&members.iter().map(|&at| &*polygons[at].1.shape).collect::<Vec<_>>(), |cover| {
            !cover.is_empty()
        })
    };
    let mut is_changed = vec![false; pieces.len()];
    for thin in waiting {
        let scale = scale_at(polygons[thin].1.bounds().centre());
        let mut borders = BTreeMap::<usize, f64>::new();
        for own in members[thin].iter().map(|&member| &polygons[member].1) {
            index.each(&own.bounds().grown(hairline), |other| {
                if holders[other] != thin {
                    *borders.entry(holders[other]).or_default() +=
                        scaled_contact(own, &polygons[other].1, 0, hairline, &scale).scaled_length;
                }
            });
        }
        let least = 64.0 * hairline * scale.extremes()[1];
        let longest =
            borders.into_iter().rev().filter(|(_, length)| *length > least).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((taker, _)) = longest else { continue };
        if members[thin].len() > 1 && !width.spans(&united(&members[thin])?) {
            continue;
        }
        let given = std::mem::take(&mut members[thin]);
        given.iter().for_each(|&member| holders[member] = taker);
        members[taker].extend(given);
        [thin, taker].into_iter().for_each(|at| is_changed[polygons[at].0] = true);
    }
    let mut of_piece = vec![Vec::new(); pieces.len()];
    holders.iter().enumerate().for_each(|(member, &holder)| of_piece[polygons[holder].0].push(member));
    for (place, piece) in pieces.iter_mut().enumerate().filter(|(place, _)| is_changed[*place]) {
        *piece = united(&of_piece[place])?;
        piece.orient_like(feature);
        Heights::restore(feature, piece);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use ogrcut_kernel::testing::{assert_same, shape};

    #[test]
    fn a_strip_joins_its_neighbour() {
        let mut pieces = ["POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0))", "POLYGON ((9 0, 10 0, 10 9, 9 9, 9 0))"].map(shape);
        give_away(&mut pieces, &shape("POLYGON ((0 0, 10 0, 10 9, 0 9, 0 0))"), Tolerance::in_plane(2.0), &|_| {
            Scale::ONE
        })
        .unwrap();
        assert_same(&pieces[0], "POLYGON ((0 0, 9 0, 10 0, 10 9, 9 9, 0 9, 0 0))");
        assert!(pieces[1].is_empty());
    }

    #[test]
    fn the_longest_border_is_that_on_the_ground() {
        let [south, east, corner] = [
            "POLYGON ((0 0, 9 0, 9 8, 0 8, 0 0))",
            "POLYGON ((1.5 8, 9 8, 9 19, 1.5 19, 1.5 8))",
            "POLYGON ((0 8, 1.5 8, 1.5 9, 0 9, 0 8))",
        ];
        let whole = shape("POLYGON ((0 0, 9 0, 9 19, 1.5 19, 1.5 9, 0 9, 0 0))");
        for (scale, areas) in [(Scale::ONE, [73.5, 82.5, 0.0]), (Scale([[0.5, 0.0], [0.0, 1.0]]), [72.0, 84.0, 0.0])] {
            let mut pieces = [south, east, corner].map(shape);
            give_away(&mut pieces, &whole, Tolerance::in_plane(2.0), &|_| scale).unwrap();
            assert_eq!(pieces.each_ref().map(measure::area), areas);
        }
    }
}
