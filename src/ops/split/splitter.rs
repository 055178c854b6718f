//! From batches of features to batches of pieces.

use std::sync::Arc;

use super::{Extract, SplitOptions, cut};
use crate::crs::{Crs, Distance, Geodesic};
use crate::error::{Context, Error, Result, Stream};
use crate::geom::clip::tolerance::Tolerance;
use crate::geom::{Form, Kind, Shape};
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::issues::IssueLog;
use crate::layer::{IndexedLayer, Parents, PieceBuffer, Preparer, Role, Sink, Tallied};
use crate::options::Part;
use crate::runtime::Run;
use crate::runtime::ordered::{self, Emit};

pub struct Splitter {
    blade: Arc<IndexedLayer>,
    preparer: Preparer,
    log: IssueLog,
    extract: Extract,
    tolerance: f64,
    /// Set if the tolerance is in metres.
    geodesic: Option<Geodesic>,
    part: Option<Part>,
    single_part: bool,
    max_bytes: usize,
}

impl Splitter {
    /// Both layers are in `crs`.
    pub fn new(
        input: &Input,
        blade: &Arc<IndexedLayer>,
        crs: Option<&Crs>,
        options: &SplitOptions,
        log: &IssueLog,
        run: &Run,
    ) -> Result<Self> {
        let mut geodesic = None;
        if options.tolerance_metres.is_some() {
            let unearthly =
                || Error::usage("--tolerance in metres needs a CRS on the Earth; give one with --input-crs");
            geodesic = Some(Geodesic::new(crs).ok_or_else(unearthly)?);
        }
        let in_units = Distance::Units(options.tolerance).in_units("tolerance", crs, &run.report)?;
        Ok(Self {
            blade: blade.clone(),
            preparer: Preparer::new(input, Role::Input, run),
            log: log.clone(),
            extract: options.extract,
            tolerance: options.tolerance_metres.unwrap_or(in_units),
            geodesic,
            part: options.part,
            single_part: input.single_part,
            max_bytes: run.share_bytes() / 4,
        })
    }

    /// The pieces of `input`, lazily. They have no added columns.
    pub fn pieces<S: Sink>(self, input: &Input, sink: Arc<S>, run: &Run) -> Result<Stream<S::Output>> {
        let blade = self.blade.clone();
        let log = self.log.clone();
        let advance = run.stage("split", input.rows_of(self.part));
        let pieces = log.recording(ordered::ordered(run, 2, input.batches(self.part, run)?, move |batch, emit| {
            self.split_batch(&batch, &*sink, emit)?;
            advance(batch.fids.len() as u64);
            Ok(())
        }));
        Ok(blade.with_issues_after(pieces, &log))
    }

    fn split_batch<S: Sink>(&self, batch: &Batch, sink: &S, emit: Emit<Tallied<S::Output>>) -> Result<()> {
        let mut buffer = PieceBuffer::new(sink.collector(Parents::of(batch, &self.preparer.source_file)), &self.log);
        let mut shape = Shape::default();

        for row in batch.rows() {
            let Some(bounds) = self.preparer.read(batch, row, &mut shape, &mut buffer.tally)? else { continue };
            let scale_at = |point| self.geodesic.as_ref()?.scale_at(point);
            let tolerance = match &self.geodesic {
                Some(geodesic) => Tolerance {
                    reach: geodesic.reach(self.tolerance, &bounds),
                    on_ground: Some((self.tolerance, &scale_at)),
                },
                None => Tolerance { reach: self.tolerance, on_ground: None },
            };
            let reach = bounds.grown(tolerance.reach.max(bounds.rounding()));
            let mut blades: Vec<_> = self.blade.around(&reach)?.into_iter().map(|(_, blade)| blade).collect();
            blades.retain(|blade| blade.any_edge(&reach, |_| true));
            buffer.start(row, &shape);
            if self.extract == Extract::Points {
                let points = cut::meeting_points(&shape, &blades, tolerance);
                buffer.push(&points, points.parts(), Form::Multi);
                buffer.end(true);
                continue;
            }
            let pieces =
                cut::pieces(&shape, &blades, tolerance).at_feature(&self.preparer.label, batch.fids.value(row))?;
            let form = if self.single_part { Form::Single } else { Form::Multi };
            match &pieces {
                Some(pieces) => {
                    for part in pieces.parts() {
                        buffer.push(pieces, part..part + 1, form);
                        if buffer.byte_count() > self.max_bytes {
                            emit(buffer.finish(Vec::new())?)?;
                        }
                    }
                }
                None if self.single_part => buffer.push(&shape, shape.parts(), Form::Single),
                None if shape.form == Form::Collection || shape.top_kind() == Some(Kind::Point) => {
                    buffer.push(&shape, shape.parts(), shape.form)
                }
                None => buffer.push(&shape, shape.parts(), form),
            }
            buffer.end(pieces.is_some());
        }
        emit(buffer.finish(Vec::new())?)
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::cast::AsArray;
    use arrow_array::{ArrayRef, RecordBatch, StringArray};

    use super::*;
    use crate::geom::testing::{shape, wkt_of};
    use crate::layer::{FeatureId, Layer, LayerSink};

    fn in_memory(wkts: &[&str], run: &Run) -> Input {
        let layer = Layer {
            crs: None,
            shapes: wkts.iter().map(|wkt| shape(wkt)).collect(),
            ids: (7..).take(wkts.len()).map(|fid| FeatureId { source_file: "memory".into(), fid }).collect(),
            attributes: RecordBatch::try_from_iter([("wkt", Arc::new(StringArray::from(wkts.to_vec())) as ArrayRef)])
                .unwrap(),
        };
        layer.into_inputs(&run.report).unwrap().layers.remove(0)
    }

    #[test]
    fn layers_in_memory_go_in_and_come_out_with_z_and_m() {
        let run = Run::for_tests(2);
        let input = in_memory(&["POINT (9 9)", "LINESTRING ZM (0 0 0 8, 4 0 8 0)"], &run);
        let blade = IndexedLayer::load(&in_memory(&["LINESTRING (1 -1, 1 1)"], &run), Role::Blade, None, &run).unwrap();
        let sink = LayerSink::new(&input.schema, Vec::new(), None);
        let splitter =
            Splitter::new(&input, &blade, None, &SplitOptions::default(), &IssueLog::new(None, &run), &run).unwrap();
        let pieces = sink.gather(splitter.pieces(&input, sink.clone(), &run).unwrap()).unwrap();
        assert_eq!(
            pieces.shapes.iter().map(wkt_of).collect::<Vec<_>>(),
            ["POINT (9 9)", "MULTILINESTRING ZM ((0 0 0 8,1 0 2 6))", "MULTILINESTRING ZM ((1 0 2 6,4 0 8 0))"]
        );
        assert_eq!(pieces.ids.iter().map(|id| id.fid).collect::<Vec<_>>(), [7, 8, 8]);
        assert_eq!(pieces.attributes["wkt"].as_string::<i32>().value(0), "POINT (9 9)");
    }
}
