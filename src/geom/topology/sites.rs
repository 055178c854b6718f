//! Points on the borders, chosen so that the nearest of them nearly always has the nearest border's owner.
//!
//! They start as the borders' own vertices. Wherever the Voronoi edge between two owners' sites strays from the true
//! divide, the points that are really nearest become sites too. Those face each other across the divide, so between
//! straight borders it is exact however few they are.

use foldhash::{HashMap, HashSet};
use spade::handles::{DirectedEdgeHandle, FixedDirectedEdgeHandle, FixedVertexHandle};
use spade::{DelaunayTriangulation, HasPosition, Point2, Triangulation};

use super::borders::{Border, Borders, Foot};
use super::linework::{Label, NONE};
use super::parallel;
use crate::geom::{Fault, Rect, Xy, segment};

// Each of these is a share of the precision. A divide that strays too far has a true nearest point that is farther
// from all sites than the other two together, so refinement always gets on. Simplifying takes another half.
const MAX_STRAY: f64 = 1.0 / 3.0;
const JUNCTION_OFFSET: f64 = 1.0 / 4.0;
const MIN_SPACING: f64 = 1.0 / 16.0;

/// Borders lie within a unit of the origin. Sites this far out close every cell, and are nearest to nothing there.
const FAR: f64 = 8.0;

#[derive(Clone, Copy)]
pub struct Site {
    pub point: Xy,
    /// [`NONE`] for those far out.
    pub owner: Label,
}

impl HasPosition for Site {
    type Scalar = f64;

    fn position(&self) -> Point2<f64> {
        spade::mitigate_underflow(self.point.into())
    }
}

pub type Delaunay = DelaunayTriangulation<Site>;
pub type DelaunayEdge<'a> = DirectedEdgeHandle<'a, Site, (), (), ()>;

/// The Voronoi vertex on the left of an edge: the centre of the circle through its triangle.
pub fn centre_left_of(edge: DelaunayEdge) -> Option<Xy> {
    let mut corners = edge.face().as_inner()?.vertices().map(|vertex| vertex.data().point);
    // From an end of the shortest side, the fewest digits cancel.
    let side = |at: usize| segment::distance_squared(corners[at], corners[(at + 1) % 3]);
    let shortest = (0..3).min_by(|&a, &b| side(a).total_cmp(&side(b)))?;
    corners.rotate_left(shortest);
    let [a, b, c] = corners;
    let [u, v] = [segment::step(a, b), segment::step(a, c)];
    let twice_area = 2.0 * segment::orient(b, c, a);
    let [uu, vv] = [segment::dot(u, u), segment::dot(v, v)];
    let centre = [a[0] + (v[1] * uu - u[1] * vv) / twice_area, a[1] + (u[0] * vv - v[0] * uu) / twice_area];
    Some(if centre.iter().all(|ordinate| ordinate.abs() < FAR * FAR) { centre } else { a })
}

/// How exact the divides must be, and where.
pub struct Demand {
    pub precision: f64,
    pub area: Rect,
    /// If the empty land is known to be at most this wide, each vertex gets a site across from it at once.
    pub width: f64,
    pub max_sites: usize,
}

pub struct Sites<'a> {
    pub delaunay: Delaunay,
    /// The vertices where owners meet. They are no sites: each border there has one a little way off, all equally far.
    pub junctions: Vec<Xy>,
    borders: &'a Borders,
    demand: &'a Demand,
    /// Each border, and a step of the least spacing along it, that has a site.
    taken: HashSet<(usize, u64)>,
}

/// The points that a stray divide calls for.
struct Remedy {
    /// Facing each other across the true divide.
    pair: [Foot; 2],
    /// The nearest to where it strays most.
    nearest: Foot,
}

struct Corner {
    owner: Label,
    is_junction: bool,
    shortest_border: f64,
}

