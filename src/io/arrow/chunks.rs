//! A file as the `parquet` crate reads it: by ranges.

use std::io::{BufReader, Read, Seek, SeekFrom};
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
}

impl Chunks {
    pub fn open(name: &str) -> Fallible<Self> {
        Ok(Self { file: Arc::new(Mutex::new(VsiFile::open(name)?)), position: 0 })
    }
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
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
