//! The loop that every streaming command runs. An `Operation` says what pieces a feature gives. The `Pipeline` calls it
//! on all threads, makes rows of the pieces, counts, and logs issues, in input order and within bounded memory.

use crate::issues::IssueKind;
use ogrcut_kernel::Rect;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;

use super::{Feature, FeatureStream, Features};
use crate::error::{Result, Stream};
use crate::io::table::rows::Rows;
use crate::issues::{Issue, IssueLog, Tally};
use crate::runtime::Run;
use ogrcut_kernel::{Form, Shape};

/// What a command does to each feature. It runs on all threads at once.
pub trait Operation: Send + Sync + 'static {
    /// The name of its stage, in progress reports.
    const STAGE: &'static str;
    /// False if its features are not those that the summary counts.
    const IS_COUNTED: bool = true;

    /// Whether it is also given the features that have no geometry, as empty shapes.
    const TAKES_NULLS: bool = false;

    /// What a piece is noted with, until its columns are made.
    type Tag: Copy;
    /// What the features of one batch share, such as buffers.
    type Scratch;

    fn scratch(&self, features: &Features) -> Result<Self::Scratch>;

    /// Gives `out` the pieces of a feature, and returns whether it was cut.
    fn apply(&self, feature: &Feature, scratch: &mut Self::Scratch, out: &mut Outlet<Self::Tag>) -> Result<bool>;

    /// The columns that it adds to some rows, from the tags of all of them.
    fn columns(&self, _tags: &[Self::Tag]) -> Result<Vec<ArrayRef>> {
        Ok(Vec::new())
    }

    /// Its rows, which must fail if what it reads besides the features has changed meanwhile.
    fn guard(&self, rows: Stream<Rows>) -> Stream<Rows> {
        rows
    }

    /// What it has to report once every feature is done.
    fn last_issues(&self) -> Result<Vec<Issue>> {
        Ok(Vec::new())
    }
}

/// Makes rows of pieces.
pub trait Sink: Send + Sync {
    fn collector<'a>(&'a self, parents: &'a Features) -> Box<dyn Collector + 'a>;

    /// Whether each part of a piece is a row.
    fn explodes(&self) -> bool;
}

/// Some parts of a shape, which are to be one row.
pub struct Piece<'a> {
    pub shape: &'a Shape,
    pub parts: Range<usize>,
    pub form: Form,
    /// The share of its feature that it stands for, if that is less than its size says.
    pub share: Option<f64>,
}

/// Takes the pieces of one batch of features, in order.
pub trait Collector {
    fn start(&mut self, parent: &Feature);

    /// Adds a row. If it cannot, it says why.
    fn push(&mut self, piece: &Piece) -> Option<Issue>;

    /// About how much memory the rows so far take.
    fn byte_count(&self) -> usize;

    /// Takes the rows so far, with the operation's `added` columns. The feature in hand may go on afterwards.
    fn finish(&mut self, added: Vec<ArrayRef>) -> Result<Rows>;
}

/// Takes the rows that a collector has, with their tags.
type PassOn<'a, T> = &'a mut dyn FnMut(&mut dyn Collector, &[T], Tally) -> Result<()>;

/// Where an operation puts its pieces and issues. It passes on a batch of rows whenever it has enough.
pub struct Outlet<'a, T> {
    collector: Box<dyn Collector + 'a>,
    explodes: bool,
    tags: Vec<T>,
    /// What the operation's own columns will take.
    added_bytes: usize,
    max_bytes: usize,
    tally: Tally,
    has_given: bool,
    pass_on: PassOn<'a, T>,
}

