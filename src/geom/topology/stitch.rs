//! Making polygons a coverage.
//!
//! A pass snaps and nodes all edges, gives each face one owner, and outlines the features that this changes. Outlines of
//! noded faces are a coverage. Passes repeat until the next would find nothing to do, so a second run changes nothing.

use super::borders::Border;
use super::covers::Covers;
use super::linework::{Label, Linework, NONE};
use super::owners::{self, Claims};
use super::subdivision::{FaceId, HalfEdge, Subdivision, twin};
use super::{Defect, DefectKind, OverlapRule, defects, outline, parallel, share};
use crate::geom::{Fault, Form, Rect, Shape, Xy, measure, segment, valid};

/// Mending one defect can make another, at the scale of snapping. Later passes than these mend only at that of rounding.
const SNAPPING_PASSES: usize = 6;
const MAX_PASSES: usize = 12;
/// Slivers up to this many times the rounding error wide are of our own making.
const HAIRLINE: f64 = 16.0;
/// A gap is shared out to within this share of its width.
const GAP_PRECISION: f64 = 0.01;

#[derive(Clone, Copy)]
pub struct StitchRules {
    pub snap: f64,
    /// Enclosed gaps up to this wide are closed.
    pub gap_width: f64,
    pub overlaps: OverlapRule,
    /// What is no wider than this is mended without being reported.
    pub tolerance: f64,
}

pub struct Stitched {
    pub defects: Vec<Defect>,
    /// For each feature, whether it was changed. It is then flat, and may be empty.
    pub is_changed: Vec<bool>,
    /// The edges that have land on one side only.
    pub(super) coast: Vec<Border>,
}

/// Makes valid polygons a coverage. A feature gives way to those of a lower tier; `tiers` may be empty.
pub fn stitch(shapes: &mut [Shape], tiers: &[u8], rules: &StitchRules) -> Result<Stitched, Fault> {
    let is_raw = shapes.iter().map(|shape| shape.form == Form::Collection).collect();
    restitch(shapes, is_raw, tiers, rules)
}

/// [`stitch`], where the features that are raw are heaps of polygons that may touch and overlap.
pub(super) fn restitch(
    shapes: &mut [Shape],
    mut is_raw: Vec<bool>,
    tiers: &[u8],
    rules: &StitchRules,
) -> Result<Stitched, Fault> {
    let areas: Vec<f64> = shapes.iter().map(measure::area).collect();
    let claims = Claims { rule: rules.overlaps, areas: &areas, tiers };
    let mut defects = Vec::new();
    let mut is_changed = vec![false; shapes.len()];
    let mut place = [0.0; 2];
    for number in 0..MAX_PASSES {
        let rules = if number < SNAPPING_PASSES { *rules } else { StitchRules { snap: 0.0, ..*rules } };
        let mut pass = Pass::new(shapes, &claims, rules)?;
        let gaps = pass.gaps(number < SNAPPING_PASSES)?;
        let is_altered = pass.altered(&gaps, &is_raw);
        let Some(altered) = is_altered.iter().position(|&is_altered| is_altered) else {
            defects.extend(gaps.into_iter().map(|gap| gap.into_defect()));
            verify(shapes, &is_changed)?;
            return Ok(Stitched { defects, is_changed, coast: pass.coast() });
        };
        place = pass.place_of_a_change().or(shapes[altered].xy.first().copied()).unwrap_or(place);
        defects.extend(pass.overlaps(rules.tolerance));
        is_raw.fill(false);
        let mut outlines = pass.outlines(&gaps, &is_altered);
        let is_last = gaps.iter().all(|gap| gap.pieces.is_empty()) && pass.is_settled();
        let (narrow, wide): (Vec<Gap>, Vec<Gap>) = gaps.into_iter().partition(|gap| gap.is_narrow);
        for gap in narrow {
            for (owner, piece) in &gap.pieces {
                outlines[*owner as usize].append(piece);
                is_raw[*owner as usize] = true;
            }
            if gap.is_worth_reporting {
                defects.push(gap.into_defect());
            }
        }
        for (at, outline) in outlines.into_iter().enumerate().filter(|&(at, _)| is_altered[at]) {
            shapes[at] = outline;
            is_changed[at] = true;
        }
        if is_last {
            defects.extend(wide.into_iter().map(Gap::into_defect));
            verify(shapes, &is_changed)?;
            return Ok(Stitched { defects, is_changed, coast: pass.coast() });
        }
    }
    Err(Fault::Check(format!("no coverage can be made near ({}, {})", place[0], place[1])))
}

/// What [`stitch`] would find, with nothing changed.
pub fn inspect(shapes: &[Shape], rules: &StitchRules) -> Result<Vec<Defect>, Fault> {
    let areas: Vec<f64> = shapes.iter().map(measure::area).collect();
    let pass = Pass::new(shapes, &Claims { rule: rules.overlaps, areas: &areas, tiers: &[] }, *rules)?;
    let mut defects = pass.overlaps(0.0);
    defects.extend(defects::unmatched_edges(&pass.subdivision, &pass.covers));
    defects.extend(pass.gaps(false)?.into_iter().map(Gap::into_defect));
    Ok(defects)
}

