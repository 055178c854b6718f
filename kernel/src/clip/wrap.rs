//! Splitting shapes in longitude and latitude at the antimeridian. It takes those whose longitudes run past the side of
//! the world, and those whose edges jump from one side to the other, and gives valid shapes within the world.

use super::{Keep, mask, overlay};
use crate::heights::Heights;
use crate::period::OVERSHOOT;
use crate::{Form, GeometryError, Indexed, Kind, Rect, Shape, Xy, valid};

/// A valid shape with all its longitudes within the `world`, split where it crosses a side.
pub fn into_world(shape: Shape, world: &Rect) -> Result<Shape, GeometryError> {
    let (period, bounds) = (world.width(), shape.bounds());
    let [first, last] = [bounds.min[0] + OVERSHOOT * period, bounds.max[0] - OVERSHOOT * period]
        .map(|x| ((x - world.min[0]) / period).floor());
    if shape.is_empty() || (first >= 0.0 && last <= 0.0) {
        return Ok(shape);
    }
    let mut out = shape.select([]);
    for wrap_count in (first.min(last) as i32..=first.max(last) as i32).map(f64::from) {
        let tall = bounds.grown(1.0);
        let strip =
            Rect::from_sides([world.min[0], tall.min[1], world.max[0], tall.max[1]]).shifted(wrap_count * period);
        let is_whole = strip.covers(&bounds);
        let mut piece = if is_whole {
            shape.clone()
        } else {
            overlay::masked(&shape, &[&Indexed::owning(Shape::quadrilateral(strip.corners()))], Keep::Inside)?
        };
        for [x, _] in &mut piece.xy {
            *x = (*x - wrap_count * period).clamp(world.min[0], world.max[0]);
        }
        out.append(&valid::valid_anew(piece)?);
    }
    rejoined(out, shape.form)
}

/// The pieces of a shape of that `form`, joined where they meet.
fn rejoined(mut pieces: Shape, form: Form) -> Result<Shape, GeometryError> {
    if pieces.form != Form::Collection && pieces.has(Kind::Polygon) && valid::problem(&pieces)?.is_some() {
        let mut joined = mask::dissolve_where_touching(&pieces)?;
        joined.orient_like(&pieces);
        Heights::restore_from_edges(&pieces, &mut joined);
        pieces = joined;
    }
    pieces.form = if form == Form::Single && pieces.parts().len() > 1 { Form::Multi } else { form };
    Ok(pieces)
}

/// Whether the edge between two vertices leaves the world at one side, and comes in at the other.
pub type Jumps<'a> = &'a dyn Fn(Xy, Xy) -> bool;

/// A shape within the `world`, split where its edges jump. A ring that goes around the world holds the nearer pole.
/// Its vertices keep their coordinates exactly.
pub fn cut_where_it_jumps(shape: &Shape, world: &Rect, jumps: Jumps) -> Result<Shape, GeometryError> {
    let has_jump = |path| shape.path(path).windows(2).any(|edge| jumps(edge[0], edge[1]));
    if !shape.paths().any(has_jump) || valid::malformation(shape).is_some() {
        return Ok(shape.clone());
    }
    let mut out = shape.select([]);
    for part in shape.parts() {
        if !shape.paths_of(part).any(has_jump) {
            out.append_part(shape, part);
            continue;
        }
        let cut = |path| path_in_world(shape, path, shape.kind(part), world, jumps);
        let pieces = cut(shape.paths_of(part).start)?;
        let holes = shape.paths_of(part).skip(1).map(|hole| cut(hole).map(Indexed::owning));
        let holes = holes.collect::<Result<Vec<_>, _>>()?;
        let holes: Vec<_> = holes.iter().collect();
        out.append(&if holes.is_empty() {
            pieces
        } else {
            overlay::clip(&Indexed::owning(pieces), &holes, Keep::Outside)?
        });
    }
    rejoined(out, shape.form)
}

/// A line, or all that a ring holds.
fn path_in_world(shape: &Shape, path: usize, kind: Kind, world: &Rect, jumps: Jumps) -> Result<Shape, GeometryError> {
    let mut wrap_count = 0;
    let mut vertices = vec![(shape.vertices_of(path).start, 0_i32)];
    for (edge, vertex) in shape.path(path).windows(2).zip(shape.vertices_of(path).skip(1)) {
        wrap_count += if jumps(edge[0], edge[1]) { (edge[0][0] - edge[1][0]).signum() as i32 } else { 0 };
        vertices.push((vertex, wrap_count));
    }
    let (first, last) =
        vertices.iter().fold((0, 0), |(first, last), &(_, wrap_count)| (wrap_count.min(first), wrap_count.max(last)));
    let circles_a_pole = kind == Kind::Polygon && wrap_count != 0;
    let mut wrap_counts = first..=last;
    if circles_a_pole {
        // Round and round, so that where it starts and ends is far outside the world.
        let rounds = last - first + 1;
        let again = |round: i32| vertices[1..].iter().map(move |&(vertex, own)| (vertex, own + round * wrap_count));
        vertices = (-rounds..=rounds).flat_map(again).collect();
        wrap_counts = 0..=0;
    }
    let frame = Rect::from_sides([world.min[0], 2.0 * world.min[1], world.max[0], 2.0 * world.max[1]]);
    let frame = Indexed::owning(Shape::quadrilateral(frame.corners()));
    let mut out = Shape::with_dims(shape.dims);
    for seen in wrap_counts {
        let mut unrolled = Shape::with_dims(shape.dims);
        for &(vertex, own) in &vertices {
            let [x, y] = shape.xy[vertex];
            unrolled.push([x + f64::from(own - seen) * world.width(), y], shape.zm_at(vertex));
        }
        if circles_a_pole {
            let pole = world.max[1].copysign(unrolled.bounds().centre()[1]);
            let (start, end, zm) = (unrolled.xy[0], unrolled.xy[unrolled.xy.len() - 1], unrolled.zm_at(0));
            [[end[0], pole], [start[0], pole], start].into_iter().for_each(|corner| unrolled.push(corner, zm));
        }
        unrolled.end_path();
        unrolled.end_part(kind);
        out.append(&overlay::masked(&valid::valid_anew(unrolled)?, &[&frame], Keep::Inside)?);
    }
    rejoined(out, Form::Multi)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LongitudePeriod;
    use crate::testing::{assert_same, shape};

    #[test]
    fn what_crosses_a_side_is_split_and_what_meets_again_is_joined() {
        let wrapped = |wkt| into_world(shape(wkt), &LongitudePeriod(360.0).world_of(&Rect::at([0.0; 2]))).unwrap();
        assert_same(
            &wrapped("POLYGON ((179 0, 181 0, 181 1, 179 1, 179 0))"),
            "MULTIPOLYGON (((179 0, 180 0, 180 1, 179 1, 179 0)), ((-180 0, -179 0, -179 1, -180 1, -180 0)))",
        );
        assert_same(
            &wrapped("MULTIPOLYGON (((0 0, 1 0, 0 1, 0 0)), ((359 0, 360 0, 360 1, 359 0)))"),
            "POLYGON ((-1 0, 0 0, 1 0, 0 1, -1 0))",
        );
        assert_same(&wrapped("LINESTRING (179 0, 181 2)"), "MULTILINESTRING ((179 0, 180 1), (-180 1, -179 2))");
    }
}
