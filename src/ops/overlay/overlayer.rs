//! From batches of features to batches of pairs and rests.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, RecordBatch, new_null_array};
use arrow_schema::{Schema, SchemaRef};

use super::How;
use crate::crs::Crs;
use crate::error::{Context, Error, Result, Stream};
use crate::geom::clip::overlay;
use crate::geom::clip::subject::Subject;
use crate::geom::{Form, Kind, Shape, measure};
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::io::table::numbers::NumberColumn;
use crate::io::table::schema;
use crate::issues::IssueLog;
use crate::layer::{Carried, Collector, IndexedLayer, Parents, PieceBuffer, Preparer, Sink, Tallied, rest_of};
use crate::runtime::Run;
use crate::runtime::ordered::{self, Emit};

/// The overlay features whose rests are one unit of work.
const RESTS_IN_BATCH: usize = 256;

/// The overlay's columns, for each piece.
pub struct OverlayColumns {
    carried: Carried,
    /// Those that are divided among the pieces of an overlay feature, with their numbers.
    shared: Vec<(usize, Float64Array)>,
    /// The size of each overlay feature, once it is needed.
    sizes: Vec<OnceLock<f64>>,
    radians_per_unit: Option<f64>,
}

impl OverlayColumns {
    pub fn new(overlay: &IndexedLayer, shared: &[NumberColumn], crs: Option<&Crs>) -> Result<Self> {
        let numbers = |column: &NumberColumn| {
            Ok((column.place, column.read(overlay.attributes.columns(), |number| overlay.fid(number))?))
        };
        Ok(Self {
            carried: Carried::new(overlay.attributes.clone()),
            shared: shared.iter().map(numbers).collect::<Result<_>>()?,
            sizes: vec![OnceLock::new(); if shared.is_empty() { 0 } else { overlay.len() }],
            radians_per_unit: crs.and_then(Crs::radians_per_unit),
        })
    }

    fn area(&self, shape: &Shape, parts: Range<usize>) -> f64 {
        measure::additive_size(shape, parts, Kind::Polygon, self.radians_per_unit)
    }
}

/// Where each piece in a buffer comes from.
#[derive(Default)]
struct Sources {
    parents: Vec<Option<i64>>,
    overlays: Vec<Option<u32>>,
    /// Its share of its overlay feature, if columns are shared.
    shares: Vec<f64>,
    carried_bytes: usize,
}

/// Its added columns are the overlay's, then the input's and the overlay's FID; for a difference, none.
pub struct Overlayer {
    pub how: How,
    pub overlay: Arc<IndexedLayer>,
    pub columns: OverlayColumns,
    pub preparer: Preparer,
    /// Whether each part is a row.
    pub explode: bool,
    pub log: IssueLog,
    pub run: Run,
}

impl Overlayer {
    /// The pieces of `input`, lazily. `held` is the input once more, if the overlay's rests are wanted; they come last.
    pub fn pieces<S: Sink>(
        self,
        input: &Input,
        held: Option<Arc<IndexedLayer>>,
        sink: Arc<S>,
    ) -> Result<Stream<S::Output>> {
        let this = Arc::new(self);
        let run = &this.run;
        let advance = run.stage("overlay", input.rows);
        let (shared, own_sink) = (this.clone(), sink.clone());
        let mut pieces = ordered::ordered(run, 2, input.batches(None, run)?, move |batch, emit| {
            shared.overlay_batch(&batch, &*own_sink, emit).map(|()| advance(batch.fids.len() as u64))
        });
        if let Some(held) = held {
            let count = this.overlay.len();
            let batches =
                (0..count).step_by(RESTS_IN_BATCH).map(move |first| Ok(first..count.min(first + RESTS_IN_BATCH)));
            let (shared, columns) = (this.clone(), input.schema.clone());
            let rests = ordered::ordered(run, 2, batches, move |numbers, emit| {
                shared.overlay_rests(numbers, &held, &columns, &*sink, emit)
            });
            pieces = Box::new(pieces.chain(rests));
        }
        Ok(this.overlay.with_issues_after(this.log.recording(pieces), &this.log))
    }

