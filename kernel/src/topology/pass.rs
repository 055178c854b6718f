//! One pass of coverage cleaning: all edges are snapped and noded, each face gets one owner, and narrow gaps are given
//! out. `stitch` repeats it until nothing changes.

use std::borrow::Cow;

use super::boundary_edge::BoundaryEdge;
use super::claims::Claims;
use super::covers::Covers;
use super::linework::{Label, Linework, NONE};
use super::owners;
use super::rules::Ranks;
use super::subdivision::{FaceId, HalfEdge, OUTSIDE_FACE, Subdivision, twin};
use super::{Defect, DefectKind, StitchRules, Tier, nearness, outline};
use crate::parallel;
use crate::tolerances::GAP_PRECISION;
use crate::{GeometryError, Rect, Shape, Xy, inscribed, segment};

/// A bounded face that no feature covers.
pub struct Gap {
    face: FaceId,
    polygon: Shape,
    /// The features around it, by falling length of border; fixed ones come last.
    neighbours: Vec<Label>,
    pub is_narrow: bool,
    pub is_worth_reporting: bool,
    /// What each neighbour gets of it. With none, a narrow gap goes whole to the first.
    pub pieces: Vec<(Label, Shape)>,
}

impl Gap {
    pub fn into_defect(self) -> Defect {
        let kind = match (self.is_narrow, self.pieces.is_empty()) {
            (false, _) => DefectKind::WideGap,
            (true, true) => DefectKind::NarrowGap,
            (true, false) => DefectKind::SharedGap,
        };
        Defect::new(kind, self.neighbours, self.polygon)
    }
}

pub struct Pass<'a> {
    pub subdivision: Subdivision,
    pub covers: Covers,
    /// Each feature that repeats an earlier one, and that one.
    pub duplicates: Vec<[Label; 2]>,
    owners: Vec<Label>,
    rules: StitchRules<'a>,
}

impl<'a> Pass<'a> {
    pub fn new(
        shapes: &[Cow<Shape>],
        ranks: &Ranks,
        rules: StitchRules<'a>,
        seeks_duplicates: bool,
    ) -> Result<Self, GeometryError> {
        let mut linework = Linework::of_shapes(shapes);
        linework.is_fixed = ranks.tiers.iter().map(|&tier| tier == Tier::Fixed).collect();
        let subdivision = Subdivision::new(linework, rules.snap)?;
        let covers = Covers::of(&subdivision);
        let mut claims = Claims::new(&subdivision, &covers, &ranks.areas);
        let duplicates = if seeks_duplicates { claims.duplicates(ranks) } else { Vec::new() };
        let owners = owners::settle(&subdivision, &covers, ranks, &mut claims);
        Ok(Self { subdivision, covers, duplicates, owners, rules })
    }

    fn is_fixed(&self, label: Label) -> bool {
        self.subdivision.linework.is_fixed(label)
    }

