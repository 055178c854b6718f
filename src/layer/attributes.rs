//! The columns of a layer by row, in memory or in a scratch file.

use std::collections::BTreeMap;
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
use crate::runtime::{Room, Run, Shelved};

/// The rows that are read back together.
const SPILLED_ROWS: usize = 256;

enum Page {
    Held(RecordBatch, #[allow(dead_code, reason = "it is held to be dropped")] Option<Room>),
    Spilled(Shelved),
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
        Self { schema, pages: Vec::new(), starts: vec![0], row_bytes: Vec::new() }
    }

    /// Those of one batch, put wherever there is room.
    pub fn kept(batch: RecordBatch, run: &Run) -> Result<Self> {
        let mut this = Self::new(batch.schema());
        if let Some(room) = run.shelf.room_for(schema::byte_count(&batch)) {
            this.push(&batch, Page::Held(batch.clone(), Some(room)));
            return Ok(this);
        }
        for first in (0..batch.num_rows()).step_by(SPILLED_ROWS) {
            let rows = batch.slice(first, SPILLED_ROWS.min(batch.num_rows() - first));
            let mut stream = StreamWriter::try_new(Vec::new(), &this.schema).or_fail()?;
            stream.write(&rows).or_fail()?;
            this.push(&rows, Page::Spilled(run.shelf.spill(&stream.into_inner().or_fail()?)?));
        }
        Ok(this)
    }

    fn push(&mut self, rows: &RecordBatch, page: Page) {
        self.starts.push(self.len() + rows.num_rows());
        self.row_bytes.push(schema::text_bytes(rows).into_iter().max().unwrap_or(0) + 8 * rows.num_columns());
        self.pages.push(page.into());
    }

    pub fn append(&mut self, more: Self) {
        let first = self.len();
        self.starts.extend(more.starts[1..].iter().map(|start| first + start));
        self.pages.extend(more.pages);
        self.row_bytes.extend(more.row_bytes);
    }

    fn len(&self) -> usize {
        self.starts[self.pages.len()]
    }

    #[inline]
    fn page_of(&self, row: usize) -> usize {
        self.starts.partition_point(|&start| start <= row) - 1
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
        let (mut batches, mut numbers) = (Vec::new(), BTreeMap::new());
        let mut picks = Vec::with_capacity(rows.len());
        let mut last = (0..0, 0);
        for row in rows.iter().map(|row| row.map(|row| row as usize)) {
            if let Some(page) = row.filter(|row| !last.0.contains(row)).map(|row| self.page_of(row)) {
                let number = *numbers.entry(page).or_insert(batches.len() + 1);
                if number > batches.len() {
                    batches.push(self.pages[page].read()?);
                }
                last = (self.starts[page]..self.starts[page + 1], number);
            }
            picks.push(row.map_or((0, 0), |row| (last.1, row - last.0.start)));
        }
        let pick = |&place: &usize| {
            let null = new_null_array(self.schema.field(place).data_type(), usize::from(rows.null_count() > 0));
            let sources = [&*null].into_iter().chain(batches.iter().map(|batch| &**batch.column(place)));
            interleave(&sources.collect::<Vec<&dyn Array>>(), &picks).or_fail()
        };
        places.iter().map(pick).collect()
    }
}
