//! `split`: cutting features with a blade layer, or finding where they meet it.

mod cut;

use std::sync::Arc;

use arrow_array::RecordBatchReader;

use crate::error::{Context, Error, Result, Stream};
use crate::geom::{Form, Kind, Shape};
use crate::io::input::{Batch, Input};
use crate::issues::IssueLog;
use crate::options::{Destination, Measures, Part, Settings, Source};
use crate::pipeline::clean::{self, Cleaner};
use crate::pipeline::deliver::{Delivery, Inputs};
use crate::pipeline::ordered::{self, Emit};
use crate::pipeline::reproject::{Import, shared_crs};
use crate::pipeline::resident::{Resident, Role};
use crate::pipeline::shaping::{Finish, Origin, RowBuilder, Shaping};
use crate::pipeline::stream::Pieces;
use crate::pipeline::{Output, Run};
use crate::summary::Summary;

/// What `split` returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extract {
    /// The faces of polygons and the arcs of lines, a row for each.
    #[default]
    Pieces,
    /// The points where a feature meets the blade, as one row.
    Points,
}

/// How to split.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SplitOptions {
    /// The lines, polygon rings or points that cut.
    pub blade: Source,
    /// What to return.
    pub extract: Extract,
    /// How near a line must pass a point blade to be cut there, in the input's units.
    pub tolerance: f64,
    /// Columns that follow the size of each piece.
    pub measures: Measures,
    /// Read only this share of the input, and write it into the output folder.
    pub part: Option<Part>,
}

impl SplitOptions {
    /// Pieces, cut by `blade`.
    pub fn new(blade: Source) -> Self {
        Self { blade, ..Self::default() }
    }
}

/// Cuts the features of `input` with a blade, and writes the pieces to `output`.
///
/// All of the blade cuts at once, so its order and any duplicates make no difference.
pub fn split(input: &Source, output: &Destination, options: &SplitOptions, settings: &Settings) -> Result<Summary> {
    let run = Run::new(settings)?;
    let (mut input, blade) = (Input::open(input, "", &run.report)?, open_blade(options, &run)?);
    let delivery = Delivery::plan(output, options.part, &Inputs::of([&input, &blade]), &run)?;
    let crs = input.crs.clone();
    let import =
        Import::new(&blade, crs.as_ref(), || clean::extent_of(&mut input, options.part, &run).map(Some), &run.report)?;
    let splitter = Splitter::new(&input, &blade, import, options, &delivery.finish, &run)?;
    let written = delivery.write(&splitter.shaping, splitter.outputs(&input, options.part, &run)?)?;
    let (extent, rows) = (splitter.shaping.log.extent(), run.report.edit().rows_out);
    if !splitter.blade.meets(&extent.grown(options.tolerance)) && !extent.is_empty() && options.part.is_none() {
        let whereabouts = splitter.blade.whereabouts(&input.name, &extent, splitter.shaping.crs.as_ref());
        run.report.warn(format!("the layers do not meet, so nothing is cut: {whereabouts}"));
    } else if rows == 0 {
        run.report.warn("the result has no rows");
    }
    written.publish(&splitter.blade.backdrop(), Vec::new())
}

/// [`split`] from one stream of record batches to another, lazily. The blade is loaded at once.
///
/// Geometry is in a column marked as GeoArrow, or named `geometry` and holding WKB or WKT.
pub fn split_stream(
    input: impl RecordBatchReader + Send + 'static,
    options: &SplitOptions,
    settings: &Settings,
) -> Result<Pieces> {
    let run = Run::new(settings)?;
    let (input, blade) = (Input::from_reader(Box::new(input), &run.report)?, open_blade(options, &run)?);
    let import = Import::new(&blade, input.crs.as_ref(), || Ok(None), &run.report)?;
    let splitter = Splitter::new(&input, &blade, import, options, &Finish::default(), &run)?;
    Pieces::new(splitter.shaping.clone(), splitter.outputs(&input, options.part, &run)?, run)
}

fn open_blade(options: &SplitOptions, run: &Run) -> Result<Input> {
    if !(0.0..f64::INFINITY).contains(&options.tolerance) {
        return Err(Error::Usage("--tolerance must be a distance of 0 or more".into()));
    }
    Input::open(&Source { fields: Some(Vec::new()), ..options.blade.clone() }, "blade-", &run.report)
}

