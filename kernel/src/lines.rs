//! Joining lines head to tail, as JTS's `LineMerger` does when it is directed. No line is reversed.

use foldhash::HashMap;

use super::{Kind, Shape, segment};

/// The lines of a shape, joined wherever one ends, another starts, and no third does either. Also returns, for each of those
/// lines in turn, the part that it has become.
pub fn joined(shape: &Shape) -> (Shape, Vec<usize>) {
    let lines: Vec<usize> = shape.parts_of(Kind::Line).map(|part| shape.paths_of(part).start).collect();
    let ends_of = |line: usize| {
        let path = shape.path(lines[line]);
        [path[0], path[path.len() - 1]].map(segment::bits)
    };
    // For each place, how many lines start there and the last of them; and the same for those that end there.
    let mut nodes = HashMap::<[u64; 2], [(u32, usize); 2]>::default();
    for line in 0..lines.len() {
        for (end, place) in ends_of(line).into_iter().enumerate() {
            let known = &mut nodes.entry(place).or_default()[end];
            *known = (known.0 + 1, line);
        }
    }
    let across = |line: usize, end: usize| {
        Some(nodes[&ends_of(line)[end]]).filter(|node| node[0].0 == 1 && node[1].0 == 1).map(|node| node[1 - end].1)
    };
    let mut out = Shape::with_dims(shape.dims);
    let mut parts = vec![None; lines.len()];
    for first in 0..lines.len() {
        if parts[first].is_some() {
            continue;
        }
        let mut head = first;
        while let Some(before) = across(head, 0) {
            head = before;
            if head == first {
                break;
            }
        }
        let mut next = Some(head);
        while let Some(line) = next.filter(|&line| parts[line].is_none()) {
            parts[line] = Some(out.parts().len());
            let vertices = shape.vertices_of(lines[line]);
            out.extend_from(shape, vertices.start + usize::from(line != head)..vertices.end);
            next = across(line, 1);
        }
        out.end_path();
        out.end_part(Kind::Line);
    }
    (out, parts.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{shape, wkt_of};

    #[test]
    fn a_head_joins_a_tail_and_nothing_else() {
        let join = |lines: &str| wkt_of(&joined(&shape(&format!("MULTILINESTRING ({lines})"))).0);
        assert_eq!(join("(1 0, 2 0), (3 0, 2 0), (0 0, 1 0)"), "MULTILINESTRING ((0 0,1 0,2 0),(3 0,2 0))");
        assert_eq!(join("(0 0, 1 0), (1 0, 0 1, 0 0)"), "MULTILINESTRING ((0 0,1 0,0 1,0 0))");
        assert_eq!(join("(0 0, 1 0), (1 0, 2 0), (1 0, 1 1)"), "MULTILINESTRING ((0 0,1 0),(1 0,2 0),(1 0,1 1))");
        assert_eq!(joined(&shape("MULTILINESTRING ((1 0, 2 0), (5 5, 6 6), (0 0, 1 0))")).1, [0, 1, 0]);
    }
}
