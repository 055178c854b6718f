//! What keeps a layer from being a coverage: overlaps, gaps, duplicates, and borders whose two sides have different
//! vertices. Each defect has its place and its features.

use std::collections::BTreeMap;

use super::covers::Covers;
use super::linework::{Label, VertexId};
use super::subdivision::Subdivision;
use crate::{Kind, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefectKind {
    /// Its first feature keeps it.
    Overlap,
    /// Narrow enough to be closed. Its features are by falling length of border.
    NarrowGap,
    /// A narrow gap that was shared out. Its features, like those of the next, are in the same order.
    SharedGap,
    WideGap,
    /// A narrow gap between two features that is not enclosed.
    OpenGap,
    /// Its first feature is nearly the same as its second, and is dropped.
    Duplicate,
    /// A border, or a single point, that two features share but not vertex for vertex.
    UnmatchedEdge,
}

pub struct Defect {
    pub kind: DefectKind,
    /// The places of the features concerned among the layer's.
    pub features: Vec<usize>,
    pub shape: Shape,
}

impl Defect {
    pub(super) fn new(kind: DefectKind, labels: impl IntoIterator<Item = Label>, shape: Shape) -> Self {
        Self { kind, features: labels.into_iter().map(|label| label as usize).collect(), shape }
    }
}

/// The borders that match only now that they have been snapped and noded, and the points that only now are shared.
pub fn unmatched_edges(subdivision: &Subdivision, covers: &Covers) -> Vec<Defect> {
    let linework = &subdivision.linework;
    let mut borders = BTreeMap::<(Label, Label), Shape>::new();
    let mut touches: BTreeMap<VertexId, Vec<Label>> =
        linework.joined_vertices.iter().map(|&vertex| (vertex, Vec::new())).collect();
    let steps_of = |half_edge| subdivision.steps_of(half_edge).map(move |ends| (half_edge, ends));
    for (half_edge, ends) in subdivision.half_edges().flat_map(steps_of) {
        let [left, right] =
            [subdivision.left_of(half_edge), subdivision.right_of(half_edge)].map(|face| covers.of_face(face));
        let is_altered = linework.edges[subdivision.edge_of(half_edge) as usize].is_altered;
        match (left, right) {
            (&[left], &[right]) if is_altered && left < right => {
                let lines = borders.entry((left, right)).or_default();
                let [from, to] = ends.map(|end| linework.points[end as usize]);
                if lines.open_path().last() != Some(&from) {
                    end_line(lines);
                    lines.xy.push(from);
                }
                lines.xy.push(to);
            }
            ([_, _, ..], _) => {}
            _ => {
                if let Some(labels) = touches.get_mut(&ends[0]) {
                    labels.extend_from_slice(left);
                }
                continue;
            }
        }
        // The border, or an overlap, already shows these.
        for end in ends {
            touches.remove(&end);
        }
    }
    let lines = borders.into_iter().map(|(pair, mut lines)| {
        end_line(&mut lines);
        Defect::new(DefectKind::UnmatchedEdge, <[Label; 2]>::from(pair), lines)
    });
    let points = touches.into_iter().filter_map(|(vertex, mut labels)| {
        labels.sort_unstable();
        labels.dedup();
        (!labels.is_empty())
            .then(|| Defect::new(DefectKind::UnmatchedEdge, labels, Shape::point(linework.points[vertex as usize])))
    });
    lines.chain(points).collect()
}

fn end_line(lines: &mut Shape) {
    lines.end_path();
    lines.end_part(Kind::Line);
}
