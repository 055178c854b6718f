//! Writing a column chunk of WKB under Snappy, which is most of the work of writing GeoParquet.

use std::ops::Range;

use arrow_array::{Array, BinaryArray};
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::snappy::push_varint;
use super::wkb_compressor::WkbCompressor;
use ogrcut_kernel::wkb;

/// A page holds about this much, or else one value.
const PAGE_BYTES: usize = 1 << 19;

/// A value's length comes before it, and so does that of the definition levels.
const LENGTH_BYTES: usize = 4;

/// The serialised pages of a chunk, and what the footer says of them.
pub struct WkbChunk {
    pub pages: Bytes,
    pub facts: ColumnCloseResult,
}

/// Writes one chunk of an optional column that is not nested.
pub struct WkbColumnWriter {
    column: ColumnDescPtr,
    /// The rows of the next page, and the size of their values.
    waiting: Vec<BinaryArray>,
    waiting_bytes: usize,
    /// The last page, before it was compressed, and where its flat paths are.
    page: Vec<u8>,
    paths: Vec<Range<usize>>,
    compressor: WkbCompressor,
    pages: TrackedWrite<Vec<u8>>,
    rows: usize,
    uncompressed_bytes: usize,
}

impl WkbColumnWriter {
    /// For values of about that many `bytes` at most.
    pub fn new(column: ColumnDescPtr, bytes: usize) -> Self {
        Self {
            column,
            waiting: Vec::new(),
            waiting_bytes: 0,
            page: Vec::new(),
            paths: Vec::new(),
            compressor: WkbCompressor::Undecided,
            pages: TrackedWrite::new(Vec::with_capacity(bytes)),
            rows: 0,
            uncompressed_bytes: 0,
        }
    }

    pub fn write(&mut self, values: &BinaryArray) -> Result<()> {
        let mut first = 0;
        for (row, length) in values.offsets().lengths().enumerate() {
            if self.waiting_bytes > 0 && self.waiting_bytes + length > PAGE_BYTES {
                self.waiting.push(values.slice(first, row - first));
                self.write_page()?;
                first = row;
            }
            self.waiting_bytes += LENGTH_BYTES + length;
        }
        self.waiting.push(values.slice(first, values.len() - first));
        Ok(())
    }

    pub fn close(mut self) -> Result<WkbChunk> {
        if self.waiting_bytes > 0 {
            self.write_page()?;
        }
        let pages = Bytes::from(self.pages.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(self.column)
            .set_compression(Compression::SNAPPY)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
            .set_num_values(self.rows as i64)
            .set_total_compressed_size(pages.len() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_data_page_offset(0)
            .build()?;
        let facts = ColumnCloseResult {
            bytes_written: pages.len() as u64,
            rows_written: self.rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok(WkbChunk { pages, facts })
    }

    fn write_page(&mut self) -> Result<()> {
        let rows = self.gather_page();
        let page = Page::DataPage {
            buf: self.compressor.compress(&self.page, &self.paths)?.into(),
            num_values: rows as u32,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let written =
            SerializedPageWriter::new(&mut self.pages).write_page(CompressedPage::new(page, self.page.len()))?;
        self.uncompressed_bytes += written.uncompressed_size;
        self.rows += rows;
        Ok(())
    }

    /// Makes a page of the rows that wait, and returns their number.
    fn gather_page(&mut self) -> usize {
        let (page, paths) = (&mut self.page, &mut self.paths);
        let levels = definition_levels(&self.waiting);
        page.clear();
        paths.clear();
        page.reserve(LENGTH_BYTES + levels.len() + std::mem::take(&mut self.waiting_bytes));
        push_with_length(&levels, page);
        for value in self.waiting.iter().flatten().flatten() {
            let start = push_with_length(value, page);
            if self.compressor.needs_paths() {
                wkb::each_flat_path(value, |path| paths.push(start + path.start..start + path.end));
            }
        }
        self.waiting.drain(..).map(|values| values.len()).sum()
    }
}

/// Returns where the bytes start.
#[inline]
fn push_with_length(bytes: &[u8], page: &mut Vec<u8>) -> usize {
    page.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    page.extend_from_slice(bytes);
    page.len() - bytes.len()
}

/// Which rows have a value, as runs in Parquet's RLE encoding.
fn definition_levels(batches: &[BinaryArray]) -> Vec<u8> {
    let mut levels = Vec::new();
    let mut push_run = |length: usize, is_present: bool| {
        if length > 0 {
            push_varint(length << 1, &mut levels);
            levels.push(is_present.into());
        }
    };
    for values in batches {
        let Some(nulls) = values.nulls() else {
            push_run(values.len(), true);
            continue;
        };
        let mut done = 0;
        for (start, end) in nulls.valid_slices() {
            push_run(start - done, false);
            push_run(end - start, true);
            done = end;
        }
        push_run(values.len() - done, false);
    }
    levels
}
