//! The columns of a stored layer, in pages that are in memory or in the spill store. Rows can be taken in any order,
//! and only their pages are read.

use arrow_select::take::take;
use foldhash::quality::FixedState;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, UInt32Array, new_empty_array, new_null_array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::SchemaRef;
use arrow_select::concat::{concat, concat_batches};
use arrow_select::interleave::interleave;

use crate::error::{Context, Result};
use crate::io::table::schema;
use crate::runtime::{Reservation, Run, StoredBytes};

/// The rows that are read back together.
const SPILLED_ROWS: usize = 256;

enum Page {
    Held(RecordBatch, #[allow(dead_code, reason = "it is held to be dropped")] Option<Reservation>),
    Spilled(StoredBytes),
}

impl Page {
    fn read(&self) -> Result<RecordBatch> {
        match self {
            Self::Held(batch, _) => Ok(batch.clone()),
            Self::Spilled(bytes) => {
                let batch = StreamReader::try_new(&*bytes.all()?, None).or_fail()?.next();
                batch.ok_or("a work file is cut short").or_fail()?.or_fail()
            }
        }
    }
}

#[derive(Clone)]
pub struct Attributes {
    pub schema: SchemaRef,
    pages: Vec<Arc<Page>>,
    /// Where each page starts, and the last ends.
    starts: Vec<usize>,
    /// The page of one row in every [`SPILLED_ROWS`], from which the search for a row's own starts.
    signposts: Vec<u32>,
    /// About what a row takes, on each page.
    row_bytes: Vec<usize>,
}

impl From<RecordBatch> for Attributes {
    fn from(batch: RecordBatch) -> Self {
        let mut this = Self::new(batch.schema());
        this.push(&batch, Page::Held(batch.clone(), None));
        this
    }
}

impl Attributes {
    pub fn new(schema: SchemaRef) -> Self {
        Self { schema, pages: Vec::new(), starts: vec![0], signposts: Vec::new(), row_bytes: Vec::new() }
    }

    /// Those of one batch, put wherever there is room.
    pub fn kept(batch: RecordBatch, run: &Run) -> Result<Self> {
        let mut this = Self::new(batch.schema());
        if let Some(reservation) = run.spill_store.reserve(schema::byte_count(&batch)) {
            this.push(&batch, Page::Held(batch.clone(), Some(reservation)));
            return Ok(this);
        }
        for first in (0..batch.num_rows()).step_by(SPILLED_ROWS) {
            let rows = batch.slice(first, SPILLED_ROWS.min(batch.num_rows() - first));
            let mut stream = StreamWriter::try_new(Vec::new(), &this.schema).or_fail()?;
            stream.write(&rows).or_fail()?;
            this.push(&rows, Page::Spilled(run.spill_store.spill(&stream.into_inner().or_fail()?)?));
        }
        Ok(this)
    }

    fn push(&mut self, rows: &RecordBatch, page: Page) {
        let row_bytes = schema::text_bytes(rows).into_iter().max().unwrap_or(0) + 8 * rows.num_columns();
        self.add_page(page.into(), rows.num_rows(), row_bytes);
    }

    pub fn append(&mut self, more: Self) {
        for (number, page) in more.pages.into_iter().enumerate() {
            self.add_page(page, more.starts[number + 1] - more.starts[number], more.row_bytes[number]);
        }
    }

    fn add_page(&mut self, page: Arc<Page>, rows: usize, row_bytes: usize) {
        let end = self.len() + rows;
        self.signposts.resize(end.div_ceil(SPILLED_ROWS), self.pages.len() as u32);
        self.starts.push(end);
        self.row_bytes.push(row_bytes);
        self.pages.push(page);
    }

    fn len(&self) -> usize {
        self.starts[self.pages.len()]
    }

    #[inline]
    fn page_of(&self, row: usize) -> usize {
        let first = self.signposts.get(row / SPILLED_ROWS).map_or(self.pages.len(), |&page| page as usize);
        first + self.starts[first + 1..].iter().take_while(|&&start| start <= row).count()
    }

    /// At most about what a copy of a row takes.
    #[inline]
    pub fn bytes_of(&self, row: usize) -> usize {
        self.row_bytes.get(self.page_of(row)).copied().unwrap_or(0)
    }

