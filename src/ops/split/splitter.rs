//! From batches of features to batches of pieces.

use std::collections::HashSet;
use std::sync::Arc;

use super::cut::{self, Blades};
use super::points::{NearestLines, UsedPoints};
use super::{Extract, SplitOptions};
use crate::crs::{Crs, Distance, Geodesic};
use crate::error::{Context, Error, Fallible, Result, Stream};
use crate::geom::clip::passes::{passes, points_of};
use crate::geom::clip::tolerance::Tolerance;
use crate::geom::lengths::{self, Ruler};
use crate::geom::{Form, Kind, Rect, Shape, Xy, segment};
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::issues::{IssueLog, Tally};
use crate::layer::{IndexedLayer, Parents, PieceBuffer, Preparer, Role, Sink, Tallied};
use crate::options::Part;
use crate::runtime::Run;
use crate::runtime::ordered::{self, Emit};

/// The pieces of one feature are held together.
const MAX_LENGTHS: f64 = 1e7;

pub struct Splitter {
    blade: Option<Arc<IndexedLayer>>,
    preparer: Preparer,
    log: IssueLog,
    extract: Extract,
    tolerance: Distance,
    max_length: Option<Distance>,
    /// Set if a distance is in metres.
    geodesic: Option<Geodesic>,
    wants_nearest: bool,
    nearest: Option<NearestLines>,
    used: UsedPoints,
    /// Whether the blade declares that it has only points.
    pub has_point_blade: bool,
    part: Option<Part>,
    single_part: bool,
    max_bytes: usize,
}

/// A point of the blade, with its feature's number and its part there.
type BladePoint = (Xy, (usize, usize));

impl Splitter {
    /// Both layers are in `crs`.
    pub fn new(
        input: &Input,
        blade: Option<Arc<IndexedLayer>>,
        crs: Option<&Crs>,
        options: &SplitOptions,
        log: &IssueLog,
        run: &Run,
    ) -> Result<Self> {
        let tolerance = options.tolerance_metres.map_or(Distance::Units(options.tolerance), Distance::Metres);
        let mut geodesic = None;
        for (flag, distance) in [("tolerance", Some(tolerance)), ("max-length", options.max_length)] {
            let unearthly =
                || Error::Usage(format!("--{flag} in metres needs a CRS on the Earth; give one with --input-crs"));
            match distance {
                Some(Distance::Metres(_)) => geodesic = Some(Geodesic::new(crs).ok_or_else(unearthly)?),
                Some(units) => drop(units.in_units(flag, crs, &run.report)?),
                None => {}
            }
        }
        Ok(Self {
            blade,
            preparer: Preparer::new(input, Role::Input, run),
            log: log.clone(),
            extract: options.extract,
            tolerance,
            max_length: options.max_length,
            geodesic,
            wants_nearest: options.nearest,
            nearest: None,
            used: UsedPoints::default(),
            has_point_blade: false,
            part: options.part,
            single_part: input.single_part,
            max_bytes: run.share_bytes() / 4,
        })
    }

    /// The pieces of `input`, lazily unless it must first be searched for nearest lines. They have no added columns.
    pub fn pieces<S: Sink>(mut self, input: &Input, sink: Arc<S>, run: &Run) -> Result<Stream<S::Output>> {
        if self.wants_nearest {
            self.nearest = Some(self.find_nearest(input, run)?);
        }
        let this = Arc::new(self);
        let shared = this.clone();
        let advance = run.stage("split", input.rows_of(this.part));
        let pieces =
            this.log.recording(ordered::ordered(run, 2, input.batches(this.part, run)?, move |batch, emit| {
                shared.split_batch(&batch, &*sink, emit)?;
                advance(batch.fids.len() as u64);
                Ok(())
            }));
        let Some(blade) = this.blade.clone() else { return Ok(pieces) };
        let pieces = blade.with_issues_after(pieces, &this.log);
        // A point that cuts nothing in one part may cut a line of another.
        if this.part.is_some() || this.extract == Extract::Points {
            return Ok(pieces);
        }
        let report_unused = move || this.log.add(this.used.issues_of_rest(&blade, this.has_point_blade)).err().map(Err);
        Ok(Box::new(pieces.chain(std::iter::once_with(report_unused).flatten())))
    }

    /// Does `work` with what is near a feature of those `bounds`, and with the points among that.
    fn with_blades<T>(
        &self,
        fid: i64,
        bounds: &Rect,
        work: impl FnOnce(&Blades, &[BladePoint]) -> Result<T>,
    ) -> Result<T> {
        let scale_at = |point| self.geodesic.as_ref()?.scale_at(point);
        let tolerance = match (self.tolerance, &self.geodesic) {
            (Distance::Metres(metres), Some(geodesic)) => {
                Tolerance { reach: geodesic.reach(metres, bounds), on_ground: Some((metres, &scale_at)) }
            }
            (Distance::Metres(reach) | Distance::Units(reach), _) => Tolerance { reach, on_ground: None },
        };
        let reach = bounds.grown(tolerance.reach.max(bounds.rounding()));
        let mut near = self.blade.as_ref().map_or(Ok(Vec::new()), |blade| blade.around(&reach))?;
        near.retain(|(_, blade)| blade.any_edge(&reach, |_| true));
        let mut points: Vec<BladePoint> = Vec::new();
        for &(number, blade) in &near {
            points.extend(points_of(blade, &reach).into_iter().map(|(xy, part)| (xy, (number, part))));
        }
        points.retain(|&(xy, _)| self.nearest.as_ref().is_none_or(|nearest| nearest.is_nearest(fid, xy)));
        let features = near.into_iter().map(|(_, blade)| blade).collect();
        work(&Blades { features, points: points.iter().map(|point| point.0).collect(), tolerance }, &points)
    }

