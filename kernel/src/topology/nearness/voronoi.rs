//! The cells of points on a surface.
//!
//! A stereographic projection keeps circles, so the Delaunay triangles of the sphere are those of the plane under it.

use crate::PackedIndex;
use std::f64::consts::{PI, TAU};

use spade::handles::{DirectedEdgeHandle, FixedVertexHandle};
use spade::{DelaunayTriangulation, HasPosition, Point2, Triangulation};

use super::surface::Surface;
use crate::space::{self, Xyz};
use crate::topology::linework::{Label, NONE};
use crate::{GeometryError, Rect, Xy, segment};

/// On a plane, sites this far out close every cell, and are nearest to nothing within a unit of the origin.
pub const FAR: f64 = 8.0;

#[derive(Clone, Copy)]
pub struct Site {
    pub point: Xyz,
    /// [`NONE`] for those far out on a plane.
    pub owner: Label,
    projected: Xy,
}

impl Site {
    fn new(point: Xyz, owner: Label, projected: Xy) -> Self {
        Self { point, owner, projected: spade::mitigate_underflow(projected.into()).into() }
    }
}

impl HasPosition for Site {
    type Scalar = f64;

    fn position(&self) -> Point2<f64> {
        self.projected.into()
    }
}

pub type DelaunayEdge<'a> = DirectedEdgeHandle<'a, Site, (), (), ()>;

pub struct Voronoi<'a> {
    pub surface: Surface<'a>,
    pub delaunay: DelaunayTriangulation<Site>,
    /// The projection's axes. The last points away from the place that it projects from.
    axes: [Xyz; 3],
    /// How far out the four sites are that close the triangulation.
    far: f64,
}

/// The line of points that are equally far from two sites, by their distance from its `middle`, to the left.
#[derive(Clone, Copy)]
pub struct Bisector {
    pub middle: Xyz,
    pub leftwards: Xyz,
    /// Where the Voronoi edge starts and ends.
    pub span: [f64; 2],
    /// The Voronoi vertices there.
    pub centres: [Xyz; 2],
}

impl<'a> Voronoi<'a> {
    /// On the globe, it projects from the `anchor`: a site that four others, within `grain` of it, stand for.
    pub fn new(
        surface: Surface<'a>,
        sites: impl Iterator<Item = (Xyz, Label)>,
        anchor: (Xyz, Label),
        grain: f64,
    ) -> Result<Self, GeometryError> {
        let away = anchor.0.map(|ordinate| -ordinate);
        let across = space::perpendicular(away);
        let is_round = matches!(surface, Surface::Round(_));
        let far = if is_round { 4.0 / grain } else { FAR };
        let mut this = Self {
            surface,
            delaunay: DelaunayTriangulation::new(),
            axes: [across, space::cross(away, across), away],
            far,
        };
        let far_site = |projected: Xy| match surface {
            Surface::Round(_) => Site { point: this.on_sphere(projected, projected), owner: anchor.1, projected },
            Surface::Flat(_) => Site { point: [projected[0], projected[1], 0.0], owner: NONE, projected },
        };
        let far_sites = Rect::at([0.0; 2]).grown(far).corners().map(far_site);
        let all = far_sites.into_iter().chain(sites.filter_map(|(point, owner)| this.site(point, owner))).collect();
        this.delaunay = triangulated(all).map_err(unusable)?;
        Ok(this)
    }

    /// `None` for one that the far sites stand for.
    fn site(&self, point: Xyz, owner: Label) -> Option<Site> {
        let Surface::Round(_) = self.surface else {
            return Some(Site::new(point, owner, [point[0], point[1]]));
        };
        let [x, y, z] = self.axes.map(|axis| space::dot(axis, point));
        let stretch = if z > 0.0 { 1.0 / (1.0 + z) } else { (1.0 - z) / (x * x + y * y) };
        let projected = [x * stretch, y * stretch];
        projected.iter().all(|ordinate| ordinate.abs() < self.far / 2.0).then(|| Site::new(point, owner, projected))
    }

    pub fn insert(&mut self, point: Xyz, owner: Label, near: FixedVertexHandle) -> Result<(), GeometryError> {
        self.site(point, owner)
            .map_or(Ok(()), |site| self.delaunay.insert_with_hint(site, near).map(drop).map_err(unusable))
    }

    /// The centre on the sphere of the projected circle about `centre` through `on_it`.
    fn on_sphere(&self, centre: Xy, on_it: Xy) -> Xyz {
        let height = 1.0 + segment::dot(on_it, on_it) - 2.0 * segment::dot(on_it, centre);
        let [across, along, away] = self.axes;
        space::unit([0, 1, 2].map(|at| 2.0 * (centre[0] * across[at] + centre[1] * along[at]) + height * away[at]))
    }