impl<T: Copy> Outlet<'_, T> {
    /// The parts of a shape that make each of its rows.
    #[inline]
    pub fn rows_of(&self, shape: &Shape, form: Form) -> impl Iterator<Item = Range<usize>> + use<T> {
        let step = if self.explodes || form == Form::Single { 1 } else { shape.parts().len().max(1) };
        shape.parts().step_by(step).map(move |first| first..first + step)
    }

    /// Adds a shape, wrapped as `form`; `Single` makes each part a row. Each row gets all the `tags`.
    #[inline]
    pub fn push(&mut self, shape: &Shape, form: Form, tags: &[T]) -> Result<()> {
        self.rows_of(shape, form).try_for_each(|parts| self.push_row(Piece { shape, parts, form, share: None }, tags))
    }

    /// Adds a feature as it is, even if it has no geometry.
    #[inline]
    pub fn push_whole(&mut self, shape: &Shape, tags: &[T]) -> Result<()> {
        if shape.is_empty() {
            return self.push_row(Piece { shape, parts: 0..0, form: shape.form, share: None }, tags);
        }
        self.push(shape, shape.form, tags)
    }

    /// Adds one of [`Self::rows_of`] a shape.
    #[inline]
    pub fn push_row(&mut self, piece: Piece, tags: &[T]) -> Result<()> {
        let piece = if self.explodes { Piece { form: Form::Single, ..piece } } else { piece };
        if let Some(refusal) = self.collector.push(&piece) {
            self.report(refusal);
            return Ok(());
        }
        self.has_given = true;
        self.tags.extend_from_slice(tags);
        let bytes = self.collector.byte_count() + self.added_bytes + size_of_val(&self.tags[..]);
        if bytes > self.max_bytes { self.flush() } else { Ok(()) }
    }

    /// Tells that the columns of the next row take that much.
    #[inline]
    pub fn weigh(&mut self, bytes: usize) {
        self.added_bytes += bytes;
    }

    /// Counts the square metres that a feature gained and lost.
    pub fn count_land(&mut self, moved: [f64; 2]) {
        let land = self.tally.land.get_or_insert_default();
        (0..2).for_each(|side| land[side] += moved[side]);
    }

    pub fn report(&mut self, issue: Issue) {
        self.tally.issues.push(issue);
    }

    pub fn issues(&mut self) -> &mut Vec<Issue> {
        &mut self.tally.issues
    }

    fn flush(&mut self) -> Result<()> {
        (self.pass_on)(&mut *self.collector, &self.tags, std::mem::take(&mut self.tally))?;
        self.tags.clear();
        self.added_bytes = 0;
        Ok(())
    }
}

/// Where the rows, issues and counts of a run's operations go.
#[derive(Clone)]
pub struct Pipeline {
    pub sink: Arc<dyn Sink>,
    pub log: IssueLog,
    pub run: Run,
}

impl Pipeline {
    /// The rows that an operation makes of some features: lazily, and in order.
    pub fn rows<O: Operation>(&self, operation: Arc<O>, features: FeatureStream) -> Stream<Rows> {
        let (this, shared) = (self.clone(), operation.clone());
        let rows = self.log.recording(features.scan(O::STAGE, &self.run, move |features, emit| {
            this.apply(&*shared, &features, &mut |collector, tags, mut tally| {
                if !O::IS_COUNTED {
                    tally = Tally { rows_in: 0, cut: 0, dropped: 0, ..tally };
                }
                emit((collector.finish(shared.columns(tags)?)?, this.log.measure(tally)?))
            })
        }));
        let (rows, log) = (operation.guard(rows), self.log.clone());
        let conclude = move || operation.last_issues().and_then(|issues| log.add(issues)).err().map(Err);
        Box::new(rows.chain(std::iter::once_with(conclude).flatten()))
    }

    fn apply<O: Operation>(&self, operation: &O, features: &Features, pass_on: PassOn<O::Tag>) -> Result<()> {
        let mut out = Outlet {
            collector: self.sink.collector(features),
            explodes: self.sink.explodes(),
            tags: Vec::new(),
            added_bytes: 0,
            max_bytes: self.run.share_bytes() / 4,
            tally: Tally::default(),
            has_given: false,
            pass_on,
        };
        let mut scratch = operation.scratch(features)?;
        let (mut buffer, nothing) = (Shape::default(), Shape::default());
        for row in features.rows.clone() {
            self.run.cancel.check()?;
            let known_issues = out.tally.issues.len();
            let feature = match features.read(row, &mut buffer, &mut out.tally)? {
                Some(feature) => feature,
                None if O::TAKES_NULLS
                    && out.tally.issues[known_issues..].iter().any(|issue| issue.kind == IssueKind::NoGeometry) =>
                {
                    out.tally.dropped -= 1;
                    Feature {
                        shape: &nothing,
                        bounds: Rect::EMPTY,
                        fid: features.fids.value(row),
                        row,
                        batch: features,
                    }
                }
                None => continue,
            };
            out.has_given = false;
            out.collector.start(&feature);
            let was_cut = operation.apply(&feature, &mut scratch, &mut out);
            let was_cut = was_cut.map_err(|error| error.blaming(features.label(), feature.fid))?;
            out.tally.dropped += u64::from(!out.has_given);
            out.tally.cut += u64::from(was_cut && out.has_given);
        }
        out.flush()
    }
}
