//! Where the pieces of an operation go. A sink makes them into rows, sums or a layer.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};

use crate::error::Result;
use crate::geom::{Form, Shape};
use crate::io::table::batch::Batch;
use crate::issues::{Issue, IssueLog, MeasuredTally, Tally};

/// Takes the pieces of one operation, on any number of threads.
pub trait Sink: Send + Sync + 'static {
    /// What it makes of some consecutive pieces.
    type Output: Send + 'static;

    fn collector<'a>(&'a self, parents: Parents<'a>) -> impl Collector<Output = Self::Output> + 'a;
}

/// The features that some pieces come from.
#[derive(Clone, Copy)]
pub struct Parents<'a> {
    pub fids: &'a Int64Array,
    pub attributes: &'a RecordBatch,
    pub source_file: &'a Arc<str>,
}

impl<'a> Parents<'a> {
    pub fn of(batch: &'a Batch, source_file: &'a Arc<str>) -> Self {
        Self { fids: &batch.fids, attributes: &batch.attributes, source_file }
    }
}

/// Takes the pieces of one batch of features, in order.
pub trait Collector {
    type Output;

    /// Starts on the feature in `row`, whose whole shape is `parent`.
    fn start(&mut self, row: usize, parent: &Shape);

    /// Adds `parts` of a piece of the feature in hand, wrapped as `form`; `Single` makes each part a piece.
    /// A piece that it cannot take is reported in `issues`.
    fn push(&mut self, piece: &Shape, parts: Range<usize>, form: Form, issues: &mut Vec<Issue>);

    /// The number of pieces held.
    fn len(&self) -> usize;

    /// About how much memory they take.
    fn byte_count(&self) -> usize;

    /// Takes the pieces so far, with the operation's `added` columns. The feature in hand may go on afterwards.
    fn finish(&mut self, added: Vec<ArrayRef>) -> Result<Self::Output>;
}

/// A sink's output, with what became of the features behind it.
pub type Tallied<T> = (T, MeasuredTally);

/// An operation's end of a collector, which also keeps the tally.
pub struct PieceBuffer<'a, C> {
    pub tally: Tally,
    collector: C,
    log: &'a IssueLog,
    /// Whether the feature in hand has given a piece.
    has_given: bool,
}

impl<'a, C: Collector> PieceBuffer<'a, C> {
    pub fn new(collector: C, log: &'a IssueLog) -> Self {
        Self { tally: Tally::default(), collector, log, has_given: false }
    }

    #[inline]
    pub fn start(&mut self, row: usize, parent: &Shape) {
        self.has_given = false;
        self.collector.start(row, parent);
    }

    #[inline]
    pub fn push(&mut self, piece: &Shape, parts: Range<usize>, form: Form) {
        let before = self.len();
        self.collector.push(piece, parts, form, &mut self.tally.issues);
        self.has_given |= self.len() > before;
    }

    /// Counts the feature in hand as dropped if it gave nothing, or else as cut if it `was_cut`.
    #[inline]
    pub fn end(&mut self, was_cut: bool) {
        self.tally.dropped += u64::from(!self.has_given);
        self.tally.cut += u64::from(was_cut && self.has_given);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.collector.len()
    }

    #[inline]
    pub fn byte_count(&self) -> usize {
        self.collector.byte_count()
    }

    pub fn finish(&mut self, added: Vec<ArrayRef>) -> Result<Tallied<C::Output>> {
        Ok((self.collector.finish(added)?, self.log.measure(std::mem::take(&mut self.tally))?))
    }
}
