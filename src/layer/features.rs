//! Features in batches, as every operation takes them, whether from a dataset, a work folder or a stored layer. Reading
//! a row gives a valid shape, or counts the feature as dropped.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{BinaryArray, Int64Array, RecordBatch};

use super::{FeatureId, Parsed, Preparer, Role};
use crate::error::{Context, Result, Stream};
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::issues::{Issue, IssueKind, IssueLog, Tally};
use crate::options::Part;
use crate::runtime::Run;
use crate::runtime::ordered::{self, Emit};
use ogrcut_kernel::{Rect, Shape, segment, wkb};

/// Valid shapes, by their place.
pub trait HeldShapes: Send + Sync {
    /// In `buffer`, if it must be decoded.
    fn shape<'a>(&'a self, place: usize, buffer: &'a mut Shape) -> Result<&'a Shape>;
}

#[derive(Clone)]
pub enum Shapes {
    /// As a dataset has them. They are validated, and counted, as they are read.
    Raw(Batch, Arc<Preparer>),
    /// Valid, as WKB.
    Stored(BinaryArray),
    Held(Arc<dyn HeldShapes>),
}

/// Consecutive features of one dataset.
#[derive(Clone)]
pub struct Features {
    /// The dataset's place among the inputs, and its name.
    pub file: usize,
    pub source_file: Arc<str>,
    /// The place of row 0 among all features, if they are stored, held or numbered.
    pub first: usize,
    /// The rows to work on.
    pub rows: Range<usize>,
    pub fids: Int64Array,
    pub attributes: RecordBatch,
    pub shapes: Shapes,
}

/// One valid feature.
pub struct Feature<'a> {
    pub shape: &'a Shape,
    pub bounds: Rect,
    pub fid: i64,
    pub row: usize,
    pub batch: &'a Features,
}

/// What tells a feature from the others of its layer in each reading. A FID does not, since a view or a VRT file can repeat it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub fid: i64,
    vertices_hash: u64,
}

impl Feature<'_> {
    /// Its place among all features, if they are stored, held or numbered.
    pub fn place(&self) -> usize {
        self.batch.first + self.row
    }

    pub fn id(&self) -> FeatureId {
        FeatureId { source_file: self.batch.source_file.clone(), fid: self.fid }
    }

    pub fn identity(&self) -> Identity {
        let mut hasher = DefaultHasher::new();
        self.shape.xy.iter().for_each(|&vertex| segment::bits(vertex).hash(&mut hasher));
        Identity { fid: self.fid, vertices_hash: hasher.finish() }
    }

    /// An issue about all of it, not fixed.
    pub fn issue(&self, kind: IssueKind, reason: impl Into<String>) -> Issue {
        self.id().issue(kind, reason, Some(self.shape))
    }
}

impl Features {
    /// The dataset, and its layer if that is known.
    pub fn label(&self) -> &str {
        if let Shapes::Raw(_, preparer) = &self.shapes { &preparer.label } else { &self.source_file }
    }

    /// The feature of a row, in `buffer` if it must be decoded. `None` if it is not usable, of which `tally` is told.
    #[inline]
    pub fn read<'a>(&'a self, row: usize, buffer: &'a mut Shape, tally: &mut Tally) -> Result<Option<Feature<'a>>> {
        let (shape, bounds) = match &self.shapes {
            Shapes::Raw(batch, preparer) => {
                let Some(bounds) = preparer.read(batch, row, buffer, tally)? else { return Ok(None) };
                (&*buffer, Some(bounds))
            }
            Shapes::Stored(bytes) => wkb::read(bytes.value(row), buffer).or_fail().map(|()| (&*buffer, None))?,
            Shapes::Held(shapes) => (shapes.shape(self.first + row, buffer)?, None),
        };
        let bounds = bounds.unwrap_or_else(|| shape.bounds());
        Ok((!shape.is_empty()).then(|| Feature { shape, bounds, fid: self.fids.value(row), row, batch: self }))
    }