/// Tests the new outlines with code that knows nothing of how they were made.
fn verify(shapes: &[Shape], is_changed: &[bool]) -> Result<(), Fault> {
    let changed: Vec<&Shape> =
        shapes.iter().zip(is_changed).filter(|(_, is_changed)| **is_changed).map(|(shape, _)| shape).collect();
    for problem in parallel::map_each(&changed, 16, |shape| valid::problem(shape)) {
        if let Some(problem) = problem? {
            return Err(Fault::Check(format!("a stitched polygon is not valid: {problem}")));
        }
    }
    Ok(())
}

/// A bounded face that no feature covers.
struct Gap {
    face: FaceId,
    polygon: Shape,
    /// The features around it, by falling length of border.
    neighbours: Vec<Label>,
    is_narrow: bool,
    is_worth_reporting: bool,
    /// What each neighbour gets of it. With none, a narrow gap goes whole to the first.
    pieces: Vec<(Label, Shape)>,
}

impl Gap {
    fn into_defect(self) -> Defect {
        Defect::new(
            if self.is_narrow { DefectKind::NarrowGap } else { DefectKind::WideGap },
            self.neighbours,
            self.polygon,
        )
    }
}

struct Pass {
    subdivision: Subdivision,
    covers: Covers,
    owners: Vec<Label>,
    rules: StitchRules,
}

impl Pass {
    fn new(shapes: &[Shape], claims: &Claims, rules: StitchRules) -> Result<Self, Fault> {
        let subdivision = Subdivision::new(Linework::of_shapes(shapes), rules.snap)?;
        let covers = Covers::of(&subdivision);
        let owners = owners::settle(&subdivision, &covers, claims);
        Ok(Self { subdivision, covers, owners, rules })
    }

