//! Points on the borders, chosen so that the nearest of them nearly always has the nearest border's owner.
//!
//! They start as some of the borders' own vertices. Wherever the Voronoi edge between two owners' sites strays from the true
//! Voronoi edge, the points that are really nearest become sites too. Those face each other across the Voronoi edge, so between
//! straight borders it is exact however few they are.

use foldhash::{HashMap, HashSet};
use spade::Triangulation;
use spade::handles::{FixedDirectedEdgeHandle, FixedVertexHandle};

use super::chords::{Chord, Chords, Foot};
use super::surface::Surface;
use super::thinning;
use super::voronoi::{Bisector, DelaunayEdge, FAR, Site, Voronoi};
use crate::parallel::{self, Lazy};
use crate::space::{self, Xyz};
use crate::topology::linework::{Label, NONE};
use crate::{GeometryError, Xy};

// Each of these is a share of the precision. A Voronoi edge that strays too far has a true nearest point that is farther
// from all sites than the other two together, so refinement always gets on. Simplifying takes another half.
const MAX_STRAY: f64 = 1.0 / 3.0;
const JUNCTION_OFFSET: f64 = 1.0 / 4.0;
const MIN_SPACING: f64 = 1.0 / 16.0;
/// A point this near a Voronoi vertex is that vertex, but for rounding.
const CENTRE_SLACK: f64 = 1.0 / 1024.0;

/// How exact the Voronoi edges must be, and where. Distances are in the surface's units.
pub struct Demand {
    pub precision: f64,
    /// Whether the borders go all round the empty land, so that what is behind them does not matter.
    pub is_enclosed: bool,
    /// If the empty land is known to be at most this wide, each vertex gets a site across from it at once.
    pub width: f64,
    pub max_sites: usize,
}

/// A vertex where owners meet. It is no site: each border there has one a little way off, all equally far.
#[derive(Clone, Copy)]
pub struct Junction {
    pub place: Xyz,
    pub vertex: Xy,
}

pub struct Sites<'a> {
    pub voronoi: Voronoi<'a>,
    pub junctions: Vec<Junction>,
    claims: Claims<'a>,
    /// On the globe, the cap within which Voronoi edges matter.
    cap: Option<(Xyz, f64)>,
}

/// The borders, and the places on them that have been made sites.
struct Claims<'a> {
    surface: Surface<'a>,
    chords: &'a Chords,
    demand: &'a Demand,
    /// Each chord, and a step of the least spacing along it, that has a site.
    taken: HashSet<(usize, u64)>,
}

/// The points that a stray Voronoi edge calls for.
struct Remedy {
    /// Facing each other across the true bisector.
    pair: [Foot; 2],
    /// The nearest to where it strays most.
    nearest: Foot,
}

struct Corner {
    owner: Label,
    is_junction: bool,
    shortest_border: f64,
}

