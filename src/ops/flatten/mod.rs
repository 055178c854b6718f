//! Cutting a layer of polygons along its own overlaps.

mod keep;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, Field};

use crate::error::{Error, Result, Stream};
use crate::geom::heights::Heights;
use crate::geom::{Dims, Form, Rect, Shape, clusters, segment, topology, winding};
use crate::issues::IssueLog;
use crate::layer::{Layer, Parents, PieceBuffer, Sink, Tallied};
use crate::runtime::Run;
use crate::runtime::ordered::{self, Emit};

pub use keep::Winner;

/// The features that are one unit of work on the way out.
const BATCH_BYTES: usize = 1 << 18;

/// A face, and the rows of the features that cover it, ascending.
type Piece = (Shape, Vec<u32>);

/// The columns that [`flatten`] adds.
pub fn added_fields() -> Vec<Field> {
    ["parent", "piece_id", "count"].map(|name| Field::new(name, DataType::Int64, true)).into()
}

/// Feature by feature, the pieces that each covers; with a `winner`, only those that it wins.
pub fn flatten<S: Sink>(
    layer: Layer,
    snap: f64,
    winner: Option<&Winner>,
    sink: Arc<S>,
    log: &IssueLog,
    run: &Run,
) -> Result<Stream<S::Output>> {
    let ranks = winner.map(|winner| winner.ranks(&layer)).transpose()?;
    let pieces = pieces_of(&layer, snap, run)?;
    let mut of_row = vec![Vec::new(); layer.len()];
    for (number, (_, rows)) in pieces.iter().enumerate() {
        let best = ranks.as_ref().and_then(|ranks| rows.iter().min_by_key(|&&row| ranks[row as usize]));
        for &row in best.map_or(&rows[..], std::slice::from_ref) {
            of_row[row as usize].push(number);
        }
    }
    let batches = layer.batches(BATCH_BYTES);
    let flat = Flattened { layer, pieces, of_row, log: log.clone(), max_bytes: run.share_bytes() / 4 };
    Ok(log.recording(ordered::ordered(run, 2, batches.into_iter().map(Ok), move |rows, emit| {
        flat.pass_on(rows, &*sink, emit)
    })))
}

/// Ordered by the first feature that covers each, and then from west to east. Clusters that do not touch are worked apart.
fn pieces_of(layer: &Layer, snap: f64, run: &Run) -> Result<Vec<Piece>> {
    let advance = run.stage("flatten", Some(layer.len() as u64));
    let boxes: Vec<Rect> =
        layer.shapes.iter().map(Shape::bounds).map(|bounds| bounds.grown(snap.max(bounds.rounding()))).collect();
    let by_cluster = run.map_all(clusters(&boxes), |rows| {
        let shapes: Vec<&Shape> = rows.iter().map(|&row| &layer.shapes[row]).collect();
        let mut pieces = match shapes[..] {
            [alone] if alone.form != Form::Collection => {
                alone.parts().map(|part| (alone.part(part).flat(), vec![0])).collect()
            }
            _ => topology::partition(&shapes, snap)
                .map_err(|fault| Error::Failed(format!("cannot flatten: {fault}; try another --snap")))?,
        };
        for label in pieces.iter_mut().flat_map(|(_, labels)| labels) {
            *label = rows[*label as usize] as u32;
        }
        advance(rows.len() as u64);
        Ok(pieces)
    })?;
    let pieces = by_cluster.into_iter().flatten();
    let mut keyed: Vec<_> = pieces.map(|piece| (piece.1[0], piece.0.bounds().min, Box::new(piece))).collect();
    keyed.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| segment::compare(&a.1, &b.1)));
    Ok(keyed.into_iter().map(|(_, _, piece)| *piece).collect())
}

struct Flattened {
    layer: Layer,
    pieces: Vec<Piece>,
    /// The numbers of each feature's pieces.
    of_row: Vec<Vec<usize>>,
    log: IssueLog,
    max_bytes: usize,
}

impl Flattened {
    fn pass_on<S: Sink>(&self, rows: std::ops::Range<usize>, sink: &S, emit: Emit<Tallied<S::Output>>) -> Result<()> {
        let layer = &self.layer;
        let fids = layer.fids(rows.clone());
        let attributes = layer.attributes.slice(rows.start, rows.len());
        let parents = Parents { fids: &fids, attributes: &attributes, source_file: &layer.ids[rows.start].source_file };
        let mut buffer = PieceBuffer::new(sink.collector(parents), &self.log);
        let mut added: [Vec<i64>; 3] = Default::default();
        let take = |added: &mut [Vec<i64>; 3]| {
            std::mem::take(added).map(|column| Arc::new(Int64Array::from(column)) as ArrayRef).into()
        };
        let mut piece = Shape::default();
        for (at, row) in rows.enumerate() {
            let feature = &layer.shapes[row];
            let heights = Heights::of(feature);
            let is_counter_clockwise = winding::is_counter_clockwise(feature.outline(0));
            buffer.start(at, feature);
            for &number in &self.of_row[row] {
                let (face, cover) = &self.pieces[number];
                piece.reset(Dims::default());
                piece.append(face);
                piece.orient(is_counter_clockwise);
                if let Some(heights) = &heights {
                    heights.apply(&mut piece);
                }
                buffer.push(&piece, 0..1, Form::Single);
                for (column, value) in added.iter_mut().zip([fids.value(at), number as i64, cover.len() as i64]) {
                    column.resize(buffer.len(), value);
                }
                if buffer.byte_count() > self.max_bytes {
                    emit(buffer.finish(take(&mut added))?)?;
                }
            }
            if self.of_row[row].is_empty() {
                buffer.tally.issues.push(layer.ids[row].absorbed(feature));
            }
            buffer.end(self.of_row[row].len() != feature.parts().len());
        }
        emit(buffer.finish(take(&mut added))?)
    }
}
