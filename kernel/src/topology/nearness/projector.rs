//! Drawing the lines of a surface in the layer's CRS, so that they still enclose what they did.
//!
//! The globe is drawn on a sheet of longitudes and latitudes. A line that leaves it at one side runs down that side, along
//! the south pole and up the other side. Each region is then enclosed as it should be, unless it holds the south pole; such a
//! region comes out one whole sheet short.

use foldhash::HashMap;

use super::globe::Globe;
use super::surface::Surface;
use crate::space::{self, Xyz};
use crate::topology::covers::Covers;
use crate::topology::linework::{Label, Linework, NONE, Side};
use crate::topology::subdivision::Subdivision;
use crate::{GeometryError, Kind, Shape, Tolerance, Xy, segment};

/// Away from the window, a line need only keep within this many radians of its course.
const ROUGH: f64 = 1e-3;

/// A line with one label's region on its left and another's on its right. Either may be [`NONE`].
pub struct LabelledLine {
    pub left: Label,
    pub right: Label,
    pub points: Vec<Xy>,
}

impl LabelledLine {
    pub fn add_to(&self, linework: &mut Linework, first_label: Label) {
        for (label, winding) in [(self.left, 1), (self.right, -1)].into_iter().filter(|&(label, _)| label != NONE) {
            linework.add_path(&self.points, Side { label: first_label + label, winding });
        }
    }
}

pub struct LineProjector<'a> {
    surface: Surface<'a>,
    /// How far a drawn line may be from the true one.
    tolerance: f64,
    cap: (Xyz, f64),
    at: Xyz,
    points: Vec<Xy>,
    /// The points since the last that must stay.
    stretch: Vec<Xy>,
    /// For points of the sheet that are vertices of the layer, those vertices.
    pinned: HashMap<[u64; 2], Xy>,
    labelled: Vec<LabelledLine>,
}

impl<'a> LineProjector<'a> {
    pub fn new(surface: Surface<'a>, tolerance: f64) -> Self {
        let cap = if let Surface::Round(globe) = surface { globe.cap() } else { ([0.0; 3], 0.0) };
        let (points, stretch, labelled) = Default::default();
        Self { surface, tolerance, cap, at: [0.0; 3], points, stretch, pinned: HashMap::default(), labelled }
    }

    pub fn on_sheet(&self, point: Xyz) -> Xy {
        if let Surface::Round(globe) = &self.surface { globe.angles(point) } else { [point[0], point[1]] }
    }

    pub fn start(&mut self, at: Xyz) {
        self.at = at;
        self.points = vec![self.on_sheet(at)];
        self.stretch.clone_from(&self.points);
    }

    /// Goes on by the shortest way, which is less than half round the globe.
    pub fn line_to(&mut self, to: Xyz) {
        self.line_to_known(to, self.on_sheet(to));
    }

    /// [`Self::line_to`] a place whose point on the sheet is known.
    pub fn line_to_known(&mut self, to: Xyz, on_sheet: Xy) {
        self.approach(to);
        self.step_to(on_sheet);
    }

    /// Goes on to a `place` that is exactly that `vertex` of the layer.
    pub fn line_through(&mut self, place: Xyz, vertex: Xy) {
        let mut exact = [vertex];
        let is_on_sheet = self.surface.on_sheet(&mut exact)
            && !matches!(self.surface, Surface::Round(globe) if !globe.world.holds(exact[0]));
        self.approach(place);
        self.step_to(if is_on_sheet { exact[0] } else { self.on_sheet(place) });
        self.end_stretch();
        self.pinned.extend(is_on_sheet.then(|| (segment::bits(exact[0]), vertex)));
    }

    pub fn finish(&mut self, left: Label, right: Label) {
        self.end_stretch();
        self.labelled.push(LabelledLine { left, right, points: std::mem::take(&mut self.points) });
    }

    /// A whole line, with the region of `label` on its left.
    pub fn draw(&mut self, path: impl IntoIterator<Item = Xyz>, label: Label) {
        let mut path = path.into_iter();
        let Some(first) = path.next() else { return };
        self.start(first);
        path.for_each(|point| self.line_to(point));
        self.finish(label, NONE);
    }

    /// Draws all but the last step of the way. A great circle bends on the sheet, and more so near a pole.
    fn approach(&mut self, to: Xyz) {
        let from = std::mem::replace(&mut self.at, to);
        let Surface::Round(_) = self.surface else { return };
        let length = space::distance(from, to);
        let from_axis = space::from_axis(from).min(space::from_axis(to)) - length;
        let strays_by_over = |tolerance: f64| length > tolerance && length * length > 7.0 * tolerance * from_axis;
        let is_near = || space::angle(from, self.cap.0) < self.cap.1 + 2.0 * length + 2.0 * ROUGH;
        if strays_by_over(self.tolerance / 2.0) && (strays_by_over(ROUGH) || is_near()) {
            self.at = from;
            self.line_to(space::unit(space::along(from, to, 0.5)));
            self.approach(to);
        }
    }

