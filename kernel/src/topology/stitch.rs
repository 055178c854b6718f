//! Making polygons a coverage.
//!
//! A pass snaps and nodes all edges, gives each face one owner, and outlines the features that this changes. Outlines of
//! noded faces are a coverage. Passes repeat until the next would find nothing to do, so a second run changes nothing.

use super::union::union;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::boundary_edge::BoundaryEdge;
use super::linework::Label;
use super::pass::{Gap, Pass};
use super::rules::{Ranks, StitchRules};
use super::{Defect, DefectKind, Tier, cracks, defects, region};
use crate::parallel;
use crate::{Form, GeometryError, Shape, Tolerance, segment, verify};

/// Mending one defect can make another, at the scale of snapping. Later passes than these mend only at that of rounding.
const SNAPPING_PASSES: usize = 40;
const MAX_PASSES: usize = SNAPPING_PASSES + 6;
/// How often the snapping distance may be halved before it is given up.
const MAX_HALVINGS: i32 = 8;
/// After this many, a gap goes whole to one neighbour, since sharing makes new vertices.
const SHARING_PASSES: usize = 6;

/// Makes valid polygons a coverage, and returns the defects that they had. A shape that changes comes back owned and flat,
/// and may be empty. `tiers` may be empty.
pub fn stitch(shapes: &mut [Cow<Shape>], tiers: &[Tier], rules: &StitchRules) -> Result<Vec<Defect>, GeometryError> {
    let given = shapes.to_vec();
    let (mut defects, mut limit) = (Vec::<Defect>::new(), MAX_HALVINGS + 1);
    // Once the tangles are gone, a longer distance may settle after all, and a second run would find that.
    while let Some((halvings, found)) = with_halved_snap(shapes, tiers, rules, limit)? {
        defects.retain(|defect| defect.kind != DefectKind::WideGap);
        defects.extend(found);
        limit = halvings;
    }
    let is_same = |(before, after): (&Cow<Shape>, &Cow<Shape>)| {
        matches!(after, Cow::Borrowed(_))
            || (before.form != Form::Collection && (before == after || fingerprint(before) == fingerprint(after)))
    };
    if given.iter().zip(&*shapes).all(is_same) {
        shapes.clone_from_slice(&given);
        defects.retain(|defect| defect.kind == DefectKind::WideGap);
    }
    Ok(defects)
}

/// [`stitch`], which also closes the narrow gaps that are open to the outside. Each goes to the first of its two features.
pub fn stitch_closing_cracks(
    shapes: &mut [Cow<Shape>],
    tiers: &[Tier],
    rules: &StitchRules,
) -> Result<Vec<Defect>, GeometryError> {
    /// Closing a crack brings other edges face to face, but ever fewer.
    const MAX_ROUNDS: usize = 8;
    let mut defects = stitch(shapes, tiers, rules)?;
    for _ in 0..MAX_ROUNDS {
        let outer = cracks::edges_facing_outside(&shapes.iter().map(|shape| &**shape).collect::<Vec<_>>())?;
        let mut cracks = cracks::between(&outer, tiers, rules)?;
        if cracks.is_empty() {
            break;
        }
        // A crack yields to every feature, so it takes only empty land.
        let mut filled: Vec<Cow<Shape>> = shapes.iter().map(|shape| Cow::Borrowed(&**shape)).collect();
        filled.extend(cracks.iter().map(|crack| Cow::Borrowed(&crack.shape)));
        let main = (0..shapes.len()).map(|place| tiers.get(place).copied().unwrap_or(Tier::Main));
        let all_tiers: Vec<Tier> = main.chain(cracks.iter().map(|_| Tier::Third)).collect();
        let mut found = stitch(&mut filled, &all_tiers, rules)?;
        let mut gains = BTreeMap::<usize, Vec<Shape>>::new();
        for (crack, land) in cracks.iter().zip(filled.split_off(shapes.len())) {
            gains.entry(crack.features[0]).or_default().push(land.into_owned());
        }
        // All are one coverage now, so joining some moves no edge.
        for (taker, lands) in gains {
            let own: Vec<&Shape> = [&*filled[taker]].into_iter().chain(&lands).collect();
            filled[taker] = Cow::Owned(region(&own, |cover| !cover.is_empty())?);
        }
        let changed = filled.into_iter().enumerate().filter(|(_, shape)| matches!(shape, Cow::Owned(_)));
        let changed: Vec<(usize, Shape)> = changed.map(|(place, shape)| (place, shape.into_owned())).collect();
        for (place, shape) in changed {
            shapes[place] = Cow::Owned(shape);
        }
        found.retain(|defect| !matches!(defect.kind, DefectKind::Overlap | DefectKind::Duplicate));
        // The wedges that a crack leaves at its bends are part of it.
        let crack_of = |defect: &Defect| {
            let is_gap = matches!(defect.kind, DefectKind::NarrowGap | DefectKind::SharedGap);
            defect.features.iter().find_map(|feature| feature.checked_sub(shapes.len())).filter(|_| is_gap)
        };
        for (crack, wedge) in found.iter().filter_map(|defect| Some((crack_of(defect)?, &defect.shape))) {
            cracks[crack].shape = union(&[&cracks[crack].shape, wedge], 0.0)?;
        }
        found.retain(|defect| crack_of(defect).is_none());
        for feature in
            found.iter_mut().flat_map(|defect| &mut defect.features).filter(|feature| **feature >= shapes.len())
        {
            *feature = cracks[*feature - shapes.len()].features[0];
        }
        defects.retain(|defect| defect.kind != DefectKind::WideGap);
        defects.extend(cracks::joined(&cracks)?.into_iter().chain(found));
    }
    Ok(defects)
}

