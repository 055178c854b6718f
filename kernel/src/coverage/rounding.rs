//! Putting coordinates on a lattice with no edge coming to cross another.
//!
//! Each vertex goes to the middle of its cell, and each edge is led through the middle of every such cell that it passes
//! (snap rounding: Hobby, 1999). The work is done in steps of the lattice, where whole numbers are exact.
//! An edge that is on the lattice already is led only where something else has moved into its way.

use super::has_land_on_left;
use crate::heights::Heights;
use crate::{Form, GeometryError, Kind, PackedIndex, Rect, Shape, Xy, segment, topology, valid};

pub struct Rounder {
    step: f64,
    /// The cells that hold a vertex.
    cells: Vec<Rect>,
    index: PackedIndex,
    /// For each cell, whether a vertex or an edge moves to its middle. It is empty if no edge is on the lattice.
    is_disturbed: Vec<bool>,
    /// The box that coordinates must stay within, such as the world.
    limits: Option<Rect>,
}

/// A shape on the lattice.
pub struct Rounded {
    pub shape: Shape,
    /// The parts that are too thin to be there.
    pub lost_parts: Vec<usize>,
    /// The arms, inlets and holes of the other parts that have collapsed, as the lines and points that they came to.
    pub collapsed: Shape,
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
    pub fn new(shapes: &[&Shape], step: f64, limits: Option<Rect>) -> Self {
        let vertices = shapes.iter().flat_map(|shape| &shape.xy);
        let mut middles: Vec<_> = vertices.map(|vertex| segment::bits(nearest(vertex.map(|at| at / step)))).collect();
        middles.sort_unstable();
        middles.dedup();
        let cells: Vec<Rect> = middles.into_iter().map(|bits| Rect::at(bits.map(f64::from_bits)).grown(0.5)).collect();
        let mut this = Self { step, index: PackedIndex::new(&cells), cells, is_disturbed: Vec::new(), limits };
        this.find_disturbed(shapes);
        this
    }

    /// The coordinate of a whole number of steps.
    fn coordinate(&self, steps: f64) -> f64 {
        // A tenth is no float, and three of them are not 0.3; but 3 / 10 is.
        let per_unit = Some((1.0 / self.step).round()).filter(|per_unit| 1.0 / per_unit == self.step);
        per_unit.map_or(steps * self.step, |per_unit| steps / per_unit) + 0.0
    }

    fn in_steps(&self, point: Xy) -> Xy {
        point.map(|ordinate| ordinate / self.step)
    }

    /// A limit is seldom on the lattice, so it stands in for the line that is nearest to it.
    fn in_coordinates(&self, steps: Xy) -> Xy {
        let mut point = steps.map(|steps| self.coordinate(steps));
        for (corner, axis) in
            self.limits.iter().flat_map(|limits| [limits.min, limits.max]).flat_map(|corner| [(corner, 0), (corner, 1)])
        {
            if nearest(self.in_steps(corner))[axis] == steps[axis] {
                point[axis] = corner[axis];
            }
        }
        point
    }

    #[inline]
    fn is_on_lattice(&self, point: Xy) -> bool {
        let steps = self.in_steps(point);
        segment::distance(steps, nearest(steps)) < 1e-3 && nearest(steps).map(|steps| self.coordinate(steps)) == point
    }

    /// Visits the cells that an edge passes.
    fn each_passed(&self, ends: [Xy; 2], mut visit: impl FnMut(usize)) {
        let [from, to] = ends.map(|end| self.in_steps(end));
        self.index.each(&Rect::spanning(from, to), |cell| {
            if passes(from, to, &self.cells[cell]) {
                visit(cell);
            }
        });
    }

    /// The cells between an edge's ends.
    fn cells_along(&self, ends: [Xy; 2]) -> Vec<usize> {
        let (mut cells, own) = (Vec::new(), ends.map(|end| nearest(self.in_steps(end))));
        self.each_passed(ends, |cell| cells.extend((!own.contains(&self.cells[cell].centre())).then_some(cell)));
        cells
    }

