//! Keeping lines on the polygons whose borders they are. Where rounding collapses an arm or an island, its line would stay behind.

use foldhash::HashSet;
use ogrcut_kernel::{Form, Kind, Shape, Xy, segment};

use crate::error::Result;
use crate::issues::{Issue, IssueKind};
use crate::layer::{Layer, ShapeStore};

type EdgeKey = [[u64; 2]; 2];

fn key_of(ends: &[Xy; 2]) -> EdgeKey {
    let [a, b] = ends.map(segment::bits);
    [a.min(b), a.max(b)]
}

fn edges_of(shape: &Shape, kind: Kind) -> impl Iterator<Item = EdgeKey> {
    let paths = shape.parts_of(kind).flat_map(|part| shape.paths_of(part));
    paths.flat_map(|path| shape.path(path).array_windows().map(key_of))
}

/// The edges of the lines in `shapes` that none of their polygons has.
fn stray_edges(shapes: &ShapeStore, line_rows: &[usize]) -> Result<HashSet<EdgeKey>> {
    let mut stray = HashSet::default();
    for &row in line_rows {
        stray.extend(edges_of(&shapes.get(row)?, Kind::Line));
    }
    for row in shapes.numbers() {
        edges_of(&shapes.get(row)?, Kind::Polygon).for_each(|edge| _ = stray.remove(&edge));
    }
    Ok(stray)
}

/// The runs of edges of some lines that are not `stray`.
fn without(lines: &Shape, stray: &HashSet<EdgeKey>) -> Shape {
    let mut kept = Shape::with_dims(lines.dims);
    let is_kept = |&from: &usize, &to: &usize| !stray.contains(&key_of(&[lines.xy[from], lines.xy[to]]));
    for path in lines.paths() {
        for run in Vec::from_iter(lines.vertices_of(path)).chunk_by(is_kept).filter(|run| run.len() > 1) {
            run.iter().for_each(|&vertex| kept.push(lines.xy[vertex], lines.zm_at(vertex)));
            kept.end_path();
            kept.end_part(Kind::Line);
        }
    }
    kept.form = if kept.parts().len() == 1 { lines.form } else { Form::Multi };
    kept
}

/// Trims the new `outlines` of the lines that lay wholly on the borders of a layer's polygons, so that they still do.
pub fn trim_border_lines(layer: &Layer, outlines: &mut ShapeStore) -> Result<Vec<Issue>> {
    let sizes = &layer.geometries.sizes;
    let rows: Vec<usize> = (0..layer.len()).filter(|&row| sizes[row].has_lines && !sizes[row].is_collection).collect();
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let [before, after] = [stray_edges(&layer.geometries.shapes, &rows)?, stray_edges(outlines, &rows)?];
    let (mut trimmed, mut issues) = (Vec::new(), Vec::new());
    for row in rows {
        let (old, new) = (layer.geometries.shapes.get(row)?, outlines.get(row)?);
        let strays = |lines, stray: &HashSet<EdgeKey>| edges_of(lines, Kind::Line).any(|edge| stray.contains(&edge));
        if !strays(&old, &before) && strays(&new, &after) {
            let reason = "it ran along arms, inlets or islands that are thinner than --round";
            issues.push(layer.id(row).issue(IssueKind::Absorbed, reason, Some(&old)));
            trimmed.push((row, without(&new, &after)));
        }
    }
    outlines.update(&ShapeStore::of(trimmed));
    Ok(issues)
}