impl<'a> Sites<'a> {
    pub fn new(borders: &'a Borders, demand: &'a Demand) -> Result<Self, Fault> {
        let mut corners = HashMap::<[u64; 2], Corner>::default();
        for border in &borders.all {
            for end in [border.from, border.to] {
                let new = Corner { owner: border.owner, is_junction: false, shortest_border: f64::INFINITY };
                let corner = corners.entry(segment::bits(end)).or_insert(new);
                corner.is_junction |= corner.owner != border.owner;
                corner.shortest_border = corner.shortest_border.min(border.length());
            }
        }
        let mut sites: Vec<Site> =
            Rect::at([0.0; 2]).grown(FAR).corners().map(|point| Site { point, owner: NONE }).into();
        let mut junctions = Vec::new();
        for &Border { from, to, owner } in &borders.all {
            for [end, other] in [[from, to], [to, from]] {
                let corner = &corners[&segment::bits(end)];
                if corner.is_junction {
                    let offset = (JUNCTION_OFFSET * demand.precision).min(corner.shortest_border / 3.0);
                    sites.push(Site { point: segment::moved(end, segment::direction(end, other), offset), owner });
                    junctions.push(end);
                } else if end == from {
                    sites.push(Site { point: end, owner });
                }
            }
        }
        junctions.sort_unstable_by(segment::compare);
        junctions.dedup();
        let mut this = Self { delaunay: Delaunay::new(), junctions, borders, demand, taken: HashSet::default() };
        if demand.width > 0.0 {
            for border in &borders.all {
                for end in [border.from, border.to].into_iter().filter(|&end| !corners[&segment::bits(end)].is_junction)
                {
                    sites.extend(this.across_from(border, end).and_then(|foot| this.claim(foot)));
                }
            }
        }
        this.delaunay = Delaunay::bulk_load(sites).map_err(unusable)?;
        Ok(this)
    }

    /// Where a circle that grows from an `end` of a border into the empty land first touches another owner's.
    fn across_from(&self, border: &Border, end: Xy) -> Option<Foot> {
        let normal = border.normal();
        let mut smallest: Option<(f64, Foot)> = None;
        self.borders.each_within(end, self.demand.width, |foot| {
            let other = &self.borders.all[foot.border];
            let height = segment::dot(segment::step(other.from, end), other.normal());
            let radius = height / (1.0 - segment::dot(normal, other.normal()));
            if other.owner != border.owner
                && (0.0..smallest.map_or(self.demand.width, |known| known.0)).contains(&radius)
            {
                let touch = self.borders.foot(foot.border, segment::moved(end, normal, radius));
                if touch.point != other.from && touch.point != other.to {
                    smallest = Some((radius, touch));
                }
            }
            self.demand.width
        });
        smallest.map(|(_, foot)| foot)
    }

    /// A site at `foot`, unless there is one beside it.
    fn claim(&mut self, foot: Foot) -> Option<Site> {
        let Border { from, to, owner } = self.borders.all[foot.border];
        let spacing = MIN_SPACING * self.demand.precision;
        let along = segment::distance(from, foot.point);
        let is_apart = along > spacing && segment::distance(to, foot.point) > spacing;
        (is_apart && self.taken.insert((foot.border, (along / spacing) as u64)))
            .then_some(Site { point: foot.point, owner })
    }

    /// Adds sites until no divide strays. False if that takes more than are allowed.
    pub fn refine(&mut self) -> Result<bool, Fault> {
        let mut doubtful: Vec<FixedDirectedEdgeHandle> = self
            .delaunay
            .undirected_edges()
            .map(|edge| edge.as_directed())
            .filter(|&edge| is_divide(edge))
            .map(|edge| edge.fix())
            .collect();
        while !doubtful.is_empty() {
            if self.delaunay.num_vertices() > self.demand.max_sites {
                return Ok(false);
            }
            let check = |&edge: &FixedDirectedEdgeHandle| {
                let edge = self.delaunay.directed_edge(edge);
                Some((edge.vertices().map(|vertex| vertex.fix()), self.remedy(edge)?))
            };
            let strays = parallel::map_each(&doubtful, 256, check);
            let known = self.delaunay.num_vertices();
            let mut treated = Vec::new();
            for (ends, remedy) in strays.into_iter().flatten() {
                let mut sites: Vec<Site> = remedy.pair.into_iter().filter_map(|foot| self.claim(foot)).collect();
                if sites.is_empty() {
                    sites.extend(self.claim(remedy.nearest));
                }
                for &site in &sites {
                    self.delaunay.insert_with_hint(site, ends[0]).map_err(unusable)?;
                }
                treated.push(ends);
            }
            if self.delaunay.num_vertices() == known {
                break;
            }
            doubtful = self.divides_to_check(known, &treated);
        }
        Ok(true)
    }

    /// Those of the sites from number `first_new` on, and the `treated` ones that still stand. Any other has only shrunk.
    fn divides_to_check(&self, first_new: usize, treated: &[[FixedVertexHandle; 2]]) -> Vec<FixedDirectedEdgeHandle> {
        let new_sites = (first_new..self.delaunay.num_vertices()).map(FixedVertexHandle::from_index);
        let new = new_sites
            .flat_map(|site| self.delaunay.vertex(site).out_edges())
            .filter(|edge| edge.to().index() < edge.from().index());
        let old = treated.iter().filter_map(|&[from, to]| self.delaunay.get_edge_from_neighbors(from, to));
        new.chain(old).filter(|&edge| is_divide(edge)).map(|edge| edge.fix()).collect()
    }