struct Splitter {
    blade: Arc<Resident>,
    shaping: Arc<Shaping>,
    cleaner: Cleaner,
    extract: Extract,
    tolerance: f64,
    single_part: bool,
    max_bytes: usize,
}

impl Splitter {
    fn new(
        input: &Input,
        blade: &Input,
        import: Option<Import>,
        options: &SplitOptions,
        finish: &Finish,
        run: &Run,
    ) -> Result<Arc<Self>> {
        let crs = shared_crs(&input.name, input.crs.as_ref(), &blade.name, blade.crs.as_ref(), &run.report);
        let origin = Origin { label: &input.name, schema: &input.schema, crs: crs.as_ref(), kind: input.kind };
        if options.extract == Extract::Points && !options.measures.share.is_empty() {
            return Err(Error::Usage(
                "--share divides values among pieces, so it cannot go with --extract points".into(),
            ));
        }
        let log = IssueLog::new(crs.as_ref(), &run.tmp_dir, &run.report);
        Ok(Arc::new(Self {
            shaping: Arc::new(Shaping::new(&origin, true, Vec::new(), &options.measures, finish, log, &run.report)?),
            blade: Resident::load(blade, Role::Blade, import, run)?,
            cleaner: Cleaner::new(input, run),
            extract: options.extract,
            tolerance: options.tolerance,
            single_part: input.single_part,
            max_bytes: run.share_bytes() / 4,
        }))
    }

    fn outputs(self: &Arc<Self>, input: &Input, part: Option<Part>, run: &Run) -> Result<Stream<Output>> {
        let (this, advance) = (self.clone(), run.stage("split", input.rows_of(part)));
        let outputs = ordered::ordered(run, 2, run.read(input, part)?, move |batch, emit| {
            this.split_batch(&batch, emit).map(|()| advance(batch.fids.len() as u64))
        });
        // The blade's issues come last, when it is known which of its features the input came near.
        let (blade, log) = (self.blade.clone(), self.shaping.log.clone());
        let blade_issues = std::iter::once_with(move || log.add(blade.issues()).err().map(Err)).flatten();
        Ok(Box::new(outputs.chain(blade_issues)))
    }

    fn split_batch(&self, batch: &Batch, emit: Emit<Output>) -> Result<()> {
        let mut rows = RowBuilder::new(&self.shaping, batch, &self.cleaner.source_file);
        let (mut shape, mut numbers) = (Shape::default(), Vec::new());
        for row in batch.rows() {
            let Some(bounds) = self.cleaner.read(batch, row, &mut shape, &mut rows.tally)? else { continue };
            let reach = bounds.grown(self.tolerance.max(bounds.rounding()));
            self.blade.near(&reach, &mut numbers);
            let mut blades = numbers.iter().map(|&number| self.blade.get(number)).collect::<Result<Vec<_>>>()?;
            blades.retain(|blade| blade.any_edge(&reach, |_| true));
            rows.start(row, &shape);
            if self.extract == Extract::Points {
                let points = cut::meeting_points(&shape, &blades, self.tolerance);
                rows.push(&points, points.parts(), Form::Multi);
                rows.end(true);
                continue;
            }
            let pieces =
                cut::pieces(&shape, &blades, self.tolerance).at_feature(&self.cleaner.label, batch.fids.value(row))?;
            let form = if self.single_part { Form::Single } else { Form::Multi };
            match &pieces {
                Some(pieces) => {
                    for part in pieces.parts() {
                        rows.push(pieces, part..part + 1, form);
                        if rows.byte_count() > self.max_bytes {
                            emit(rows.finish(Vec::new())?)?;
                        }
                    }
                }
                None if self.single_part => rows.push(&shape, shape.parts(), Form::Single),
                None if shape.form == Form::Collection || shape.top_kind() == Some(Kind::Point) => {
                    rows.push(&shape, shape.parts(), shape.form)
                }
                None => rows.push(&shape, shape.parts(), form),
            }
            rows.end(pieces.is_some());
        }
        emit(rows.finish(Vec::new())?)
    }
}