    /// An edge that moves disturbs the cells that it passes, and an edge that passes a disturbed cell moves.
    fn find_disturbed(&mut self, shapes: &[&Shape]) {
        let edges = || {
            shapes
                .iter()
                .flat_map(|shape| shape.paths().flat_map(|path| shape.path(path).array_windows::<2>()))
                .copied()
        };
        let is_still = |ends: &[Xy; 2]| ends.iter().all(|&end| self.is_on_lattice(end));
        let mut still: Vec<Vec<usize>> =
            edges().filter(is_still).map(|ends| self.cells_along(ends)).filter(|cells| !cells.is_empty()).collect();
        if still.is_empty() {
            return;
        }
        let mut is_disturbed = vec![false; self.cells.len()];
        edges()
            .filter(|ends| !is_still(ends))
            .for_each(|ends| self.each_passed(ends, |cell| is_disturbed[cell] = true));
        while let moving @ [_, ..] =
            &still.extract_if(.., |cells| cells.iter().any(|&cell| is_disturbed[cell])).collect::<Vec<_>>()[..]
        {
            moving.iter().flatten().for_each(|&cell| is_disturbed[cell] = true);
        }
        self.is_disturbed = is_disturbed;
    }

    /// One of the shapes that it was made for. Vertices keep their Z and M.
    pub fn rounded(&self, shape: &Shape) -> Result<Rounded, GeometryError> {
        let [mut out, mut area] = [0; 2].map(|_| Shape::with_dims(shape.dims));
        let (mut lost_parts, mut collapsed) = (Vec::new(), Shape::default());
        for part in shape.parts() {
            let routed = self.routed(shape, part);
            let is_plain = || valid::malformation(&routed).is_none() && valid::is_plainly_valid(&routed);
            let own = match shape.kind(part) {
                Kind::Line if routed.xy.len() < 2 => vertical_at(routed.xy[0], shape.part(part)),
                Kind::Polygon if !is_plain() => {
                    let own = enclosed(&routed)?;
                    if !own.is_empty() {
                        collapsed.append(&collapsed_in(&routed));
                    }
                    own
                }
                _ => routed,
            };
            lost_parts.extend(own.is_empty().then_some(part));
            (if own.has(Kind::Polygon) && shape.form != Form::Collection { &mut area } else { &mut out }).append(&own);
        }
        if area.parts().len() > 1 && !valid::is_plainly_valid(&area) {
            area.orient(true);
            area = enclosed(&area)?;
        }
        out.append(&area);
        if let Some(&[x, y]) = out.xy.iter().find(|&&vertex| nearest(vertex) != vertex) {
            let [x, y] = [x, y].map(|steps| steps * self.step);
            return Err(GeometryError::Check(format!(
                "its edges near ({x:?}, {y:?}) are too close to be rounded; run stitch first"
            )));
        }
        for vertex in out.xy.iter_mut().chain(&mut collapsed.xy) {
            *vertex = self.in_coordinates(*vertex);
        }
        if self.limits.is_some_and(|limits| out.xy.iter().any(|&vertex| !limits.strictly_holds(vertex))) {
            out = valid::valid_anew(out)?;
        }
        out.form = if shape.form == Form::Single && out.parts().len() > 1 { Form::Multi } else { shape.form };
        out.orient_like(shape);
        Ok(Rounded { shape: out, lost_parts, collapsed })
    }