    fn disputed_faces(&self) -> impl Iterator<Item = FaceId> + '_ {
        self.subdivision.bounded_faces().filter(|&face| self.covers.of_face(face).len() > 1)
    }

    /// Those wider than `tolerance`.
    fn overlaps(&self, tolerance: f64) -> Vec<Defect> {
        let overlap = |&face: &FaceId| {
            let polygon = outline::face_polygon(&self.subdivision, face);
            let owner = self.owners[face as usize];
            let losers = self.covers.of_face(face).iter().copied().filter(|&label| label != owner);
            let is_wide = tolerance == 0.0 || !measure::is_narrower(&polygon, 0, tolerance);
            is_wide.then(|| Defect::new(DefectKind::Overlap, [owner].into_iter().chain(losers), polygon))
        };
        parallel::map_each(&self.disputed_faces().collect::<Vec<_>>(), 256, overlap).into_iter().flatten().collect()
    }

    fn gaps(&self, shares_out: bool) -> Result<Vec<Gap>, Fault> {
        let faces: Vec<FaceId> =
            self.subdivision.bounded_faces().filter(|&face| self.covers.of_face(face).is_empty()).collect();
        let gaps = parallel::map_each(&faces, 32, |&face| self.gap(face, shares_out));
        gaps.into_iter().filter_map(Result::transpose).collect()
    }

    /// `None` for a face that no feature borders, which a ring turned inside out by snapping can leave.
    fn gap(&self, face: FaceId, shares_out: bool) -> Result<Option<Gap>, Fault> {
        let mut borders = owners::borders_of(&self.subdivision, face, &self.owners);
        if borders.is_empty() {
            return Ok(None);
        }
        borders.sort_by(|a, b| b.1.total_cmp(&a.1));
        let polygon = outline::face_polygon(&self.subdivision, face);
        let hairline = HAIRLINE * polygon.bounds().rounding();
        let is_narrower = |width: f64| measure::is_narrower(&polygon, 0, width.max(hairline));
        let is_narrow = is_narrower(self.rules.gap_width);
        let mut pieces = Vec::new();
        if shares_out && is_narrow && borders.len() > 2 && !is_narrower(hairline / GAP_PRECISION) {
            let around =
                self.subdivision.boundary(face).iter().filter_map(|&half_edge| self.border(half_edge)).collect();
            pieces = share::share_gap(&polygon, around, GAP_PRECISION)?;
        }
        let is_worth_reporting = !is_narrower(self.rules.tolerance);
        let neighbours = borders.into_iter().map(|(label, _)| label).collect();
        Ok(Some(Gap { face, polygon, neighbours, is_narrow, is_worth_reporting, pieces }))
    }

    /// A half-edge as a border, if it has nobody's land on its left and somebody's on its right.
    fn border(&self, half_edge: HalfEdge) -> Option<Border> {
        let subdivision = &self.subdivision;
        let [left, owner] =
            [subdivision.left_of(half_edge), subdivision.right_of(half_edge)].map(|face| self.owners[face as usize]);
        (left == NONE && owner != NONE).then(|| Border {
            from: subdivision.start_of(half_edge),
            to: subdivision.end_of(half_edge),
            owner,
        })
    }

    fn coast(&self) -> Vec<Border> {
        let empty_faces =
            (0..self.subdivision.face_count() as FaceId).filter(|&face| self.owners[face as usize] == NONE);
        empty_faces
            .flat_map(|face| self.subdivision.boundary(face))
            .filter_map(|&half_edge| self.border(half_edge))
            .collect()
    }

    /// For each feature, whether it must be outlined anew.
    fn altered(&self, gaps: &[Gap], is_raw: &[bool]) -> Vec<bool> {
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
    fn outlines(&mut self, gaps: &[Gap], is_altered: &[bool]) -> Vec<Shape> {
        for gap in gaps.iter().filter(|gap| gap.is_narrow && gap.pieces.is_empty()) {
            self.owners[gap.face as usize] = gap.neighbours[0];
        }
        outline::dissolve(&self.subdivision, &self.owners, is_altered)
    }

    /// Whether a pass over the new outlines would find nothing: no empty faces join, and no corner of the coast is within
    /// snapping distance of another feature's edge.
    fn is_settled(&self) -> bool {
        let Subdivision { linework, index, .. } = &self.subdivision;
        let owner_beside = |half_edge: HalfEdge| {
            self.owners.get(self.subdivision.left_of(half_edge) as usize).copied().unwrap_or(NONE)
        };
        let empty_faces =
            (0..self.subdivision.face_count() as FaceId).filter(|&face| self.owners[face as usize] == NONE);
        let coast: Vec<HalfEdge> = empty_faces.flat_map(|face| self.subdivision.boundary(face)).copied().collect();
        let hairline = HAIRLINE * Rect::around(&linework.points).rounding();
        let reach = 2.0 * self.rules.snap.max(hairline);
        let is_clear = |&half_edge: &HalfEdge| {
            let owner = owner_beside(twin(half_edge));
            let mut is_clear = owner != NONE;
            for corner in [half_edge, twin(half_edge)].map(|end| self.subdivision.start_of(end)) {
                index.each_edge(linework, &Rect::at(corner).grown(reach), |edge| {
                    let [a, b] = edge.points;
                    let sides = [2 * edge.id, 2 * edge.id + 1].map(owner_beside);
                    is_clear &= a == corner
                        || b == corner
                        || sides[0] == sides[1]
                        || sides.contains(&owner)
                        || !segment::passes_within(a, b, corner, reach);
                });
            }
            is_clear
        };
        parallel::map_chunks(&coast, 4096, |some| some.iter().all(is_clear)).into_iter().all(|is_clear| is_clear)
    }

    fn place_of_a_change(&self) -> Option<Xy> {
        let linework = &self.subdivision.linework;
        linework.edges.iter().rfind(|edge| edge.is_altered).map(|edge| linework.points[edge.ends[0] as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::testing::{assert_same, shape, without_geos};

    const RULES: StitchRules =
        StitchRules { snap: 0.01, gap_width: 0.01, overlaps: OverlapRule::LongestBorder, tolerance: 0.01 };

    #[track_caller]
    fn assert_stitches(rules: StitchRules, given: &[&str], wanted: &[&str], kinds: &[DefectKind]) {
        let mut shapes: Vec<Shape> = given.iter().map(|wkt| shape(wkt)).collect();
        let stitched = without_geos(|| stitch(&mut shapes, &[], &rules)).unwrap();
        for (got, wkt) in shapes.iter().zip(wanted) {
            assert_same(got, wkt);
        }
        assert_eq!(stitched.defects.iter().map(|defect| defect.kind).collect::<Vec<_>>(), kinds);
    }

    #[test]
    fn a_near_vertex_meets_a_vertex_or_else_an_edge() {
        assert_stitches(
            RULES,
            &["POLYGON ((0 0, 4 0, 4 4, 0 0))", "POLYGON ((4.001 0, 8 0, 4.001 2, 4.001 0))"],
            &["POLYGON ((0 0, 4 0, 4.001 2, 4 4, 0 0))", "POLYGON ((4 0, 8 0, 4.001 2, 4 0))"],
            &[],
        );
    }

    #[test]
    fn the_longest_border_keeps_an_overlap() {
        assert_stitches(
            RULES,
            &["POLYGON ((3 1, 6 1, 6 3, 3 3, 3 1))", "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"],
            &["POLYGON ((4 1, 6 1, 6 3, 4 3, 4 1))", "POLYGON ((0 0, 4 0, 4 1, 4 3, 4 4, 0 4, 0 0))"],
            &[DefectKind::Overlap],
        );
    }

    #[test]
    fn a_gap_between_two_goes_whole_to_the_longer_border() {
        assert_stitches(
            StitchRules { gap_width: 1.0, ..RULES },
            &["POLYGON ((0 0, 4 0, 4 4, 0 0))", "POLYGON ((4 0, 8 0, 4 4, 4.5 2, 4 0))"],
            &["POLYGON ((0 0, 4 0, 4 4, 0 0))", "POLYGON ((4 0, 8 0, 4 4, 4 0))"],
            &[DefectKind::NarrowGap],
        );
    }
}