    fn find_nearest(&self, input: &Input, run: &Run) -> Result<NearestLines> {
        let advance = run.stage("nearest", input.rows);
        let offers_in = |batch: Batch| {
            let mut shape = Shape::default();
            let mut offers = Vec::new();
            for row in batch.rows() {
                let Some(bounds) = self.preparer.read(&batch, row, &mut shape, &mut Tally::default())? else {
                    continue;
                };
                let fid = batch.fids.value(row);
                self.with_blades(fid, &bounds, |blades, _| {
                    for part in shape.parts_of(Kind::Line) {
                        let passes = passes(shape.outline(part), blades.points.clone(), blades.tolerance);
                        offers.extend(passes.into_iter().map(|pass| (pass, fid)));
                    }
                    Ok(())
                })?;
            }
            advance(batch.fids.len() as u64);
            Ok(offers)
        };
        let mut nearest = NearestLines::default();
        let mut batches = input.batches(None, run)?.peekable();
        while batches.peek().is_some() {
            let some: Vec<Batch> = batches.by_ref().take(4 * run.threads).collect::<Result<_>>()?;
            for (pass, fid) in run.map_all(some, offers_in)?.into_iter().flatten() {
                nearest.offer(pass.point, pass.distance, fid);
            }
        }
        Ok(nearest)
    }

    /// Cuts the lines of `shape` every `--max-length`. `None` if none is that long.
    fn in_lengths(&self, shape: &Shape) -> Fallible<Option<Shape>> {
        let on_ground = |path: &[Xy]| self.geodesic.as_ref()?.edge_lengths(path);
        let (length, ruler): (f64, Ruler) = match self.max_length {
            None => return Ok(None),
            Some(Distance::Metres(metres)) => (metres, &on_ground),
            Some(Distance::Units(units)) => (units, &lengths::in_plane),
        };
        let unmeasured = "it has no place on the Earth, so it cannot be cut in metres; check the layer's CRS";
        let mut out = Shape::with_dims(shape.dims);
        for part in shape.parts() {
            if shape.kind(part) != Kind::Line {
                out.append_part(shape, part);
                continue;
            }
            let whole: f64 = ruler(shape.outline(part)).ok_or(unmeasured)?.iter().sum();
            if out.parts().len() as f64 + whole / length > MAX_LENGTHS {
                return Err(
                    format!("--max-length would cut it into over {MAX_LENGTHS} pieces; give a greater length").into()
                );
            }
            lengths::divide(shape, part, length, ruler, &mut out).ok_or(unmeasured)?;
        }
        Ok((out.parts().len() > shape.parts().len()).then_some(out))
    }

    /// `None` if nothing is cut. The blade's points that cut it are added to `used`.
    fn cut(&self, fid: i64, shape: &Shape, bounds: &Rect, used: &mut Vec<(usize, usize)>) -> Result<Option<Shape>> {
        let label = &self.preparer.label;
        let pieces = self.with_blades(fid, bounds, |blades, points| {
            let mut cutting = Vec::new();
            let pieces = cut::pieces(shape, blades, &mut cutting).at_feature(label, fid)?;
            let cutting: HashSet<_> = cutting.into_iter().map(segment::bits).collect();
            used.extend(points.iter().filter(|point| cutting.contains(&segment::bits(point.0))).map(|point| point.1));
            Ok(pieces)
        })?;
        Ok(self.in_lengths(pieces.as_ref().unwrap_or(shape)).at_feature(label, fid)?.or(pieces))
    }

    fn split_batch<S: Sink>(&self, batch: &Batch, sink: &S, emit: Emit<Tallied<S::Output>>) -> Result<()> {
        let mut buffer = PieceBuffer::new(sink.collector(Parents::of(batch, &self.preparer.source_file)), &self.log);
        let mut shape = Shape::default();
        let mut used = Vec::new();
        for row in batch.rows() {
            let Some(bounds) = self.preparer.read(batch, row, &mut shape, &mut buffer.tally)? else { continue };
            let fid = batch.fids.value(row);
            buffer.start(row, &shape);
            if self.extract == Extract::Points {
                let points = self.with_blades(fid, &bounds, |blades, _| Ok(cut::meeting_points(&shape, blades)))?;
                buffer.push(&points, points.parts(), Form::Multi);
                buffer.end(true);
                continue;
            }
            let pieces = self.cut(fid, &shape, &bounds, &mut used)?;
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
        self.used.add(used);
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
            Splitter::new(&input, Some(blade), None, &SplitOptions::default(), &IssueLog::new(None, &run), &run)
                .unwrap();
        let pieces = sink.gather(splitter.pieces(&input, sink.clone(), &run).unwrap()).unwrap();
        assert_eq!(
            pieces.shapes.iter().map(wkt_of).collect::<Vec<_>>(),
            ["POINT (9 9)", "MULTILINESTRING ZM ((0 0 0 8,1 0 2 6))", "MULTILINESTRING ZM ((1 0 2 6,4 0 8 0))"]
        );
        assert_eq!(pieces.ids.iter().map(|id| id.fid).collect::<Vec<_>>(), [7, 8, 8]);
        assert_eq!(pieces.attributes["wkt"].as_string::<i32>().value(0), "POINT (9 9)");
    }
}
