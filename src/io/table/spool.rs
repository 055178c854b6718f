//! Scratch files of record batches, written once and read back in order.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;

use crate::error::{Context, Result, Stream};
use crate::flag::TMP_DIR;
use crate::runtime::scratch_label;
use crate::system::FileExt;

/// Takes its schema from the first batch.
pub struct SpoolWriter {
    spool: Spool,
    file: Arc<File>,
    stream: Option<StreamWriter<BufWriter<Arc<File>>>>,
}

#[derive(Clone)]
pub enum Spool {
    /// Opened for each read, so that thousands can be read side by side.
    Named(PathBuf),
    /// With the folder that it is in.
    Unnamed(Arc<File>, PathBuf),
}

impl SpoolWriter {
    pub fn create(path: &Path) -> Result<Self> {
        let spool = Spool::Named(path.into());
        Ok(Self { file: File::create(path).writing(&spool)?.into(), spool, stream: None })
    }

    /// A file with no name, which vanishes however the process ends.
    pub fn unnamed(folder: &Path) -> Result<Self> {
        let file = Arc::new(tempfile::tempfile_in(folder).writing(scratch_label(folder))?);
        Ok(Self { spool: Spool::Unnamed(file.clone(), folder.into()), file, stream: None })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => none.insert(
                StreamWriter::try_new(BufWriter::new(self.file.clone()), &batch.schema()).writing(&self.spool)?,
            ),
        };
        stream.write(batch).writing(&self.spool)
    }

    /// Writes `batch` as a stream of its own, and returns the position from which [`Spool::read_from`] gives it.
    pub fn write_apart(&mut self, batch: &RecordBatch) -> Result<u64> {
        let position = self.file.stream_position().writing(&self.spool)?;
        self.write(batch)?;
        self.end_stream().map(|()| position)
    }

    fn end_stream(&mut self) -> Result<()> {
        let Some(mut stream) = self.stream.take() else { return Ok(()) };
        stream.finish().and_then(|()| stream.flush()).writing(&self.spool)
    }

    pub fn finish(mut self) -> Result<Spool> {
        self.end_stream().map(|()| self.spool)
    }
}

impl std::fmt::Display for Spool {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Named(path) => write!(out, "the work file {} ({TMP_DIR} chooses the folder)", path.display()),
            Self::Unnamed(_, folder) => out.write_str(&scratch_label(folder)),
        }
    }
}

impl Spool {
    fn file(&self) -> io::Result<Arc<File>> {
        match self {
            Self::Named(path) => File::open(path).map(Arc::new),
            Self::Unnamed(file, _) => Ok(file.clone()),
        }
    }

    /// The same batches, which can be read even after the file has been removed.
    pub fn held_open(self) -> Result<Self> {
        let Self::Named(path) = &self else { return Ok(self) };
        Ok(Self::Unnamed(self.file().reading(&self)?, path.parent().unwrap_or(path).into()))
    }

    pub fn read(&self) -> Result<Stream<RecordBatch>> {
        self.read_from(0)
    }

    pub fn read_from(&self, position: u64) -> Result<Stream<RecordBatch>> {
        let spool = self.clone();
        let is_empty = self.file().and_then(|file| file.metadata()).reading(self)?.len() == 0;
        let open = || StreamReader::try_new(Cursor { spool: self.clone(), position }, None).reading(self);
        let stream = (!is_empty).then(open).transpose()?;
        Ok(Box::new(stream.into_iter().flatten().map(move |batch| batch.reading(&spool))))
    }
}

/// A reader with its own position, so that several can share a file.
struct Cursor {
    spool: Spool,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.spool.file()?.read_at(buffer, self.position)? {
            0 if !buffer.is_empty() => Err(io::Error::other("it is cut short")),
            count => {
                self.position += count as u64;
                Ok(count)
            }
        }
    }
}
