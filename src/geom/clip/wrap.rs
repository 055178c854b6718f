//! Bringing what runs past one side of the world in at the other.

use super::{Keep, mask, overlay};
use crate::geom::heights::Heights;
use crate::geom::turns::OVERSHOOT;
use crate::geom::{Fault, Form, Indexed, Kind, Rect, Shape, valid};

/// A valid shape with all its longitudes within the `world`, split where it crosses a side.
pub fn into_world(shape: Shape, world: &Rect) -> Result<Shape, Fault> {
    let (turn, bounds) = (world.width(), shape.bounds());
    let [first, last] = [bounds.min[0] + OVERSHOOT * turn, bounds.max[0] - OVERSHOOT * turn]
        .map(|x| ((x - world.min[0]) / turn).floor());
    if shape.is_empty() || (first >= 0.0 && last <= 0.0) {
        return Ok(shape);
    }
    let mut out = shape.select([]);
    for lap in (first.min(last) as i32..=first.max(last) as i32).map(f64::from) {
        let tall = bounds.grown(1.0);
        let strip = Rect::from_sides([world.min[0], tall.min[1], world.max[0], tall.max[1]]).shifted(lap * turn);
        let is_whole = strip.covers(&bounds);
        let mut piece = if is_whole {
            shape.clone()
        } else {
            overlay::masked(&shape, &[&Indexed::owning(Shape::quadrilateral(strip.corners()))], Keep::Inside)?
        };
        for [x, _] in &mut piece.xy {
            *x = (*x - lap * turn).clamp(world.min[0], world.max[0]);
        }
        out.append(&valid::valid_anew(piece)?);
    }
    if out.form != Form::Collection && out.has(Kind::Polygon) && valid::problem(&out)?.is_some() {
        let mut joined = mask::dissolve_where_touching(&out)?;
        joined.orient_like(&out);
        Heights::restore_from_edges(&out, &mut joined);
        out = joined;
    }
    out.form = if shape.form == Form::Single && out.parts().len() > 1 { Form::Multi } else { shape.form };
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::Turns;
    use crate::geom::testing::{assert_same, shape};

    #[test]
    fn what_crosses_a_side_is_split_and_what_meets_again_is_joined() {
        let wrapped = |wkt| into_world(shape(wkt), &Turns(360.0).world_of(&Rect::at([0.0; 2]))).unwrap();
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
