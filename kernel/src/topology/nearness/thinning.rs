//! Leaving out the boundary points that cannot matter to a Voronoi partition or a buffer, because others stand in for
//! them. Space is divided into cubes, and each is thinned on its own.

use foldhash::HashMap;

use super::chords::Chord;
use crate::parallel;
use crate::space::Xyz;
use crate::topology::linework::{Label, NONE};
use crate::{Xy, segment};

type Cube = [i64; 3];

fn cube_of(point: Xyz, side: f64) -> Cube {
    point.map(|ordinate| (ordinate / side).floor() as i64)
}

/// The chords that come near another owner's, and one point for each small cube of all the others.
///
/// Such a point is nearer to what it stands for than any other owner is. So a Voronoi edge that is wrong for want of the rest is
/// still there to be put right.
pub fn apart_from_others(chords: &[Chord], precision: f64) -> (Vec<&Chord>, Vec<(Xyz, Label)>) {
    /// The side of a small cube, in precisions; and of a large one, in small ones.
    const SMALL: f64 = 64.0;
    const LARGE: f64 = 4.0;
    let small = SMALL * precision;
    let large = LARGE * small;
    let is_long = |chord: &Chord| chord.length() > small;
    // The one owner in each large cube, or none if there are several.
    let mut owners = HashMap::<Cube, Label>::default();
    let mut last = None;
    for chord in chords {
        let steps = (chord.length() / small).ceil();
        if steps > chords.len() as f64 {
            return (chords.iter().collect(), Vec::new());
        }
        for step in 0..steps as u32 {
            let point = crate::space::along(chord.from, chord.to, f64::from(step) / steps);
            let found = (cube_of(point, large), chord.owner);
            if last.replace(found) != Some(found) {
                owners
                    .entry(found.0)
                    .and_modify(|owner| *owner = if *owner == found.1 { found.1 } else { NONE })
                    .or_insert(found.1);
            }
        }
    }
    let is_alone = |cube: Cube, owner: Label| {
        let around = (0..27).map(|at| [cube[0] + at % 3 - 1, cube[1] + at / 3 % 3 - 1, cube[2] + at / 9 - 1]);
        around.filter_map(|cube| owners.get(&cube)).all(|&other| other == owner)
    };
    let mut verdicts = HashMap::<(Cube, Label), bool>::default();
    let (mut contested, mut points) = (Vec::new(), Vec::new());
    for chord in chords {
        let known = verdicts.len();
        let verdict = verdicts.entry((cube_of(chord.from, small), chord.owner));
        if is_long(chord) || !*verdict.or_insert_with(|| is_alone(cube_of(chord.from, large), chord.owner)) {
            contested.push(chord);
        } else if verdicts.len() > known {
            points.push((chord.from, chord.owner));
        }
    }
    (contested, points)
}

/// Those of `points` that are corners of the convex hull of their cube. Seen from afar, the others lie behind these.
pub fn outermost(points: &[Xyz], side: f64, up: impl Fn(Xyz) -> Xyz + Sync) -> Vec<Xyz> {
    let thin = |points: &[Xyz]| {
        let mut placed: Vec<(Cube, Xyz)> = points.iter().map(|&point| (cube_of(point, side), point)).collect();
        placed.sort_unstable_by_key(|(cube, _)| *cube);
        let mut kept = Vec::new();
        for in_cube in placed.chunk_by(|a, b| a.0 == b.0) {
            let up = up(in_cube[0].1);
            let steepest = (0..3).max_by(|&a, &b| up[a].abs().total_cmp(&up[b].abs())).unwrap_or(2);
            let mut flat: Vec<(Xy, Xyz)> =
                in_cube.iter().map(|&(_, at)| ([1, 2].map(|axis| at[(steepest + axis) % 3]), at)).collect();
            flat.sort_unstable_by(|a, b| segment::compare(&a.0, &b.0));
            flat.dedup_by_key(|point| point.0);
            kept.extend(hull(&flat).into_iter().map(|at| flat[at].1));
        }
        kept
    };
    // Points that follow each other mostly share a cube, so little is left for the second round.
    thin(&parallel::map_chunks(points, 1 << 14, thin).concat())
}

/// The places of the corners of the convex hull, among points that are sorted and distinct (Andrew's monotone chain).
fn hull(points: &[(Xy, Xyz)]) -> Vec<usize> {
    let half = |order: &mut dyn Iterator<Item = usize>| {
        let mut chain: Vec<usize> = Vec::new();
        for next in order {
            while matches!(chain[..], [.., a, b] if segment::orient(points[a].0, points[b].0, points[next].0) <= 0.0) {
                chain.pop();
            }
            chain.push(next);
        }
        chain.pop();
        chain
    };
    if points.len() < 4 {
        return (0..points.len()).collect();
    }
    [half(&mut (0..points.len())), half(&mut (0..points.len()).rev())].concat()
}