/// Snapping across more than the detail of the outlines can tangle them further with each pass. This stitches with the
/// distance halved as seldom as it takes to settle, and fewer times than `limit`. It returns how often.
fn with_halved_snap(
    shapes: &mut [Cow<Shape>],
    tiers: &[Tier],
    rules: &StitchRules,
    limit: i32,
) -> Result<Option<(i32, Vec<Defect>)>, GeometryError> {
    for halvings in 0..limit {
        let distance = if halvings == MAX_HALVINGS { 0.0 } else { rules.snap.distance * 0.5_f64.powi(halvings) };
        let mut draft = shapes.to_vec();
        let snap = Tolerance { distance, ..rules.snap };
        let stitched = from_the_start(&mut draft, tiers, &StitchRules { snap, ..*rules })?;
        if stitched.has_settled || halvings == MAX_HALVINGS {
            shapes.swap_with_slice(&mut draft);
            return Ok(Some((halvings, stitched.defects)));
        }
    }
    Ok(None)
}

/// [`stitch`], which also returns the edges that have land on one side only.
pub(super) fn with_boundary(
    shapes: &mut [Cow<Shape>],
    tiers: &[Tier],
    rules: &StitchRules,
) -> Result<(Vec<Defect>, Vec<BoundaryEdge>), GeometryError> {
    from_the_start(shapes, tiers, rules).map(|stitched| (stitched.defects, stitched.last.outer_boundary()))
}

/// [`stitch`], where the features that are raw are heaps of polygons that may touch and overlap.
pub(super) fn restitch(
    shapes: &mut [Cow<Shape>],
    is_raw: Vec<bool>,
    tiers: &[Tier],
    rules: &StitchRules,
) -> Result<(), GeometryError> {
    in_passes(shapes, is_raw, tiers, rules, false).map(drop)
}

struct Stitched<'a> {
    defects: Vec<Defect>,
    last: Pass<'a>,
    /// False if snapping had to be given up on the way.
    has_settled: bool,
}

fn from_the_start<'a>(
    shapes: &mut [Cow<Shape>],
    tiers: &[Tier],
    rules: &StitchRules<'a>,
) -> Result<Stitched<'a>, GeometryError> {
    let is_raw = shapes.iter().map(|shape| shape.form == Form::Collection).collect();
    in_passes(shapes, is_raw, tiers, rules, true)
}

