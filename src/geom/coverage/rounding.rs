//! Putting coordinates on a lattice with no edge coming to cross another.
//!
//! Each vertex goes to the middle of its cell, and each edge is led through the middle of every such cell that it passes
//! (snap rounding: Hobby, 1999). The work is done in steps of the lattice, where whole numbers are exact.

use super::has_land_on_left;
use crate::geom::heights::Heights;
use crate::geom::{Fault, Form, Kind, PackedIndex, Rect, Shape, Xy, segment, topology, valid};

pub struct Rounder {
    step: f64,
    /// The cells that hold a vertex.
    cells: Vec<Rect>,
    index: PackedIndex,
}

fn nearest(point: Xy) -> Xy {
    point.map(|ordinate| ordinate.floor() + f64::from(ordinate - ordinate.floor() >= 0.5))
}

/// Whether an edge passes a cell, which lacks its top and right sides.
fn passes(a: Xy, b: Xy, cell: &Rect) -> bool {
    let is_left = |corner: Xy| {
        let sides = [segment::orient(a, b, corner), b[1] - a[1], a[0] - b[0]];
        sides.into_iter().find(|&side| side != 0.0).is_some_and(|side| side > 0.0)
    };
    let sides = cell.corners().map(is_left);
    (0..2).all(|axis| a[axis].min(b[axis]) < cell.max[axis]) && sides.contains(&true) && sides.contains(&false)
}

impl Rounder {
    /// For `shapes` that are to stay in touch. No coordinate may be over 2⁵⁰ steps.
    pub fn new(shapes: &[&Shape], step: f64) -> Self {
        let vertices = shapes.iter().flat_map(|shape| &shape.xy);
        let mut middles: Vec<_> = vertices.map(|vertex| segment::bits(nearest(vertex.map(|at| at / step)))).collect();
        middles.sort_unstable();
        middles.dedup();
        let cells: Vec<Rect> = middles.into_iter().map(|bits| Rect::at(bits.map(f64::from_bits)).grown(0.5)).collect();
        Self { step, index: PackedIndex::new(&cells), cells }
    }

    /// One of those shapes on the lattice, and its parts that are too thin to be there.
    pub fn rounded(&self, shape: &Shape) -> Result<(Shape, Vec<usize>), Fault> {
        let (mut out, mut area, mut absorbed) = (Shape::default(), Shape::default(), Vec::new());
        for part in shape.parts() {
            let routed = self.routed(shape, part);
            let is_plain = || valid::malformation(&routed).is_none() && valid::is_plainly_valid(&routed);
            let own = match shape.kind(part) {
                Kind::Line if routed.xy.len() < 2 => Shape::default(),
                Kind::Polygon if !is_plain() => topology::enclosed(&routed)?,
                _ => routed,
            };
            absorbed.extend(own.is_empty().then_some(part));
            (if own.has(Kind::Polygon) && shape.form != Form::Collection { &mut area } else { &mut out }).append(&own);
        }
        if area.parts().len() > 1 && !valid::is_plainly_valid(&area) {
            area.orient(true);
            area = topology::enclosed(&area)?;
        }
        out.append(&area);
        if let Some(&[x, y]) = out.xy.iter().find(|&&vertex| nearest(vertex) != vertex) {
            let [x, y] = [x, y].map(|steps| steps * self.step);
            return Err(Fault::Check(format!(
                "its edges near ({x}, {y}) are too close to be rounded; run stitch first"
            )));
        }
        // A tenth is no float, and three of them are not 0.3; but 3 / 10 is.
        let per_unit = Some((1.0 / self.step).round()).filter(|per_unit| 1.0 / per_unit == self.step);
        for vertex in &mut out.xy {
            *vertex = vertex.map(|steps| per_unit.map_or(steps * self.step, |per_unit| steps / per_unit) + 0.0);
        }
        out.form = if shape.form == Form::Single && out.parts().len() > 1 { Form::Multi } else { shape.form };
        out.orient_like(shape);
        Heights::restore_from_edges(shape, &mut out);
        Ok((out, absorbed))
    }

    /// A part in steps, with any land on the left of its rings.
    fn routed(&self, shape: &Shape, part: usize) -> Shape {
        let (mut out, mut stops) = (Shape::default(), Vec::new());
        for (number, path) in shape.paths_of(part).enumerate() {
            let mut from = shape.path(path)[0].map(|at| at / self.step);
            out.xy.push(nearest(from));
            for to in shape.path(path).iter().map(|vertex| vertex.map(|at| at / self.step)) {
                if nearest(from) != nearest(to) {
                    let passed = |cell| Some(&self.cells[cell]).filter(|cell| passes(from, to, cell)).map(Rect::centre);
                    self.index.each(&Rect::spanning(from, to), |cell| stops.extend(passed(cell)));
                    let progress = |stop: &Xy| [0, 1].map(|axis| stop[axis] * (to[axis] - from[axis]).signum() + 0.0);
                    stops.sort_unstable_by(|a, b| segment::compare(&progress(a), &progress(b)));
                    out.xy.extend(stops.drain(..).skip(1));
                }
                from = to;
            }
            out.end_path();
            if shape.kind(part) == Kind::Polygon && !has_land_on_left(shape, part, path) {
                out.reverse_path(number);
            }
        }
        out.end_part(shape.kind(part));
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::testing::{assert_same, shape};

    #[test]
    fn an_edge_bends_to_a_vertex_that_would_cross_it_and_a_sliver_goes() {
        let [land, cape, sliver] = [
            "POLYGON ((0 0, 10 -5, 10 1, 0 0))",
            "POLYGON ((3 0.4, 5 5, 1 5, 3 0.4))",
            "POLYGON ((20 0, 29 0.1, 25 0.3, 20 0))",
        ]
        .map(shape);
        let rounder = Rounder::new(&[&land, &cape, &sliver], 1.0);
        assert_same(&rounder.rounded(&land).unwrap().0, "POLYGON ((0 0, 10 -5, 10 1, 3 0, 0 0))");
        assert_same(&rounder.rounded(&cape).unwrap().0, "POLYGON ((3 0, 5 5, 1 5, 3 0))");
        assert_eq!(rounder.rounded(&sliver).unwrap().1, [0]);
    }
}