impl Claims<'_> {
    /// A site at `foot`, unless there is one beside it.
    fn claim(&mut self, foot: Foot) -> Option<(Xyz, Label)> {
        let Chord { from, to, owner, .. } = self.chords.all[foot.chord];
        let spacing = MIN_SPACING * self.demand.precision;
        let step = (space::distance(from, foot.point) / spacing) as u64;
        // An end may be a junction, which must stay clear of sites; so a site there goes a little way along the chord.
        let margin = (JUNCTION_OFFSET * self.demand.precision / space::distance(from, to)).min(0.5);
        let fraction = (space::distance(from, foot.point) / space::distance(from, to)).clamp(margin, 1.0 - margin);
        self.taken.insert((foot.chord, step)).then(|| (self.surface.settle(space::along(from, to, fraction)), owner))
    }

    /// Where a circle that grows from an `end` of a chord into the empty land first touches another owner's.
    fn across_from(&self, chord: &Chord, end: Xyz) -> Option<Foot> {
        let normal = self.surface.left_of(chord.from, chord.to);
        let mut smallest: Option<(f64, Foot)> = None;
        self.chords.each_within(end, self.demand.width, |foot| {
            let other = &self.chords.all[foot.chord];
            let their_normal = self.surface.left_of(other.from, other.to);
            let radius =
                space::dot(space::step(other.from, end), their_normal) / (1.0 - space::dot(normal, their_normal));
            if other.owner != chord.owner
                && (0.0..smallest.map_or(self.demand.width, |known| known.0)).contains(&radius)
            {
                let touch = self.chords.foot(foot.chord, space::moved(end, normal, radius));
                if touch.point != other.from && touch.point != other.to {
                    smallest = Some((radius, touch));
                }
            }
            self.demand.width
        });
        smallest.map(|(_, foot)| foot)
    }

    /// The sites to start from, and the junctions.
    fn first_sites(&mut self) -> (Vec<(Xyz, Label)>, Vec<Junction>) {
        let Self { surface, chords, demand, .. } = *self;
        let (contested, mut sites) = thinning::apart_from_others(&chords.all, demand.precision);
        let mut corners = HashMap::<[u64; 3], Corner>::default();
        for chord in &contested {
            for end in [chord.from, chord.to] {
                let new = Corner { owner: chord.owner, is_junction: false, shortest_border: f64::INFINITY };
                let corner = corners.entry(space::bits(end)).or_insert(new);
                corner.is_junction |= corner.owner != chord.owner;
                corner.shortest_border = corner.shortest_border.min(chord.length());
            }
        }
        let mut junctions = Vec::new();
        for chord @ &Chord { from, to, owner, start } in contested {
            for [end, other] in [[from, to], [to, from]] {
                let corner = &corners[&space::bits(end)];
                if corner.is_junction {
                    let offset = (JUNCTION_OFFSET * demand.precision).min(corner.shortest_border / 3.0);
                    sites.push((surface.settle(space::along(end, other, offset / chord.length())), owner));
                    junctions.extend((end == from).then_some(Junction { place: end, vertex: start }));
                    continue;
                }
                sites.extend((end == from).then_some((end, owner)));
                if demand.width > 0.0 {
                    sites.extend(self.across_from(chord, end).and_then(|foot| self.claim(foot)));
                }
            }
        }
        junctions.sort_by_key(|junction| space::bits(junction.place));
        junctions.dedup_by_key(|junction| space::bits(junction.place));
        (sites, junctions)
    }
}

impl<'a> Sites<'a> {
    pub fn new(surface: Surface<'a>, chords: &'a Chords, demand: &'a Demand) -> Result<Self, GeometryError> {
        let mut claims = Claims { surface, chords, demand, taken: HashSet::default() };
        let (sites, junctions) = claims.first_sites();
        let longest = chords.all.iter().max_by(|a, b| a.length().total_cmp(&b.length())).unwrap_or(&chords.all[0]);
        let anchor = (surface.settle(space::along(longest.from, longest.to, 0.5)), longest.owner);
        let grain = (MIN_SPACING * demand.precision).min(longest.length() / 16.0);
        let cap = if let Surface::Round(globe) = surface { Some(globe.cap()) } else { None };
        Ok(Self { voronoi: Voronoi::new(surface, sites.into_iter(), anchor, grain)?, junctions, claims, cap })
    }

    /// Adds sites until no Voronoi edge strays. False if that takes more than are allowed.
    pub fn refine(&mut self) -> Result<bool, GeometryError> {
        let edges = self.voronoi.delaunay.undirected_edges().map(|edge| edge.as_directed());
        let mut doubtful: Vec<FixedDirectedEdgeHandle> =
            edges.filter(|&edge| is_between_owners(edge)).map(|edge| edge.fix()).collect();
        while !doubtful.is_empty() {
            let known = self.voronoi.delaunay.num_vertices();
            if known > self.claims.demand.max_sites {
                return Ok(false);
            }
            let clearances = vec![Lazy::default(); self.voronoi.delaunay.num_all_faces()];
            let check = |&edge: &FixedDirectedEdgeHandle| {
                let edge = self.voronoi.delaunay.directed_edge(edge);
                Some((edge.vertices().map(|vertex| vertex.fix()), self.remedy(edge, &clearances)?))
            };
            let strays = parallel::map_each(&doubtful, 64, check);
            let mut treated = Vec::new();
            for (ends, remedy) in strays.into_iter().flatten() {
                let mut sites: Vec<_> = remedy.pair.into_iter().filter_map(|foot| self.claims.claim(foot)).collect();
                if sites.is_empty() {
                    sites.extend(self.claims.claim(remedy.nearest));
                }
                for (point, owner) in sites {
                    self.voronoi.insert(point, owner, ends[0])?;
                }
                treated.push(ends);
            }
            if self.voronoi.delaunay.num_vertices() == known {
                break;
            }
            doubtful = self.edges_to_check(known, &treated);
        }
        Ok(true)
    }