fn in_passes<'a>(
    shapes: &mut [Cow<Shape>],
    mut is_raw: Vec<bool>,
    tiers: &[Tier],
    rules: &StitchRules<'a>,
    seeks_duplicates: bool,
) -> Result<Stitched<'a>, GeometryError> {
    let ranks = Ranks::new(shapes, tiers, rules);
    let mut defects = Vec::new();
    let mut place = [0.0; 2];
    let mut history = History::default();
    let (mut has_settled, mut most_vertices) = (true, usize::MAX);
    for number in 0..MAX_PASSES {
        let vertices: usize = shapes.iter().map(|shape| shape.xy.len()).sum();
        if number == SHARING_PASSES {
            most_vertices = vertices + vertices / 2;
        }
        has_settled &= number < SNAPPING_PASSES && vertices <= most_vertices;
        if number >= History::FIRST_PASS && !is_raw.contains(&true) && history.is_back_at_its_least(shapes) {
            let last = Pass::new(shapes, &ranks, StitchRules { snap: Tolerance::NONE, ..*rules }, false)?;
            let gaps = last.gaps(false)?;
            if !last.altered(&gaps, &is_raw).contains(&true) {
                defects.extend(gaps.into_iter().map(Gap::into_defect));
                return Ok(Stitched { defects, last, has_settled });
            }
        }
        let rules = if has_settled { *rules } else { StitchRules { snap: Tolerance::NONE, ..*rules } };
        let mut pass = Pass::new(shapes, &ranks, rules, seeks_duplicates && number == 0)?;
        if !pass.duplicates.is_empty() {
            defects.extend(pass.duplicates.iter().map(|&pair| drop_duplicate(pair, shapes, &mut is_raw, &ranks)));
            continue;
        }
        let gaps = pass.gaps(number < SHARING_PASSES)?;
        let is_altered = pass.altered(&gaps, &is_raw);
        let Some(altered) = is_altered.iter().position(|&is_altered| is_altered) else {
            defects.extend(gaps.into_iter().map(Gap::into_defect));
            return Ok(Stitched { defects, last: pass, has_settled });
        };
        place = pass.place_of_a_change().or(shapes[altered].xy.first().copied()).unwrap_or(place);
        for overlap in pass.overlaps(rules.tolerance) {
            refuse_if_fixed(&overlap, &ranks)?;
            defects.push(overlap);
        }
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
            shapes[at] = Cow::Owned(outline);
        }
        if is_last {
            defects.extend(wide.into_iter().map(Gap::into_defect));
            return Ok(Stitched { defects, last: pass, has_settled });
        }
    }
    Err(GeometryError::Check(format!("no coverage can be made near ({:?}, {:?})", place[0], place[1])))
}

/// The states that passes have left. Snapping can go round in a circle: a vertex meets an edge, and mending the overlap
/// parts them again. A run then ends at the same state of the circle, wherever it entered.
#[derive(Default)]
struct History(Vec<u64>);

impl History {
    const FIRST_PASS: usize = 2;

    fn is_back_at_its_least(&mut self, shapes: &[Cow<Shape>]) -> bool {
        let now = FixedState::default().hash_one(parallel::map_each(shapes, 1024, |shape| fingerprint(shape)));
        let circle = self.0.iter().rposition(|&state| state == now).map(|start| &self.0[start..]);
        let is_least = circle.is_some_and(|circle| circle.iter().all(|&state| state >= now));
        self.0.push(now);
        is_least
    }
}

/// The same for shapes of the same edges, wherever their rings start and however they wind.
fn fingerprint(shape: &Shape) -> u64 {
    let edges = shape.paths().flat_map(|path| shape.path(path).windows(2)).filter(|edge| edge[0] != edge[1]);
    let ends = edges.map(|edge| segment::sorted(segment::bits(edge[0]), segment::bits(edge[1])));
    ends.fold(0, |sum, ends| sum.wrapping_add(FixedState::default().hash_one(ends)))
}

/// The earlier gets the later's land, unless it is of another tier.
fn drop_duplicate(
    pair @ [later, earlier]: [Label; 2],
    shapes: &mut [Cow<Shape>],
    is_raw: &mut [bool],
    ranks: &Ranks,
) -> Defect {
    let dropped = std::mem::take(&mut shapes[later as usize]).into_owned();
    if ranks.tier(later) == ranks.tier(earlier) {
        let keeper = shapes[earlier as usize].to_mut();
        keeper.flatten();
        keeper.append(&dropped);
        is_raw[earlier as usize] = true;
    }
    Defect::new(DefectKind::Duplicate, pair, dropped)
}

fn refuse_if_fixed(overlap: &Defect, ranks: &Ranks) -> Result<(), GeometryError> {
    let mut fixed = overlap.features.iter().copied().filter(|&at| ranks.tier(at as Label) == Tier::Fixed);
    fixed.next().zip(fixed.next()).map_or(Ok(()), |pair| Err(GeometryError::FixedOverlap(pair.into())))
}