    /// A part in steps, with any land on the left of its rings.
    fn routed(&self, shape: &Shape, part: usize) -> Shape {
        let mut out = Shape::with_dims(shape.dims);
        for (number, path) in shape.paths_of(part).enumerate() {
            let vertices = shape.vertices_of(path);
            out.push(nearest(self.in_steps(shape.xy[vertices.start])), shape.zm_at(vertices.start));
            for vertex in vertices.start..vertices.end - 1 {
                let ends = [shape.xy[vertex], shape.xy[vertex + 1]];
                let [from, to] = ends.map(|end| self.in_steps(end));
                if nearest(from) == nearest(to) {
                    continue;
                }
                let mut cells = self.cells_along(ends);
                if !cells.is_empty()
                    && ends.iter().all(|&end| self.is_on_lattice(end))
                    && !cells.iter().any(|&cell| self.is_disturbed[cell])
                {
                    cells.clear();
                }
                let progress = |cell: usize| {
                    [0, 1].map(|axis| self.cells[cell].centre()[axis] * (to[axis] - from[axis]).signum() + 0.0)
                };
                cells.sort_unstable_by(|&a, &b| segment::compare(&progress(a), &progress(b)));
                for stop in cells.into_iter().map(|cell| self.cells[cell].centre()) {
                    out.push(stop, shape.zm_along(vertex, segment::nearest_fraction(from, to, stop)));
                }
                out.push(nearest(to), shape.zm_at(vertex + 1));
            }
            if let Some(last) = out.zm.last_mut() {
                *last = shape.zm_at(vertices.end - 1);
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

/// A line with all its vertices at one `place`. It is empty unless they differ in height.
fn vertical_at(place: Xy, mut line: Shape) -> Shape {
    line.xy.fill(place);
    if valid::malformation(&line).is_none() { line } else { Shape::default() }
}

/// The valid polygons that some `rings` go around, with their Z and M.
fn enclosed(rings: &Shape) -> Result<Shape, GeometryError> {
    let mut polygons = topology::enclosed(rings)?;
    Heights::restore_from_edges(rings, &mut polygons);
    Ok(polygons)
}

/// The edges that some `rings` run along both ways, and the rings that are one point.
fn collapsed_in(rings: &Shape) -> Shape {
    let edges = || rings.paths().flat_map(|ring| rings.path(ring).array_windows::<2>());
    let all: foldhash::HashSet<_> = edges().map(|edge| edge.map(segment::bits)).collect();
    let mut collapsed = Shape::default();
    for &[a, b] in edges().filter(|&&[a, b]| a < b && all.contains(&[b, a].map(segment::bits))) {
        collapsed.append(&Shape::of_path(Kind::Line, &[a, b]));
    }
    for ring in rings.paths().filter(|&ring| rings.path(ring).len() == 1) {
        collapsed.append(&Shape::point(rings.path(ring)[0]));
    }
    collapsed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, shape};

    #[test]
    fn an_edge_bends_to_a_vertex_that_would_cross_it_and_a_sliver_goes() {
        let [land, cape, sliver] = [
            "POLYGON ((0 0, 10 -5, 10 1, 0 0))",
            "POLYGON ((3 0.4, 5 5, 1 5, 3 0.4))",
            "POLYGON ((20 0, 29 0.1, 25 0.3, 20 0))",
        ]
        .map(shape);
        let rounder = Rounder::new(&[&land, &cape, &sliver], 1.0, None);
        assert_same(&rounder.rounded(&land).unwrap().shape, "POLYGON ((0 0, 10 -5, 10 1, 3 0, 0 0))");
        assert_same(&rounder.rounded(&cape).unwrap().shape, "POLYGON ((3 0, 5 5, 1 5, 3 0))");
        assert_eq!(rounder.rounded(&sliver).unwrap().lost_parts, [0]);
    }

    #[test]
    fn what_is_on_the_lattice_stays_and_nothing_leaves_the_world() {
        let (thin, far) = (shape("POLYGON ((0 0, 40 1, 20 1, 0 0))"), shape("POLYGON ((0 50.2, 9 50, 9 59, 0 50.2))"));
        assert_same(
            &Rounder::new(&[&thin, &far], 1.0, None).rounded(&thin).unwrap().shape,
            "POLYGON ((0 0, 40 1, 20 1, 0 0))",
        );
        let cap = shape("POLYGON ((0 80, 180 80, 180 90, 0 90, 0 80))");
        let rounded =
            Rounder::new(&[&cap], 7.0, Some(Rect::from_sides([-180.0, -90.0, 180.0, 90.0]))).rounded(&cap).unwrap();
        assert_same(&rounded.shape, "POLYGON ((0 77, 180 77, 180 90, 0 90, 0 77))");
    }
}
