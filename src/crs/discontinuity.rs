//! Finding where an edge crosses a discontinuity of a projected map: opposite its central meridian, or between the
//! lobes of an interrupted one. PROJ does not tell, so the edge is bisected towards the leap in its image.

use super::{Reprojected, Reprojection};
use ogrcut_kernel::{Shape, Xy, segment};

// Lengths are in short steps of a CRS, each about 100 m.
/// A discontinuity is found to within about a tenth of a millimetre.
const NEAR_ENOUGH: f64 = 1e-6;
/// Sides that are no farther apart than this are not interrupted.
const LEAST_JUMP: f64 = 0.01;
/// One step is no longer than this on any map.
const MAX_STRETCH: f64 = 30.0;
/// An edge is whole if its halves are as long as each other on the map, to within this share.
const EVEN: f64 = 0.005;

/// Where an edge leaves the map, and where it comes back.
pub struct Discontinuity {
    /// The fraction of the edge.
    pub at: f64,
    /// In the target CRS.
    pub sides: [Xy; 2],
}

impl Reprojection {
    /// Whether an edge that lands on that `image` is so short that it cannot be split. Between lobes, a discontinuity starts with no width.
    #[inline]
    pub fn is_plainly_whole(&self, [a, b]: [Xy; 2], image: [Xy; 2]) -> bool {
        !self.to.is_interrupted()
            && segment::distance(a, b) <= 1.001 * self.from.short_step()
            && segment::distance(image[0], image[1]) <= MAX_STRETCH * self.to.short_step()
    }

    /// The discontinuity in an edge of up to some tens of kilometres, whose ends land on that `image`.
    fn discontinuity_in(&self, [a, b]: [Xy; 2], image: [Xy; 2]) -> Option<Discontinuity> {
        // Where a seam has been closed, an edge ends a turn away.
        let b = [b[0] + self.from.period().map_or(0.0, |period| period.shift_towards(b[0], a[0])), b[1]];
        if self.to.is_geographic() || self.is_plainly_whole([a, b], image) {
            return None;
        }
        let (mut span, mut sides) = ([0.0, 1.0], image);
        while (span[1] - span[0]) * segment::distance(a, b) > NEAR_ENOUGH * self.from.short_step() {
            let half = (span[0] + span[1]) / 2.0;
            let mut middle = [segment::along(a, b, half)];
            self.points(&mut middle).then_some(())?;
            let [before, after] = sides.map(|side| segment::distance(side, middle[0]));
            if (before - after).abs() <= EVEN * (before + after) {
                return None;
            }
            let whole_end = usize::from(before > after);
            (span[whole_end], sides[whole_end]) = (half, middle[0]);
        }
        let at = if span[1] == 1.0 { 1.0 } else { span[0] };
        let [across, along] = segment::step(sides[0], sides[1]).map(f64::abs);
        let is_interrupted = || {
            self.jump_along_the_parallel(segment::along(a, b, at))
                .is_some_and(|jump| (jump - across).abs() < across / 4.0)
        };
        let is_wide = across > along.max(LEAST_JUMP * self.to.short_step());
        (is_wide && (across > self.to.world_width() / 4.0 || is_interrupted())).then_some(Discontinuity { at, sides })
    }

    /// Whether the map is interrupted at a point.
    pub(super) fn is_interrupted_at(&self, point: Xy) -> bool {
        self.jump_along_the_parallel(point).is_some_and(|jump| jump > 2.0 * LEAST_JUMP * self.to.short_step())
    }

    /// How far apart the places a decimetre west and east of a point land. It tells a discontinuity from a pole, where PROJ leaps too.
    fn jump_along_the_parallel(&self, point: Xy) -> Option<f64> {
        let [to_angles, back] = self.through_angles()?;
        let mut angles = [point];
        to_angles.points(&mut angles).then_some(())?;
        let mut beside = [-1e-6, 1e-6].map(|east| [angles[0][0] + east, angles[0][1]]);
        (back.points(&mut beside) && self.points(&mut beside)).then(|| segment::distance(beside[0], beside[1]))
    }

    /// The discontinuities in a shape that has `moved` from where its vertices were `before`, each with the vertex that its edge starts at.
    pub(super) fn discontinuities<'a>(
        &'a self,
        before: &'a [Xy],
        moved: &'a Shape,
    ) -> impl Iterator<Item = (usize, Discontinuity)> + 'a {
        let starts = moved.paths().flat_map(|path| moved.vertices_of(path).start..moved.vertices_of(path).end - 1);
        starts.filter_map(move |at| {
            let [edge, image] = [before, &moved.xy].map(|vertices| [vertices[at], vertices[at + 1]]);
            Some((at, self.discontinuity_in(edge, image)?))
        })
    }

    /// A shape of short edges in the target CRS, unless it is split there or has no place.
    pub fn in_one_piece(&self, shape: &Shape) -> Option<Shape> {
        let mut moved = shape.clone();
        let is_whole =
            self.shape(&mut moved) != Reprojected::Failed && self.discontinuities(&shape.xy, &moved).next().is_none();
        is_whole.then_some(moved)
    }

    /// One line in the target CRS, with a part for each stretch between discontinuities. `None` if it has no place there.
    pub fn split_line(&self, line: &Shape) -> Option<Shape> {
        let mut moved = line.clone();
        self.points(&mut moved.xy).then_some(())?;
        let mut discontinuities = self.discontinuities(&line.xy, &moved).peekable();
        let (mut stretches, mut stretch) = (Vec::new(), Vec::new());
        for vertex in 0..line.xy.len() {
            stretch.push((moved.xy[vertex], line.zm_at(vertex)));
            if let Some((_, Discontinuity { at, sides })) = discontinuities.next_if(|(start, _)| *start == vertex) {
                let [end, start] = sides.map(|side| (side, line.zm_along(vertex, at)));
                stretch.extend((at > 0.0).then_some(end));
                stretches.push(std::mem::take(&mut stretch));
                stretch.extend((at < 1.0).then_some(start));
            }
        }
        stretches.push(stretch);
        let mut out = Shape::with_dims(line.dims);
        for stretch in stretches.into_iter().filter(|stretch| stretch.len() > 1) {
            stretch.into_iter().for_each(|(xy, zm)| out.push(xy, zm));
            out.end_path();
            out.end_part(line.kind(0));
        }
        Some(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crs::Crs;
    use ogrcut_kernel::measure;
    use ogrcut_kernel::testing::shape;

    fn to_a_plain_map() -> Reprojection {
        Reprojection::new(&Crs::wgs84().unwrap(), &Crs::parse("EPSG:4087").unwrap()).unwrap()
    }

    #[test]
    fn a_line_breaks_at_the_side_of_the_map_also_at_a_vertex() {
        for (wkt, parts) in [
            ("LINESTRING (179.99 0, 180.01 0)", 2),
            ("LINESTRING (179.99 0, 180 0, 180.01 0)", 2),
            ("LINESTRING (180 0, 180.02 0)", 1),
            ("LINESTRING (180.02 0, 180 0)", 1),
        ] {
            let interrupted = to_a_plain_map().split_line(&shape(wkt)).unwrap();
            assert_eq!(interrupted.parts().len(), parts, "{wkt}");
            assert!(
                (measure::size(&interrupted, interrupted.kind(0)) - 6_378_137.0 * 0.02_f64.to_radians()).abs() < 1e-3,
                "{wkt}"
            );
        }
    }
}
