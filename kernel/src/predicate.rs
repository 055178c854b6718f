//! OGC's spatial predicates between two valid shapes.
//!
//! Where the two outlines stay apart or only cross, the edge indexes settle the answer. They also show where lines run along lines.
//! GEOS is asked where outlines touch, and for the other pairs that have no polygon. `intersects` never needs it.

use crate::segment::{self, Meeting};
use crate::{Form, GeometryError, Indexed, Kind, Location, Rect, Xy, engine};

/// How one shape stands to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Predicate {
    /// They have a point in common.
    #[default]
    Intersects,
    /// No point of it is outside the other, and their interiors meet.
    Within,
    /// The other is within it.
    Contains,
    /// They meet, but their interiors do not.
    Touches,
    /// They are of one dimension, as is what they have in common, and neither is within the other.
    Overlaps,
}

impl Predicate {
    /// Whether `a` stands so to `b`.
    pub fn holds(self, a: &Indexed, b: &Indexed) -> Result<bool, GeometryError> {
        let has_room = match self {
            Self::Contains => return Self::Within.holds(b, a),
            Self::Intersects => return Ok(intersects(a, b)),
            Self::Within => b.bounds().covers(a.bounds()),
            Self::Touches => true,
            Self::Overlaps => a.shape.top_kind() == b.shape.top_kind(),
        };
        if !has_room {
            return Ok(false);
        }
        let is_linear = |shape: &Indexed| shape.has_lines() && !shape.has_points() && !shape.shape.has(Kind::Polygon);
        if self != Self::Touches && is_linear(a) && is_linear(b) {
            let [has_some, has_all] = runs_along(a, b);
            return Ok(if self == Self::Within { has_all } else { has_some && !has_all && !runs_along(b, a)[1] });
        }
        if let Some((mixed, other)) =
            [(a, b), (b, a)].into_iter().find(|(shape, _)| self == Self::Touches && is_mixed(shape))
        {
            let kinds = [Kind::Point, Kind::Line, Kind::Polygon].into_iter().filter(|&kind| mixed.shape.has(kind));
            let members = kinds.map(|kind| Indexed::owning(mixed.shape.select(mixed.shape.parts_of(kind))));
            let verdicts = members.filter(|member| intersects(member, other)).map(|member| self.holds(&member, other));
            let verdicts = verdicts.collect::<Result<Vec<bool>, _>>()?;
            return Ok(!verdicts.is_empty() && !verdicts.contains(&false));
        }
        let against = Placement::of(a, b).or_else(|| (self == Self::Touches).then(|| Placement::of(b, a))?);
        Ok(match (self, against) {
            (Self::Within, Some(place)) => place.interiors_meet && !place.exceeds,
            (Self::Touches, Some(place)) => place.is_on_boundary && !place.interiors_meet,
            (_, Some(place)) => place.interiors_meet && place.exceeds && !Self::Within.holds(b, a)?,
            (_, None) => intersects(a, b) && engine::holds(self, &a.shape, &b.shape)?,
        })
    }
}

fn is_mixed(shape: &Indexed) -> bool {
    shape.shape.parts().any(|part| shape.shape.kind(part) != shape.shape.kind(0))
}

/// Whether some stretch of `lines` runs along `others`, and whether all of them do. GEOS rounds crossings first, which bends lines.
fn runs_along(lines: &Indexed, others: &Indexed) -> [bool; 2] {
    let (mut has_some, mut has_all, mut stretches) = (false, true, Vec::new());
    let edges = lines.shape.paths().flat_map(|path| lines.shape.path(path).array_windows());
    for &[a, b] in edges.filter(|[a, b]| a != b) {
        stretches.clear();
        others.each_edge(&Rect::spanning(a, b), |edge| {
            if let Meeting::Overlap(from, to) = segment::meet(a, b, edge.a, edge.b) {
                stretches.push((from, to));
            }
        });
        stretches.sort_by(|a, b| segment::compare(&a.0, &b.0));
        let (start, end) = segment::sorted(a, b);
        let extended = |reached: Xy, &(from, to): &(Xy, Xy)| if from <= reached && reached < to { to } else { reached };
        has_some |= !stretches.is_empty();
        has_all &= stretches.iter().fold(start, extended) == end;
    }
    [has_some, has_all]
}

/// Whether two shapes have a point in common.
pub fn intersects(a: &Indexed, b: &Indexed) -> bool {
    let (small, large) = if a.shape.xy.len() <= b.shape.xy.len() { (a, b) } else { (b, a) };
    small.any_path(large.bounds(), |number| match *small.shape.path(number) {
        [point] => covers_point(large, point),
        ref path => {
            let meet = |at: usize, edge: crate::Edge| {
                if edge.a == edge.b {
                    is_on_edge(path[at], path[at + 1], edge.a)
                } else if path[at] == path[at + 1] {
                    is_on_edge(edge.a, edge.b, path[at])
                } else {
                    segment::meet(path[at], path[at + 1], edge.a, edge.b) != Meeting::Apart
                }
            };
            covers_point(large, path[0]) || large.any_pair_with(small, number, 0.0, meet)
        }
    }) || holds_a_path(small, large)
}

fn is_on_edge(a: Xy, b: Xy, point: Xy) -> bool {
    Rect::spanning(a, b).holds(point) && segment::orient(a, b, point) == 0.0
}