    /// Those of the sites from number `first_new` on, and the `treated` ones that still stand. Any other has only shrunk.
    fn edges_to_check(&self, first_new: usize, treated: &[[FixedVertexHandle; 2]]) -> Vec<FixedDirectedEdgeHandle> {
        let delaunay = &self.voronoi.delaunay;
        let new_sites = (first_new..delaunay.num_vertices()).map(FixedVertexHandle::from_index);
        let new = new_sites
            .flat_map(|site| delaunay.vertex(site).out_edges())
            .filter(|edge| edge.to().index() < edge.from().index());
        let old = treated.iter().filter_map(|&[from, to]| delaunay.get_edge_from_neighbors(from, to));
        new.chain(old).filter(|&edge| is_between_owners(edge)).map(|edge| edge.fix()).collect()
    }

    /// The stretch of a Voronoi edge that must be exact.
    fn span_that_matters(&self, bisector: &Bisector) -> Option<[f64; 2]> {
        match (self.voronoi.surface, self.cap) {
            (Surface::Flat(frame), _) => bisector.span_in_box(&frame.area),
            (_, cap) => bisector.span_in_cap(cap?),
        }
    }

    /// Whether it is plain that [`Self::probe`] finds nothing at a `point`, as that is the `centre` of a clear circle: the one
    /// through the triangle on the left of an edge. Two or three edges end there, and `clearances` has the answer for each triangle.
    fn is_clear_centre(&self, point: Xyz, centre: Xyz, edge: DelaunayEdge, clearances: &[Lazy<bool>]) -> bool {
        let Claims { chords, demand, .. } = self.claims;
        let slack = CENTRE_SLACK * demand.precision;
        let Some(triangle) = edge.face().as_inner().filter(|_| space::distance(point, centre) <= slack) else {
            return false;
        };
        *clearances[triangle.index()].get(|| {
            let radii = triangle.vertices().map(|site| space::distance(centre, site.data().point));
            let radius = radii.into_iter().fold(0.0, f64::max) - MAX_STRAY * demand.precision;
            !chords.any_within(centre, radius.max(0.0) + 2.0 * slack)
        })
    }

    /// `None` if the Voronoi edge between two sites keeps to the true bisector.
    fn remedy(&self, edge: DelaunayEdge, clearances: &[Lazy<bool>]) -> Option<Remedy> {
        let sites = [*edge.from().data(), *edge.to().data()];
        let bisector = self.voronoi.bisector(edge)?;
        let [from, to] = self.span_that_matters(&bisector)?;
        let (mut worst, mut limit) = (None, MAX_STRAY * self.claims.demand.precision);
        let mut is_all_inland = false;
        let mut is_intruded = |reach: f64| {
            if is_all_inland {
                return false;
            }
            let point = self.voronoi.point_on(&bisector, reach);
            let mut ends = bisector.centres.into_iter().zip([edge.rev(), edge]);
            if ends.any(|(centre, side)| self.is_clear_centre(point, centre, side, clearances)) {
                return false;
            }
            let Some(probe) = self.probe(point, sites) else { return false };
            let is_far_from_borders = probe.nearest.distance > (reach - from).max(to - reach);
            if (is_far_from_borders || probe.stray() >= limit) && self.is_inland(&probe) {
                is_all_inland = is_far_from_borders;
            } else if probe.stray() >= limit {
                (limit, worst) = (probe.stray(), Some(probe));
            }
            true
        };
        // Where the sites are nearly the nearest points of all, at both ends, they are so between them too.
        if is_intruded(from) | is_intruded(to) | (from < 0.0 && 0.0 < to && is_intruded(0.0)) {
            for share in [0.25, 0.5, 0.75] {
                is_intruded(from + share * (to - from));
            }
        }
        let worst = worst?;
        Some(Remedy { pair: self.facing_pair(&worst), nearest: worst.nearest })
    }