    fn step_to(&mut self, to: Xy) {
        let from = self.stretch[self.stretch.len() - 1];
        if let Surface::Round(Globe { world, .. }) = self.surface
            && (to[0] - from[0]).abs() > world.width() / 2.0
        {
            let [leaves, enters] =
                if to[0] < from[0] { [world.max[0], world.min[0]] } else { [world.min[0], world.max[0]] };
            let [before, after] = [(leaves - from[0]).abs(), (to[0] - enters).abs()];
            let y = if before > 0.0 { from[1] + (to[1] - from[1]) * before / (before + after) } else { from[1] };
            self.stretch.push([leaves, y]);
            self.end_stretch();
            self.points.extend([[leaves, world.min[1]], [enters, world.min[1]], [enters, y]]);
            self.stretch = vec![[enters, y]];
        }
        self.stretch.push(to);
    }

    fn end_stretch(&mut self) {
        let tolerance = match self.surface {
            Surface::Round(globe) => self.tolerance / 2.0 * globe.world.width() / std::f64::consts::TAU,
            Surface::Flat(_) => self.tolerance,
        };
        self.points.extend(&segment::simplified(&self.stretch, tolerance)[1..]);
        self.stretch.drain(..self.stretch.len() - 1);
    }

    /// The area of each label's region on the sheet, by the lines so far.
    pub fn areas(&self) -> HashMap<Label, f64> {
        let mut areas = HashMap::default();
        let Some(&origin) = self.labelled.first().and_then(|line| line.points.first()) else { return areas };
        for LabelledLine { left, right, points } in &self.labelled {
            let swept: f64 = points.windows(2).map(|edge| segment::orient(origin, edge[0], edge[1]) / 2.0).sum();
            *areas.entry(*left).or_default() += swept;
            *areas.entry(*right).or_default() -= swept;
        }
        areas.remove(&NONE);
        areas
    }

    /// Gives a label the whole sheet once more, since it holds the south pole. A plane has none.
    pub fn add_sheet(&mut self, label: Label) {
        if let Surface::Round(globe) = self.surface {
            self.labelled.push(LabelledLine {
                left: label,
                right: NONE,
                points: Shape::quadrilateral(globe.world.corners()).xy,
            });
        }
    }

    /// All lines, in the layer's coordinates.
    pub fn into_lines(self) -> Result<Vec<LabelledLine>, GeometryError> {
        let Self { surface, pinned, mut labelled, .. } = self;
        let pinned = |point: &Xy| pinned.get(&segment::bits(*point)).copied();
        match surface {
            Surface::Flat(frame) => {
                for point in labelled.iter_mut().flat_map(|line| &mut line.points) {
                    *point = pinned(point).unwrap_or_else(|| frame.in_layer(*point));
                }
            }
            Surface::Round(Globe { projection: Some(projection), window, .. }) => {
                labelled = within(&labelled, &Shape::quadrilateral(window.corners()))?;
                let mut lines = Shape::default();
                for line in &labelled {
                    lines.push_path(&line.points);
                    lines.end_part(Kind::Line);
                }
                let placed = projection.lines_from_angles(&lines);
                let placed = placed
                    .ok_or_else(|| GeometryError::Check("the land to be shared has no place in the CRS".into()))?;
                for (line, path) in labelled.iter_mut().zip(placed.paths().map(|path| placed.path(path))) {
                    let [first, last] =
                        [(0, 0), (1, path.len() - 1)].map(|(end, at)| pinned(&line.points[end]).unwrap_or(path[at]));
                    line.points = [&[first], &path[1..path.len() - 1], &[last]].concat();
                    if projection.is_mirrored() {
                        line.points.reverse();
                    }
                }
            }
            Surface::Round(_) => {}
        }
        Ok(labelled)
    }
}

/// The outlines of what each label has within a `window`, edge by edge. The rest of the world may have no place in a CRS.
fn within(labelled: &[LabelledLine], window: &Shape) -> Result<Vec<LabelledLine>, GeometryError> {
    let mut linework = Linework::default();
    linework.add_polygons(window, 0);
    labelled.iter().for_each(|line| line.add_to(&mut linework, 1));
    let subdivision = Subdivision::new(linework, Tolerance::NONE)?;
    let covers = Covers::of(&subdivision);
    let labels_of = |face| if let [0, labels @ ..] = covers.of_face(face) { labels } else { &[] };
    let mut edges = Vec::new();
    for half_edge in subdivision.half_edges() {
        let [left, right] = [subdivision.left_of(half_edge), subdivision.right_of(half_edge)].map(labels_of);
        for label in left.iter().filter(|label| !right.contains(label)) {
            let line = |ends: [Xy; 2]| LabelledLine { left: label - 1, right: NONE, points: ends.into() };
            edges.extend(subdivision.segments_of(half_edge).map(line));
        }
    }
    Ok(edges)
}