    fn disputed_faces(&self) -> impl Iterator<Item = FaceId> + '_ {
        self.subdivision.bounded_faces().filter(|&face| self.covers.of_face(face).len() > 1)
    }

    /// Those wider than `tolerance`.
    pub fn overlaps(&self, tolerance: f64) -> Vec<Defect> {
        let overlap = |&face: &FaceId| {
            let polygon = outline::face_polygon(&self.subdivision, face);
            let owner = self.owners[face as usize];
            let losers = self.covers.of_face(face).iter().copied().filter(|&label| label != owner);
            let is_wide = tolerance == 0.0 || !inscribed::is_narrower(&polygon, 0, tolerance);
            is_wide.then(|| Defect::new(DefectKind::Overlap, [owner].into_iter().chain(losers), polygon))
        };
        parallel::map_each(&self.disputed_faces().collect::<Vec<_>>(), 256, overlap).into_iter().flatten().collect()
    }

    pub fn gaps(&self, shares_out: bool) -> Result<Vec<Gap>, GeometryError> {
        let faces: Vec<FaceId> =
            self.subdivision.bounded_faces().filter(|&face| self.covers.of_face(face).is_empty()).collect();
        let gaps = parallel::map_each(&faces, 32, |&face| self.gap(face, shares_out));
        gaps.into_iter().filter_map(Result::transpose).collect()
    }

    /// `None` for a face that no feature borders, which a ring turned inside out by snapping can leave.
    fn gap(&self, face: FaceId, shares_out: bool) -> Result<Option<Gap>, GeometryError> {
        let mut borders = owners::borders_of(&self.subdivision, face, &self.owners, self.rules.geodesy);
        if borders.is_empty() {
            return Ok(None);
        }
        borders.sort_by(|a, b| self.is_fixed(a.0).cmp(&self.is_fixed(b.0)).then(b.1.total_cmp(&a.1)));
        let takers = borders.iter().filter(|border| !self.is_fixed(border.0)).count();
        let polygon = outline::face_polygon(&self.subdivision, face);
        let hairline = polygon.bounds().hairline();
        let is_narrower = |width: f64| inscribed::is_narrower(&polygon, 0, width.max(hairline));
        let is_lake = self.rules.keeps_lakes && borders.len() == 1;
        let is_narrow = takers > 0 && ((!is_lake && self.rules.gap_width.spans(&polygon)) || is_narrower(0.0));
        let mut pieces = Vec::new();
        if shares_out && is_narrow && borders.len() > 2 && takers > 1 && !is_narrower(hairline / GAP_PRECISION) {
            let mut around = self.borders_around([face]);
            around.retain(|border| !self.is_fixed(border.owner));
            pieces = nearness::share_gap(&polygon, &around, GAP_PRECISION, self.rules.geodesy)?;
        }
        let is_worth_reporting = !is_narrower(self.rules.tolerance);
        let neighbours = borders.into_iter().map(|(label, _)| label).collect();
        Ok(Some(Gap { face, polygon, neighbours, is_narrow, is_worth_reporting, pieces }))
    }

    /// The edges around some faces of nobody's that have somebody's land on their right.
    fn borders_around(&self, empty_faces: impl IntoIterator<Item = FaceId>) -> Vec<BoundaryEdge> {
        let mut borders = Vec::new();
        for &half_edge in empty_faces.into_iter().flat_map(|face| self.subdivision.boundary(face)) {
            let owner = self.owners[self.subdivision.right_of(half_edge) as usize];
            if owner != NONE {
                borders.extend(self.subdivision.segments_of(half_edge).map(|[from, to]| BoundaryEdge {
                    from,
                    to,
                    owner,
                }));
            }
        }
        borders
    }

    fn empty_faces(&self) -> impl Iterator<Item = FaceId> {
        (0..self.subdivision.face_count() as FaceId).filter(|&face| self.owners[face as usize] == NONE)
    }

    pub fn edges_facing_outside(&self) -> Vec<BoundaryEdge> {
        self.borders_around([OUTSIDE_FACE])
    }

    /// With the edges around holes.
    pub fn outer_boundary(&self) -> Vec<BoundaryEdge> {
        self.borders_around(self.empty_faces())
    }

    /// For each feature, whether it must be outlined anew.
    pub fn altered(&self, gaps: &[Gap], is_raw: &[bool]) -> Vec<bool> {
        let mut is_altered = is_raw.to_vec();
        let overlapping = self.disputed_faces().flat_map(|face| self.covers.of_face(face));
        let narrow = gaps.iter().filter(|gap| gap.is_narrow);
        let growing = narrow.flat_map(|gap| gap.pieces.iter().map(|(owner, _)| owner).chain(gap.neighbours.first()));
        for &label in self.subdivision.linework.altered_labels.iter().chain(overlapping).chain(growing) {
            is_altered[label as usize] = true;
        }
        is_altered
    }

    /// The altered features, with the gaps that go whole to one of them.
    pub fn outlines(&mut self, gaps: &[Gap], is_altered: &[bool]) -> Vec<Shape> {
        for gap in gaps.iter().filter(|gap| gap.is_narrow && gap.pieces.is_empty()) {
            self.owners[gap.face as usize] = gap.neighbours[0];
        }
        outline::dissolve(&self.subdivision, &self.owners, is_altered)
    }

    /// Whether a pass over the new outlines would find nothing: no empty faces join, and no corner of the outer boundary is within
    /// snapping distance of another feature's edge.
    pub fn is_settled(&self) -> bool {
        let Subdivision { linework, index, .. } = &self.subdivision;
        let owner_beside = |half_edge: HalfEdge| self.owners[self.subdivision.left_of(half_edge) as usize];
        let around_empty = self.empty_faces().flat_map(|face| self.subdivision.boundary(face));
        let mut corners = Vec::new();
        for &half_edge in around_empty {
            let owner = owner_beside(twin(half_edge));
            if owner == NONE {
                return false;
            }
            let points = self.subdivision.points_of(half_edge).chain([self.subdivision.end_of(half_edge)]);
            corners.extend(points.map(|corner| (corner, owner)));
        }
        corners.dedup();
        let hairline = Rect::around(&linework.points).hairline();
        let is_clear = |&(corner, owner): &(Xy, Label)| {
            let reach = 2.0 * self.rules.snap.margin(&Rect::at(corner)).max(hairline);
            let mut is_clear = true;
            index.each_edge(linework, &Rect::at(corner).grown(reach), |edge| {
                let [a, b] = edge.points;
                let sides =
                    self.subdivision.along(edge.id).map_or([NONE; 2], |along| [along, twin(along)].map(owner_beside));
                is_clear &= a == corner
                    || b == corner
                    || sides[0] == sides[1]
                    || sides.contains(&owner)
                    || !segment::passes_within(a, b, corner, reach);
            });
            is_clear
        };
        parallel::map_chunks(&corners, 4096, |some| some.iter().all(is_clear)).into_iter().all(|is_clear| is_clear)
    }

    pub fn place_of_a_change(&self) -> Option<Xy> {
        let linework = &self.subdivision.linework;
        linework.edges.iter().rfind(|edge| edge.is_altered).map(|edge| linework.points[edge.ends[0] as usize])
    }
}