fn covers_point(shape: &Indexed, point: Xy) -> bool {
    shape.locate(point) != Location::Outside
        || ((shape.has_lines() || shape.has_points())
            && shape.any_edge(&Rect::at(point), |edge| is_on_edge(edge.a, edge.b, point)))
}

/// Whether some path of `other` starts inside the polygons of `shape`.
fn holds_a_path(shape: &Indexed, other: &Indexed) -> bool {
    shape.shape.has(Kind::Polygon)
        && other.any_path(shape.bounds(), |path| shape.locate(other.shape.path(path)[0]) == Location::Inside)
}

/// Where a shape lies with respect to some polygons.
struct Placement {
    interiors_meet: bool,
    /// Some of it is outside them.
    exceeds: bool,
    /// One of its points is on their boundary.
    is_on_boundary: bool,
}

impl Placement {
    /// `None` unless the second shape is one area, whose boundary no edge of the first touches.
    fn of(shape: &Indexed, polygons: &Indexed) -> Option<Self> {
        if polygons.has_lines() || polygons.has_points() || polygons.shape.form == Form::Collection {
            return None;
        }
        let astride = holds_a_path(shape, polygons);
        let exceeds = astride || !polygons.bounds().covers(shape.bounds());
        let mut this = Self { interiors_meet: astride, exceeds, is_on_boundary: false };
        let touches = shape.any_path(polygons.bounds(), |number| {
            let path = shape.shape.path(number);
            match polygons.locate(path[0]) {
                Location::Inside => this.interiors_meet = true,
                Location::Outside => this.exceeds = true,
                Location::Boundary => this.is_on_boundary = true,
            }
            polygons.any_pair_with(shape, number, 0.0, |at, edge| {
                let meeting = segment::meet(path[at], path[at + 1], edge.a, edge.b);
                this.interiors_meet |= meeting == Meeting::Cross;
                this.exceeds |= meeting == Meeting::Cross;
                !matches!(meeting, Meeting::Apart | Meeting::Cross)
            })
        });
        (!touches).then_some(this)
    }
}

#[cfg(test)]
mod tests {
    use geos::Geom;

    use super::*;
    use crate::testing::{in_geos, indexed};

    #[test]
    fn lines_that_cross_themselves_and_collections_are_judged_exactly() {
        let holds = |predicate: Predicate, a, b| predicate.holds(&indexed(a), &indexed(b)).unwrap();
        let (street, network) = ("LINESTRING (0 2, 7 4)", "MULTILINESTRING ((0 2, 7 4), (4 6, 2 1))");
        assert!(holds(Predicate::Within, street, network) && !holds(Predicate::Overlaps, street, network));
        assert!(holds(Predicate::Overlaps, "LINESTRING (6 3, 2 3, 4 5, 2 0)", "LINESTRING (7 2, 5 3, 2 0, 4 5)"));
        assert!(!holds(Predicate::Within, "LINESTRING (0 0, 3 0)", "MULTILINESTRING ((0 0, 1 0), (2 0, 3 0))"));
        let mixed = "GEOMETRYCOLLECTION (POINT (9 9), POLYGON ((0 0, 2 0, 2 2, 0 0)))";
        assert!(holds(Predicate::Touches, "LINESTRING (9 9, 9 5)", mixed));
        assert!(!holds(Predicate::Touches, "LINESTRING (9 9, 1.5 0.5)", mixed));
    }

    #[test]
    fn each_predicate_is_what_geos_says() {
        let shapes = [
            "POINT (2 2)",
            "POINT (0 2)",
            "POINT (5 5)",
            "MULTIPOINT ((2 2), (0 2))",
            "MULTIPOINT ((2 2), (20 2))",
            "LINESTRING (1 1, 2 2, 2 2, 3 1)",
            "LINESTRING (-1 2, 3 2)",
            "LINESTRING (0 1, 0 5)",
            "LINESTRING (0 3, 0 20)",
            "POLYGON ((0 0, 10 0, 10 10, 0 10, 0 0), (4 4, 6 4, 6 6, 4 6, 4 4))",
            "POLYGON ((3 3, 7 3, 7 7, 3 7, 3 3))",
            "POLYGON ((4 4, 6 4, 6 6, 4 6, 4 4))",
            "POLYGON ((4.5 4.5, 5.5 4.5, 5 5.5, 4.5 4.5))",
            "POLYGON ((8 8, 12 8, 12 12, 8 8))",
            "POLYGON ((-5 -5, 30 -5, 30 30, -5 30, -5 -5))",
            "MULTIPOLYGON (((1 1, 2 1, 2 2, 1 1)), ((20 1, 22 1, 22 2, 20 1)))",
        ];
        for (a, b) in shapes.iter().flat_map(|a| shapes.iter().map(move |b| (indexed(a), indexed(b)))) {
            let [ours, theirs] = [&a, &b].map(|index| in_geos(&index.shape));
            for (predicate, wanted) in [
                (Predicate::Intersects, ours.intersects(&theirs)),
                (Predicate::Within, ours.within(&theirs)),
                (Predicate::Contains, ours.contains(&theirs)),
                (Predicate::Touches, ours.touches(&theirs)),
                (Predicate::Overlaps, ours.overlaps(&theirs)),
            ] {
                assert_eq!(
                    predicate.holds(&a, &b).unwrap(),
                    wanted.unwrap(),
                    "{:?} {predicate:?} {:?}",
                    a.shape,
                    b.shape
                );
            }
        }
    }
}