    /// Decodes a row with nothing checked or counted. False if it has no shape.
    pub fn glance_at(&self, row: usize, shape: &mut Shape) -> bool {
        match &self.shapes {
            Shapes::Raw(batch, preparer) => matches!(preparer.parse(batch, row, shape), Parsed::Shape(_)),
            _ => self.valid(row, &mut Shape::default()).map(|valid| shape.clone_from(valid)).is_ok(),
        }
    }

    /// The shape of a row, of features that are stored or held.
    pub fn valid<'a>(&'a self, row: usize, buffer: &'a mut Shape) -> Result<&'a Shape> {
        let feature = self.read(row, buffer, &mut Tally::default())?;
        feature.map(|feature| feature.shape).ok_or("a feature that was usable is no longer").or_fail()
    }

    /// Visits each usable feature, and returns the tally. A step that fails is blamed on its feature.
    #[inline]
    pub fn each(&self, mut visit: impl FnMut(&Feature, &mut Tally) -> Result<()>) -> Result<Tally> {
        let mut tally = Tally::default();
        let mut buffer = Shape::default();
        for row in self.rows.clone() {
            if let Some(feature) = self.read(row, &mut buffer, &mut tally)? {
                visit(&feature, &mut tally).map_err(|error| error.blaming(self.label(), feature.fid))?;
            }
        }
        Ok(tally)
    }
}

/// Batches of features in order. None is read until it is asked for.
pub struct FeatureStream {
    pub batches: Stream<Features>,
    /// The number of features, if it is known.
    pub count: Option<u64>,
}

impl FeatureStream {
    /// The features of one layer, or of a `part` of it.
    pub fn of(input: &Input, part: Option<Part>, run: &Run) -> Result<Self> {
        Self::prepared(input, Preparer::new(input, Role::Input, run), part, run)
    }

    pub fn prepared(input: &Input, preparer: Preparer, part: Option<Part>, run: &Run) -> Result<Self> {
        let preparer = Arc::new(preparer);
        let as_features = move |batch: Batch| Features {
            file: 0,
            source_file: preparer.source_file.clone(),
            first: 0,
            rows: batch.rows(),
            fids: batch.fids.clone(),
            attributes: batch.attributes.clone(),
            shapes: Shapes::Raw(batch, preparer.clone()),
        };
        let batches = input.batches(part, run)?.map(move |batch| batch.map(&as_features));
        Ok(Self { batches: Box::new(batches), count: input.rows_of(part) })
    }

    pub fn without_attributes(self) -> Self {
        let strip = |features: Result<Features>| {
            let features = features?;
            Ok(Features { attributes: features.attributes.project(&[]).or_fail()?, ..features })
        };
        Self { batches: Box::new(self.batches.map(strip)), count: self.count }
    }

    /// The same features, which then know their places among all.
    pub fn numbered(self) -> Self {
        let mut next = 0;
        let mut number = move |features: Features| {
            next += features.fids.len();
            Features { first: next - features.fids.len(), ..features }
        };

        Self { batches: Box::new(self.batches.map(move |features| features.map(&mut number))), count: self.count }
    }

    /// What `work` gives for each batch, in order and on all threads. It is a `stage` of the run's progress.
    pub fn scan<U: Send + 'static>(
        self,
        stage: &'static str,
        run: &Run,
        work: impl Fn(Features, Emit<U>) -> Result<()> + Send + Sync + 'static,
    ) -> Stream<U> {
        let run = run.clone();
        let start = move || {
            let advance = run.stage(stage, self.count);
            ordered::ordered(&run, 2, self.batches, move |features, emit| {
                let count = features.rows.len() as u64;
                work(features, emit).map(|()| advance(count))
            })
        };
        Box::new(std::iter::once_with(start).flatten())
    }

    /// [`Self::scan`] with one result for each batch, whose tally goes to the `log`.
    pub fn tallied<U: Send + 'static>(
        self,
        stage: &'static str,
        log: &IssueLog,
        run: &Run,
        work: impl Fn(&Features) -> Result<(U, Tally)> + Send + Sync + 'static,
    ) -> Stream<U> {
        let shared = log.clone();
        log.recording(self.scan(stage, run, move |features, emit| {
            let (result, tally) = work(&features)?;
            emit((result, shared.measure(tally)?))
        }))
    }
}
