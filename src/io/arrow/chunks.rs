//! A file as the `parquet` crate reads it: by ranges.

use std::collections::VecDeque;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::error::Fallible;
use crate::gdal::vsi::VsiFile;
use crate::runtime::locked;

#[derive(Clone)]
pub struct Chunks {
    file: Arc<Mutex<VsiFile>>,
    position: u64,
    /// The ranges that will be read, if the file is remote; and the windows on them that were fetched last.
    wanted: Arc<[Range<u64>]>,
    windows: Arc<Mutex<VecDeque<(u64, Bytes)>>>,
}

impl Chunks {
    pub fn open(name: &str) -> Fallible<Self> {
        Ok(Self {
            file: Arc::new(Mutex::new(VsiFile::open(name)?)),
            position: 0,
            wanted: [].into(),
            windows: Arc::default(),
        })
    }

    /// For reading those ranges, each in order, with few requests.
    pub fn expecting(self, mut ranges: Vec<Range<u64>>) -> Self {
        ranges.sort_by_key(|range| range.start);
        Self { wanted: ranges.into(), ..self }
    }

    /// What is at hand from this position on, after fetching it if it is wanted.
    fn window(&self) -> std::io::Result<Option<Bytes>> {
        /// The most that one request asks for, and the most that it takes in between two ranges.
        const WINDOW_BYTES: u64 = 8 << 20;
        const MAX_GAP: u64 = 1 << 15;
        let Some(first) = self.wanted.iter().position(|range| range.contains(&self.position)) else { return Ok(None) };
        let mut windows = locked(&self.windows);
        let holds = |(start, bytes): &&(u64, Bytes)| (*start..start + bytes.len() as u64).contains(&self.position);
        if let Some((start, bytes)) = windows.iter().find(holds) {
            return Ok(Some(bytes.slice((self.position - start) as usize..)));
        }
        let further = |end: u64, next: &Range<u64>| if next.start <= end + MAX_GAP { next.end } else { end };
        let end = self.wanted[first..].iter().fold(self.position, further).min(self.position + WINDOW_BYTES);
        let end = windows.iter().map(|window| window.0).filter(|&start| start > self.position).fold(end, u64::min);
        let mut bytes = vec![0; (end - self.position) as usize];
        let mut file = locked(&self.file);
        file.seek(SeekFrom::Start(self.position))?;
        file.read_exact(&mut bytes)?;
        if windows.len() > self.wanted.len() {
            windows.pop_front();
        }
        windows.push_back((self.position, bytes.into()));
        Ok(windows.back().map(|window| window.1.clone()))
    }

    /// The size and the last bytes, which differ between any two versions of a Parquet file in practice.
    pub fn signature(&self) -> parquet::errors::Result<(u64, Bytes)> {
        let length = self.len().min(1 << 14);
        Ok((self.len(), self.get_bytes(self.len() - length, length as usize)?))
    }
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if let Some(window) = self.window()? {
            return window.as_ref().read(buffer).inspect(|count| self.position += *count as u64);
        }
        let mut file = locked(&self.file);
        file.seek(SeekFrom::Start(self.position))?;
        file.read(buffer).inspect(|count| self.position += *count as u64)
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        locked(&self.file).size()
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::with_capacity(1024, Self { position, ..self.clone() }))
    }

    fn get_bytes(&self, position: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if position.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("a page lies past the end of the file".into()));
        }
        let mut bytes = vec![0; length];
        Self { position, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