    /// The Voronoi vertex on the left of an edge: the centre of the circle through its triangle.
    pub fn centre_left_of(&self, edge: DelaunayEdge) -> Option<Xyz> {
        let is_round = matches!(self.surface, Surface::Round(_));
        let Some(face) = edge.face().as_inner() else {
            return is_round.then(|| self.axes[2].map(|ordinate| -ordinate));
        };
        let [a, b, c] = face.vertices();
        let [a, b, c] = [a.data().projected, b.data().projected, c.data().projected];
        // From an end of the shortest side, the fewest digits cancel.
        let [ab, bc, ca] =
            [segment::distance_squared(a, b), segment::distance_squared(b, c), segment::distance_squared(c, a)];
        let (a, b, c) = if ab <= bc && ab <= ca {
            (a, b, c)
        } else if bc <= ca {
            (b, c, a)
        } else {
            (c, a, b)
        };
        let [u, v] = [segment::step(a, b), segment::step(a, c)];
        let twice_area = 2.0 * segment::orient(b, c, a);
        let [uu, vv] = [segment::dot(u, u), segment::dot(v, v)];
        let centre = [a[0] + (v[1] * uu - u[1] * vv) / twice_area, a[1] + (u[0] * vv - v[0] * uu) / twice_area];
        let limit = if is_round { 1e100 } else { FAR * FAR };
        let centre = if centre.iter().all(|ordinate| ordinate.abs() < limit) { centre } else { a };
        Some(if is_round { self.on_sphere(centre, a) } else { [centre[0], centre[1], 0.0] })
    }

    /// The bisector of an edge's sites, which runs from the edge's right to its left.
    pub fn bisector(&self, edge: DelaunayEdge) -> Option<Bisector> {
        let [from, to] = [edge.from().data().point, edge.to().data().point];
        let middle = self.surface.settle(space::along(from, to, 0.5));
        let leftwards = self.surface.left_of(from, to);
        let reach = |centre: Xyz| match self.surface {
            Surface::Round(_) => space::dot(centre, leftwards).atan2(space::dot(centre, middle)),
            Surface::Flat(_) => space::dot(space::step(middle, centre), leftwards),
        };
        let centres = [self.centre_left_of(edge.rev())?, self.centre_left_of(edge)?];
        Some(Bisector { middle, leftwards, span: centres.map(reach), centres })
    }

    pub fn point_on(&self, bisector: &Bisector, reach: f64) -> Xyz {
        self.surface.walk(bisector.middle, bisector.leftwards, reach)
    }
}

impl Bisector {
    /// On the globe: the span from where it first enters a cap to where it last leaves it.
    pub fn span_in_cap(&self, (centre, radius): (Xyz, f64)) -> Option<[f64; 2]> {
        // Up to a radian, a chord is over nine tenths of its arc.
        let is_well_within = |end: &Xyz| space::distance(*end, centre) < 0.9 * radius.min(1.0);
        if self.centres.iter().all(is_well_within) && self.span[1] - self.span[0] < PI {
            return Some(self.span).filter(|[from, to]| from < to);
        }
        let [towards, aside] = [self.middle, self.leftwards].map(|direction| space::dot(centre, direction));
        let half = if radius >= PI { PI } else { (radius.cos() / towards.hypot(aside)).max(-1.0).acos() };
        let on_lap = |lap: f64| {
            let nearest = aside.atan2(towards) + lap;
            Some([self.span[0].max(nearest - half), self.span[1].min(nearest + half)])
                .filter(|[from, to]| from < to && !half.is_nan())
        };
        [-TAU, 0.0, TAU].into_iter().filter_map(on_lap).reduce(|first, next| [first[0], next[1]])
    }

    /// On a plane: the span within a box.
    pub fn span_in_box(&self, area: &Rect) -> Option<[f64; 2]> {
        let [middle, leftwards] = [self.middle, self.leftwards].map(|[x, y, _]| [x, y]);
        let [from, to] = self.span.map(|reach| segment::moved(middle, leftwards, reach));
        let (from, to) = segment::clip_edge(from, to, area)?;
        Some([from, to].map(|end| segment::dot(segment::step(middle, end), leftwards)))
    }
}

/// The first four `sites` enclose the rest. Loading in bulk takes quadratic time for sites that lie nearly on one line, as those
/// of a round island do once projected from its shore. Those go in by ever finer samples, each near the one before it.
fn triangulated(sites: Vec<Site>) -> Result<DelaunayTriangulation<Site>, spade::InsertionError> {
    let is_straight = |[a, b, c]: &&[Site; 3]| {
        let [a, b, c] = [a, b, c].map(|site| site.projected);
        segment::orient(a, b, c).abs() < 1e-3 * segment::distance(a, b) * segment::distance(b, c)
    };
    if sites.len() < 256 || 2 * sites.array_windows().filter(is_straight).count() < sites.len() {
        return DelaunayTriangulation::bulk_load(sites);
    }
    let (outer, inner) = sites.split_at(4);
    let order = PackedIndex::new(&inner.iter().map(|site| Rect::at(site.projected)).collect::<Vec<_>>()).order;
    let mut places = Vec::from_iter(0..order.len());
    places.sort_by_key(|place| std::cmp::Reverse(place.trailing_zeros()));
    let mut delaunay = DelaunayTriangulation::bulk_load(outer.to_vec())?;
    for place in places {
        delaunay.insert(inner[order[place] as usize])?;
    }
    Ok(delaunay)
}

fn unusable(error: spade::InsertionError) -> GeometryError {
    GeometryError::Check(format!("a border's position cannot be triangulated: {error}"))
}
