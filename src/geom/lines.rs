//! Joining lines end to end.

use foldhash::HashMap;

use super::{Kind, Shape, segment};

/// The lines of a shape, joined wherever just two of them end. Each runs as the first of its pieces does.
pub fn joined(shape: &Shape) -> Shape {
    let lines: Vec<usize> = shape.parts_of(Kind::Line).map(|part| shape.paths_of(part).start).collect();
    // An end is twice its line's place, and one more for the last vertex.
    let place_of = |end: usize| {
        let path = shape.path(lines[end / 2]);
        segment::bits(path[end % 2 * (path.len() - 1)])
    };
    let mut ends_at = HashMap::<[u64; 2], (usize, usize)>::default();
    for end in 0..2 * lines.len() {
        let (count, sum) = ends_at.entry(place_of(end)).or_default();
        (*count, *sum) = (*count + 1, *sum + end);
    }
    let across = |end: usize| Some(ends_at[&place_of(end)]).filter(|(count, _)| *count == 2).map(|(_, sum)| sum - end);
    let mut out = Shape::with_dims(shape.dims);
    let mut is_taken = vec![false; lines.len()];
    for first in 0..lines.len() {
        if is_taken[first] {
            continue;
        }
        let mut start = 2 * first;
        while let Some(before) = across(start) {
            start = before ^ 1;
            if start == 2 * first {
                break;
            }
        }
        let mut next = Some(start);
        while let Some(end) = next.filter(|end| !std::mem::replace(&mut is_taken[end / 2], true)) {
            let vertices = shape.vertices_of(lines[end / 2]);
            for step in usize::from(end != start)..vertices.len() {
                let vertex = if end % 2 == 0 { vertices.start + step } else { vertices.end - 1 - step };
                out.push(shape.xy[vertex], shape.zm_at(vertex));
            }
            next = across(end ^ 1);
        }
        out.end_path();
        out.end_part(Kind::Line);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::testing::{shape, wkt_of};

    #[test]
    fn two_ends_join_and_three_do_not() {
        let join = |lines: &str| wkt_of(&joined(&shape(&format!("MULTILINESTRING ({lines})"))));
        assert_eq!(join("(1 0, 2 0), (3 0, 2 0), (0 0, 1 0)"), "MULTILINESTRING ((0 0,1 0,2 0,3 0))");
        assert_eq!(join("(0 0, 1 0), (1 0, 0 1, 0 0)"), "MULTILINESTRING ((0 0,1 0,0 1,0 0))");
        assert_eq!(join("(0 0, 1 0), (1 0, 2 0), (1 0, 1 1)"), "MULTILINESTRING ((0 0,1 0),(1 0,2 0),(1 0,1 1))");
    }
}
