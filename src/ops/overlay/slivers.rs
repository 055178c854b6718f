//! `--min-width`: the thin pieces of a feature go to their neighbours.

use crate::geom::contact::scaled_contact;
use crate::geom::heights::Heights;
use crate::geom::{Fault, Indexed, Reach, Scale, Shape, Xy, measure, topology};

/// Gives each thin polygon among the `pieces` of a `feature` to the piece that it has the longest border with, smallest
/// first. One with no neighbour stays. `scale_at` says how long a step is near a point.
pub fn give_away(
    pieces: &mut [Shape],
    feature: &Shape,
    width: Reach,
    scale_at: &dyn Fn(Xy) -> Scale,
) -> Result<(), Fault> {
    let hairline = feature.bounds().hairline();
    let mut polygons: Vec<(usize, Indexed)> = Vec::new();
    for (place, piece) in pieces.iter().enumerate() {
        polygons.extend(piece.parts().map(|part| (place, Indexed::owning(piece.part(part).flat()))));
    }
    let mut waiting: Vec<usize> = (0..polygons.len()).filter(|&at| width.spans(&polygons[at].1.shape)).collect();
    waiting.sort_by(|&a, &b| measure::area(&polygons[a].1.shape).total_cmp(&measure::area(&polygons[b].1.shape)));
    let mut is_changed = vec![false; pieces.len()];
    for thin in waiting {
        let own = &polygons[thin].1;
        let near = own.bounds().grown(hairline);
        let others =
            (0..polygons.len()).rev().filter(|&other| other != thin && polygons[other].1.bounds().meets(&near));
        let scale = scale_at(near.centre());
        let border = |other: usize| {
            let index = &polygons[other].1;
            (
                index
                    .shape
                    .parts()
                    .map(|part| scaled_contact(own, index, part, hairline, &scale).scaled_length)
                    .sum::<f64>(),
                other,
            )
        };
        let least = 64.0 * hairline * scale.extremes()[1];
        let longest = others.map(border).filter(|(length, _)| *length > least).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, taker)) = longest.filter(|_| width.spans(&own.shape)) else { continue };
        let united = topology::region(&[&own.shape, &polygons[taker].1.shape], |cover| !cover.is_empty())?;
        (polygons[taker].1, polygons[thin].1) = (Indexed::owning(united), Indexed::owning(Shape::default()));
        [thin, taker].into_iter().for_each(|at| is_changed[polygons[at].0] = true);
    }
    for (place, piece) in pieces.iter_mut().enumerate().filter(|(place, _)| is_changed[*place]) {
        let own: Vec<&Shape> = polygons.iter().filter(|it| it.0 == place).map(|it| &*it.1.shape).collect();
        *piece = topology::region(&own, |cover| !cover.is_empty())?;
        piece.orient_like(feature);
        Heights::restore(feature, piece);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::testing::{assert_same, shape};

    #[test]
    fn a_strip_joins_its_neighbour() {
        let mut pieces = ["POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0))", "POLYGON ((9 0, 10 0, 10 9, 9 9, 9 0))"].map(shape);
        give_away(&mut pieces, &shape("POLYGON ((0 0, 10 0, 10 9, 0 9, 0 0))"), Reach::in_plane(2.0), &|_| Scale::ONE)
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
            give_away(&mut pieces, &whole, Reach::in_plane(2.0), &|_| scale).unwrap();
            assert_eq!(pieces.each_ref().map(measure::area), areas);
        }
    }
}