    pub fn slice(&self, rows: Range<usize>) -> Result<RecordBatch> {
        let pages = (self.page_of(rows.start)..self.pages.len()).take_while(|&page| self.starts[page] < rows.end);
        let of_page = |page: usize| {
            let wanted = rows.start.max(self.starts[page])..rows.end.min(self.starts[page + 1]);
            Ok(self.pages[page].read()?.slice(wanted.start - self.starts[page], wanted.len()))
        };
        concat_batches(&self.schema, &pages.map(of_page).collect::<Result<Vec<_>>>()?).or_fail()
    }

    /// One column page by page, each piece with its first row.
    pub fn pieces_of(&self, place: usize) -> impl Iterator<Item = Result<(usize, ArrayRef)>> {
        self.pages.iter().zip(&self.starts).map(move |(page, &first)| Ok((first, page.read()?.remove_column(place))))
    }

    /// Rows that `page_of` makes for each few of that many `rows`, put wherever there is room.
    pub fn built(rows: usize, run: &Run, mut page_of: impl FnMut(Range<usize>) -> Result<RecordBatch>) -> Result<Self> {
        const PAGE_ROWS: usize = 4096;
        let mut all = Self::kept(page_of(0..rows.min(PAGE_ROWS))?, run)?;
        for first in (PAGE_ROWS..rows).step_by(PAGE_ROWS) {
            all.append(Self::kept(page_of(first..rows.min(first + PAGE_ROWS))?, run)?);
        }
        Ok(all)
    }

    /// All of one column, in memory.
    pub fn column(&self, place: usize) -> Result<ArrayRef> {
        let own = |page: &Arc<Page>| match &**page {
            Page::Held(batch, _) => Ok(batch.column(place).clone()),
            // A copy, as the columns of a page that is read back share one buffer.
            Page::Spilled(_) => {
                let column = page.read()?.remove_column(place);
                concat(&[&*column, &*column.slice(0, 0)]).or_fail()
            }
        };
        let pieces = self.pages.iter().map(own).collect::<Result<Vec<_>>>()?;
        if pieces.is_empty() {
            return Ok(new_empty_array(self.schema.field(place).data_type()));
        }
        concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>()).or_fail()
    }

    /// The columns at those `places`, for some `rows`; nulls where there is none.
    pub fn take(&self, places: &[usize], rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
        if places.is_empty() {
            return Ok(Vec::new());
        }
        // For each page that is needed, its number among the sources and the rows that are wanted of it.
        let mut pages = BTreeMap::<usize, (usize, Vec<u32>)>::new();
        let mut picks = Vec::with_capacity(rows.len());
        for row in rows.iter().map(|row| row.map(|row| row as usize)) {
            picks.push(row.map_or((0, 0), |row| {
                let (page, next) = (self.page_of(row), pages.len() + 1);
                let (number, wanted) = pages.entry(page).or_insert_with(|| (next, Vec::new()));
                if let Page::Held(..) = *self.pages[page] {
                    return (*number, row - self.starts[page]);
                }
                wanted.push((row - self.starts[page]) as u32);
                (*number, wanted.len() - 1)
            }));
        }
        let null =
            |&place: &usize| new_null_array(self.schema.field(place).data_type(), usize::from(rows.null_count() > 0));
        let mut sources: Vec<Vec<ArrayRef>> = vec![places.iter().map(null).collect(); pages.len() + 1];
        for (page, (number, wanted)) in pages {
            // Of a page that is read back, only those rows stay in memory.
            let (batch, wanted) = (self.pages[page].read()?, UInt32Array::from(wanted));
            let of_page = |column: &ArrayRef| {
                if wanted.is_empty() { Ok(column.clone()) } else { take(column, &wanted, None).or_fail() }
            };
            sources[number] = places.iter().map(|&place| of_page(batch.column(place))).collect::<Result<_>>()?;
        }
        let pick = |at: usize| {
            interleave(&sources.iter().map(|columns| &*columns[at]).collect::<Vec<&dyn Array>>(), &picks).or_fail()
        };
        (0..places.len()).map(pick).collect()
    }
}

/// A hash that is long enough to stand in for a value, where values are only compared.
pub fn fingerprint(value: impl Hash) -> u128 {
    let [high, low] = [1, 2].map(|seed| u128::from(FixedState::with_seed(seed).hash_one(&value)));
    high << 64 | low
}