    /// `None` if the Voronoi edge between two sites keeps to the true divide.
    fn remedy(&self, edge: DelaunayEdge) -> Option<Remedy> {
        let sites = edge.vertices().map(|vertex| *vertex.data());
        let (from, to) = segment::clip_edge(centre_left_of(edge)?, centre_left_of(edge.rev())?, &self.demand.area)?;
        let narrowest = segment::nearest_point(from, to, sites[0].point);
        let mut samples = vec![from, to];
        if narrowest != from && narrowest != to {
            samples.push(narrowest);
        }
        // Where the sites are nearly the nearest points of all, at both ends, they are so between them too.
        let mut probes: Vec<Probe> = samples.into_iter().filter_map(|point| self.probe(point, sites)).collect();
        if probes.is_empty() {
            return None;
        }
        probes.extend([0.25, 0.5, 0.75].into_iter().filter_map(|t| self.probe(segment::along(from, to, t), sites)));
        let strays = probes
            .into_iter()
            .filter(|probe| probe.stray() > MAX_STRAY * self.demand.precision && !self.is_inland(probe));
        let worst = strays.max_by(|a, b| a.stray().total_cmp(&b.stray()))?;
        Some(Remedy { pair: self.facing_pair(&worst), nearest: worst.nearest })
    }

    /// `None` if no border is much nearer to a point of a divide than its two sites are.
    fn probe(&self, point: Xy, sites: [Site; 2]) -> Option<Probe> {
        let radius = segment::distance(point, sites[0].point).max(segment::distance(point, sites[1].point));
        let mut intrudes = false;
        self.borders.each_within(point, (radius - MAX_STRAY * self.demand.precision).max(0.0), |_| {
            intrudes = true;
            0.0
        });
        if !intrudes {
            return None;
        }
        // The sites are on borders only to within rounding.
        let radius = radius + 16.0 * FAR * f64::EPSILON;
        let mut feet: [Option<Foot>; 3] = [None; 3];
        self.borders.each_within(point, radius, |foot| {
            let owner = self.borders.all[foot.border].owner;
            for (best, counts) in feet.iter_mut().zip([owner == sites[0].owner, owner == sites[1].owner, true]) {
                if counts && best.is_none_or(|best| foot.distance < best.distance) {
                    *best = Some(foot);
                }
            }
            feet[0].zip(feet[1]).map_or(radius, |(a, b)| a.distance.max(b.distance))
        });
        Some(Probe { point, own: [feet[0]?, feet[1]?], nearest: feet[2]? })
    }

    /// Whether a point is behind a border, and not beyond either of its ends.
    fn is_behind(&self, foot: &Foot, point: Xy) -> bool {
        let border = &self.borders.all[foot.border];
        foot.point != border.from && foot.point != border.to && segment::orient(border.from, border.to, point) < 0.0
    }

    /// Divides go on across the land itself, where they do not matter.
    fn is_inland(&self, probe: &Probe) -> bool {
        probe.own.iter().chain([&probe.nearest]).all(|foot| self.is_behind(foot, probe.point))
    }

    /// The feet of a point of the true divide near a probe.
    fn facing_pair(&self, probe: &Probe) -> [Foot; 2] {
        let [nearer, farther] =
            if probe.own[0].distance <= probe.own[1].distance { probe.own } else { [probe.own[1], probe.own[0]] };
        let mut pair =
            if probe.nearest.distance < nearer.distance { [probe.nearest, nearer] } else { [nearer, farther] };
        let mut point = probe.point;
        if pair.iter().any(|foot| self.is_behind(foot, point)) {
            point = segment::along(pair[0].point, pair[1].point, 0.5);
        }
        // Newton's steps towards equal distances, which are safe between borders that face each other.
        for _ in 0..3 {
            pair = pair.map(|foot| self.borders.foot(foot.border, point));
            let [a, b] = pair.map(|foot| segment::direction(foot.point, point));
            if segment::dot(a, b) >= 0.0 {
                break;
            }
            let slope = segment::step(b, a);
            point = segment::moved(point, slope, (pair[1].distance - pair[0].distance) / segment::dot(slope, slope));
        }
        pair
    }
}

/// A point of a divide, with its true nearest points: of the two owners, and of anybody.
struct Probe {
    point: Xy,
    own: [Foot; 2],
    nearest: Foot,
}

impl Probe {
    /// How much nearer it is to somebody than to one of the two.
    fn stray(&self) -> f64 {
        self.own[0].distance.max(self.own[1].distance) - self.nearest.distance
    }
}

fn is_divide(edge: DelaunayEdge) -> bool {
    let [from, to] = edge.vertices().map(|vertex| vertex.data().owner);
    from != to && from != NONE && to != NONE
}

fn unusable(error: spade::InsertionError) -> Fault {
    Fault::Check(format!("a border's position cannot be triangulated: {error}"))
}