    /// `None` if no border is much nearer to a point of a Voronoi edge than its two sites are.
    fn probe(&self, point: Xyz, sites: [Site; 2]) -> Option<Probe> {
        let Claims { chords, demand, .. } = self.claims;
        let radius = space::distance(point, sites[0].point).max(space::distance(point, sites[1].point));
        if !chords.any_within(point, (radius - MAX_STRAY * demand.precision).max(0.0)) {
            return None;
        }
        // The sites are on borders only to within rounding, and on the globe a little above them.
        let radius = radius + 16.0 * FAR * f64::EPSILON + MIN_SPACING * demand.precision;
        let mut feet: [Option<Foot>; 3] = [None; 3];
        chords.each_within(point, radius, |foot| {
            let owner = chords.all[foot.chord].owner;
            for (best, counts) in feet.iter_mut().zip([owner == sites[0].owner, owner == sites[1].owner, true]) {
                if counts && best.is_none_or(|best| foot.distance < best.distance) {
                    *best = Some(foot);
                }
            }
            feet[0].zip(feet[1]).map_or(radius, |(a, b)| a.distance.max(b.distance))
        });
        Some(Probe { point, own: [feet[0]?, feet[1]?], nearest: feet[2]? })
    }

    /// Voronoi edges go on across the land itself, where they do not matter.
    fn is_inland(&self, probe: &Probe) -> bool {
        let is_inland = |foot: &Foot| self.claims.chords.is_on_land_side(foot, probe.point, self.voronoi.surface);
        self.claims.demand.is_enclosed && probe.own.iter().all(is_inland) && is_inland(&probe.nearest)
    }

    /// The feet of a point of the true bisector near a probe.
    fn facing_pair(&self, probe: &Probe) -> [Foot; 2] {
        let [nearer, farther] =
            if probe.own[0].distance <= probe.own[1].distance { probe.own } else { [probe.own[1], probe.own[0]] };
        let mut pair =
            if probe.nearest.distance < nearer.distance { [probe.nearest, nearer] } else { [nearer, farther] };
        let mut point = probe.point;
        if pair.iter().any(|foot| self.claims.chords.is_behind(foot, point, self.voronoi.surface)) {
            point = space::along(pair[0].point, pair[1].point, 0.5);
        }
        // Newton's steps towards equal distances, which are safe between borders that face each other.
        for _ in 0..3 {
            point = self.voronoi.surface.settle(point);
            pair = pair.map(|foot| self.claims.chords.foot(foot.chord, point));
            let [a, b] = pair.map(|foot| space::unit(space::step(foot.point, point)));
            if space::dot(a, b) >= 0.0 {
                break;
            }
            let slope = space::step(b, a);
            point = space::moved(point, slope, (pair[1].distance - pair[0].distance) / space::dot(slope, slope));
        }
        pair
    }
}

/// A point of a Voronoi edge, with its true nearest points: of the two owners, and of anybody.
struct Probe {
    point: Xyz,
    own: [Foot; 2],
    nearest: Foot,
}

impl Probe {
    /// How much nearer it is to somebody than to one of the two.
    fn stray(&self) -> f64 {
        self.own[0].distance.max(self.own[1].distance) - self.nearest.distance
    }
}

fn is_between_owners(edge: DelaunayEdge) -> bool {
    let [from, to] = [edge.from().data().owner, edge.to().data().owner];
    from != to && from != NONE && to != NONE
}