/// What [`stitch`] would find, with nothing changed. With `seeks_cracks`, also the narrow gaps that are open to the outside.
pub fn inspect(
    shapes: &[Cow<Shape>],
    tiers: &[Tier],
    rules: &StitchRules,
    seeks_cracks: bool,
) -> Result<Vec<Defect>, GeometryError> {
    let pass = Pass::new(shapes, &Ranks::new(shapes, tiers, rules), *rules, false)?;
    let mut defects = pass.overlaps(0.0);
    defects.extend(defects::unmatched_edges(&pass.subdivision, &pass.covers));
    defects.extend(pass.gaps(false)?.into_iter().map(Gap::into_defect));
    let cracks = if seeks_cracks { cracks::between(&pass.edges_facing_outside(), tiers, rules)? } else { Vec::new() };
    drop(pass);
    // What snapping finds in a coverage is no defect if stitching would leave it so.
    let mut draft: Vec<Cow<Shape>> = shapes.iter().map(|shape| Cow::Borrowed(&**shape)).collect();
    if defects.iter().any(|defect| defect.kind != DefectKind::WideGap)
        && verify(&shapes.iter().map(|shape| &**shape).collect::<Vec<_>>(), &vec![true; shapes.len()]).is_ok()
        && let Ok(left) = stitch(&mut draft, tiers, rules)
        && draft.iter().all(|shape| matches!(shape, Cow::Borrowed(_)))
    {
        defects = left;
    }
    defects.extend(cracks);
    Ok(defects)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, shape, without_geos};
    use crate::topology::OverlapRule;

    const RULES: StitchRules = StitchRules {
        snap: Tolerance::in_plane(0.01),
        gap_width: Tolerance::in_plane(0.01),
        keeps_lakes: false,
        geodesy: None,
        overlaps: OverlapRule::LongestBorder,
        tolerance: 0.01,
    };

    #[track_caller]
    fn assert_stitches(rules: StitchRules, given: &[&str], wanted: &[&str], kinds: &[DefectKind]) {
        let mut shapes: Vec<Cow<Shape>> = given.iter().map(|wkt| Cow::Owned(shape(wkt))).collect();
        let defects = without_geos(|| stitch(&mut shapes, &[], &rules)).unwrap();
        for (got, wkt) in shapes.iter().zip(wanted) {
            assert_same(got, wkt);
        }
        assert_eq!(defects.iter().map(|defect| defect.kind).collect::<Vec<_>>(), kinds);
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
            StitchRules { gap_width: Tolerance::in_plane(1.0), ..RULES },
            &["POLYGON ((0 0, 4 0, 4 4, 0 0))", "POLYGON ((4 0, 8 0, 4 4, 4.5 2, 4 0))"],
            &["POLYGON ((0 0, 4 0, 4 4, 0 0))", "POLYGON ((4 0, 8 0, 4 4, 4 0))"],
            &[DefectKind::NarrowGap],
        );
    }

    #[test]
    fn an_enclave_keeps_its_land_and_a_duplicate_gives_up_its_own() {
        let [land, enclave] = ["POLYGON ((0 0, 20 0, 20 20, 0 20, 0 0))", "POLYGON ((1 1, 2 1, 2 2, 1 1))"];
        let rules = StitchRules { overlaps: OverlapRule::Auto, ..RULES };
        let with_hole = "POLYGON ((0 0, 20 0, 20 20, 0 20, 0 0), (1 1, 2 1, 2 2, 1 1))";
        assert_stitches(rules, &[land, enclave], &[with_hole, enclave], &[DefectKind::Overlap]);
        let taller = "POLYGON ((0 0, 20 0, 20 20, 20 21, 0 21, 0 20, 0 0))";
        assert_stitches(rules, &[land, taller], &[taller, "MULTIPOLYGON EMPTY"], &[DefectKind::Duplicate]);
    }

    #[test]
    fn a_vertex_goes_to_a_fixed_edge_which_stays_straight() {
        let given = ["POLYGON ((4.001 2, 8 0, 8 4, 4.001 2))", "POLYGON ((0 0, 4 0, 4 4, 0 0))"];
        let mut shapes = given.map(|wkt| Cow::Owned(shape(wkt)));
        stitch(&mut shapes, &[Tier::Main, Tier::Fixed], &RULES).unwrap();
        assert_same(&shapes[0], "POLYGON ((4 2, 8 0, 8 4, 4 2))");
        assert_same(&shapes[1], "POLYGON ((0 0, 4 0, 4 2, 4 4, 0 0))");
    }
}