    fn overlay_batch<S: Sink>(&self, batch: &Batch, sink: &S, emit: Emit<Tallied<S::Output>>) -> Result<()> {
        let label = &self.preparer.label;
        let mut buffer = PieceBuffer::new(sink.collector(Parents::of(batch, &self.preparer.source_file)), &self.log);
        let mut sources = Sources::default();
        let mut shape = Shape::default();
        for row in batch.rows() {
            if self.preparer.read(batch, row, &mut shape, &mut buffer.tally)?.is_none() {
                continue;
            }
            let fid = batch.fids.value(row);
            if self.how.has_overlay_rests() && shape.parts_of(Kind::Polygon).count() < shape.parts().len() {
                return Err(Error::feature(
                    label,
                    fid,
                    "it is not a polygon, which union and symdiff need; use --how identity",
                ));
            }
            let subject = Subject::new(&shape);
            let met = self.overlay.met_by(&subject)?;
            buffer.start(row, &shape);
            for met in met.iter().filter(|_| self.how.has_pairs()) {
                let common = if met.holds_it { &shape } else { &subject.clip(met.polygons).at_feature(label, fid)? };
                self.push(
                    &mut buffer,
                    &mut sources,
                    common,
                    overlay::form_of(&shape, common),
                    Some(fid),
                    Some(met.number),
                )?;
                self.emit_if_full(&mut buffer, &mut sources, emit)?;
            }
            if self.how != How::Intersection {
                let rest = rest_of(&shape, &met).at_feature(label, fid)?;
                self.push(&mut buffer, &mut sources, &rest, overlay::form_of(&shape, &rest), Some(fid), None)?;
            }
            buffer.end(met.iter().any(|met| !met.holds_it));
        }
        emit(self.finish(&mut buffer, sources)?)
    }

    /// `columns` are the input's, which these rows have no values for.
    fn overlay_rests<S: Sink>(
        &self,
        numbers: Range<usize>,
        input: &IndexedLayer,
        columns: &SchemaRef,
        sink: &S,
        emit: Emit<Tallied<S::Output>>,
    ) -> Result<()> {
        let fields: Vec<_> = columns.fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
        let nulls = fields.iter().map(|field| new_null_array(field.data_type(), numbers.len())).collect();
        let attributes: RecordBatch = schema::batch(Arc::new(Schema::new(fields)), nulls, numbers.len()).or_fail()?;
        let fids: Int64Array = numbers.clone().map(|number| self.overlay.fid(number)).collect();
        let source_file = self.overlay.id(numbers.start).source_file;
        let parents = Parents { fids: &fids, attributes: &attributes, source_file: &source_file };
        let mut buffer = PieceBuffer::new(sink.collector(parents), &self.log);
        let mut sources = Sources::default();
        for (row, number) in numbers.enumerate() {
            let shape = &*self.overlay.get(number)?.shape;
            if !shape.is_empty() {
                let rest = rest_of(shape, &input.met_by(&Subject::new(shape))?)
                    .at_feature(self.overlay.label(), fids.value(row))?;
                buffer.start(row, shape);
                self.push(&mut buffer, &mut sources, &rest, Form::Multi, None, Some(number))?;
                self.emit_if_full(&mut buffer, &mut sources, emit)?;
            }
        }
        emit(self.finish(&mut buffer, sources)?)
    }

    fn push(
        &self,
        buffer: &mut PieceBuffer<impl Collector>,
        sources: &mut Sources,
        piece: &Shape,
        form: Form,
        parent: Option<i64>,
        overlay: Option<usize>,
    ) -> Result<()> {
        let columns = &self.columns;
        let step = if self.explode { 1 } else { piece.parts().len().max(1) };
        for parts in piece.parts().step_by(step).map(|first| first..first + step) {
            buffer.push(piece, parts.clone(), form);
            sources.parents.resize(buffer.len(), parent);
            sources.overlays.resize(buffer.len(), overlay.map(|number| number as u32));
            sources.carried_bytes += overlay.map_or(0, |number| columns.carried.bytes_of(number));
            let mut share = 0.0;
            if let Some(number) = overlay.filter(|_| !columns.shared.is_empty()) {
                let whole = &self.overlay.get(number)?.shape;
                share = columns.area(piece, parts)
                    / columns.sizes[number].get_or_init(|| columns.area(whole, whole.parts()));
            }
            sources.shares.resize(buffer.len(), share);
        }
        Ok(())
    }

    fn emit_if_full<C: Collector>(
        &self,
        buffer: &mut PieceBuffer<C>,
        sources: &mut Sources,
        emit: Emit<Tallied<C::Output>>,
    ) -> Result<()> {
        if buffer.byte_count() + sources.carried_bytes > self.run.share_bytes() / 4 {
            emit(self.finish(buffer, std::mem::take(sources))?)?;
        }
        Ok(())
    }

    fn finish<C: Collector>(&self, buffer: &mut PieceBuffer<C>, sources: Sources) -> Result<Tallied<C::Output>> {
        if self.how == How::Difference {
            return buffer.finish(Vec::new());
        }
        let Sources { parents, overlays, shares, .. } = sources;
        let numbers = || overlays.iter().map(|number| number.map(|number| number as usize));
        let mut added = self.columns.carried.take(overlays.clone())?;
        for (place, values) in &self.columns.shared {
            let part = |(number, share): (Option<usize>, &f64)| {
                number.filter(|&at| values.is_valid(at)).map(|at| values.value(at) * share)
            };
            added[*place] = Arc::new(numbers().zip(&shares).map(part).collect::<Float64Array>());
        }
        let overlay_fids: Int64Array = numbers().map(|number| Some(self.overlay.fid(number?))).collect();
        added.extend([Int64Array::from(parents), overlay_fids].map(|fids| Arc::new(fids) as ArrayRef));
        buffer.finish(added)
    }
}
