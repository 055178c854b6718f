//! Reading Arrow IPC, from a file or standard input, and any other stream of record batches.

use std::io::{self, BufReader, Read, Seek};
use std::path::Path;
use std::sync::{Arc, Mutex};

use arrow_array::{Int64Array, RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, Schema};

use super::range_index::RangeIndex;
use crate::error::{Cause, Fallible, explained};
use crate::gdal::vsi::VsiFile;
use crate::host::HostTable;
use crate::io::names;
use crate::io::reader::{ReadPlan, TableFacts, TableReader, TableScan};
use crate::io::table::geo_metadata::Geo;
use crate::io::table::schema;
use crate::io::table::spool::{Spool, SpoolWriter};
use crate::runtime::locked;

type Batches = Box<dyn Iterator<Item = Fallible<RecordBatch>> + Send>;

pub enum IpcTable {
    File(String, Option<RangeIndex>),
    Once(Mutex<Option<Batches>>),
    Kept(Spool),
    Host(Arc<dyn HostTable>),
}

/// A stream that ends without its end marker was cut short, as when its writer was killed.
struct UntilMarker<R>(R);

impl<R: Read> Read for UntilMarker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => {
                Err(io::Error::other("it ends before the stream's end marker; its writer must close it"))
            }
            count => Ok(count),
        }
    }
}

fn damaged(cause: impl Into<Cause>) -> Cause {
    let cause = cause.into();
    explained(format!("it is damaged, or not Arrow IPC ({cause})"), cause)
}

fn open_file(name: &str) -> Fallible<Box<dyn RecordBatchReader + Send>> {
    let mut file = VsiFile::open(name)?;
    let mut magic = [0; 6];
    file.read_exact(&mut magic).and_then(|()| file.rewind()).map_err(|error| damaged(ArrowError::from(error)))?;
    Ok(match &magic {
        b"ARROW1" => Box::new(FileReader::try_new_buffered(file, None).map_err(damaged)?),
        _ => Box::new(StreamReader::try_new(UntilMarker(BufReader::new(file)), None).map_err(damaged)?),
    })
}

fn facts(stored: &Schema) -> Fallible<TableFacts> {
    let geo = Geo::of(stored)?;
    let fields = stored.fields().iter().filter(|field| !geo.is_covering(field));
    Ok(TableFacts {
        schema: Arc::new(Schema::new(fields.map(|field| geo.apply(field.as_ref().clone())).collect::<Vec<_>>())),
        layer: None,
        rows: None,
        files: Vec::new(),
        declared: geo.declared_types(),
        primary: Some(geo.primary_column).filter(|name| !name.is_empty()),
        crs: None,
        filters: false,
    })
}

impl IpcTable {
    pub fn claims(name: &str) -> bool {
        ["arrow", "arrows", "feather", "ipc"].contains(&names::extension(name).as_str())
    }

    pub fn open(name: &str) -> Fallible<(Box<dyn TableReader>, TableFacts)> {
        let file = open_file(name)?;
        let stored = file.schema();
        let rows = || file.map_while(Result::ok).map(|batch| batch.num_rows() as u64).sum();
        let index = RangeIndex::of(&stored).filter(|index| index.fits(rows()));
        let fields = stored.fields().iter().cloned().chain(index.iter().map(|index| index.field().into()));
        let facts = facts(&Schema::new_with_metadata(fields.collect::<Vec<_>>(), stored.metadata().clone()))?;
        Ok((Box::new(Self::File(name.into(), index)), facts))
    }

    pub fn standard_input() -> Fallible<(Box<dyn TableReader>, TableFacts)> {
        let mut head = [0; 4];
        if io::stdin().read_exact(&mut head).is_err() || head != [0xff; 4] {
            return Err(
                "it is not an Arrow IPC stream, the one format that can be piped in; name a file instead".into()
            );
        }
        let stream = UntilMarker(BufReader::new(io::Cursor::new(head).chain(io::stdin())));
        Self::from_reader(Box::new(StreamReader::try_new(stream, None).map_err(damaged)?))
    }

    pub fn from_reader(reader: Box<dyn RecordBatchReader + Send>) -> Fallible<(Box<dyn TableReader>, TableFacts)> {
        let facts = facts(&reader.schema())?;
        let batches = reader.map(|batch| batch.map_err(Cause::from));
        Ok((Box::new(Self::Once(Mutex::new(Some(Box::new(batches))))), facts))
    }

    pub fn of_host(table: &Arc<dyn HostTable>) -> Fallible<(Box<dyn TableReader>, TableFacts)> {
        Ok((Box::new(Self::Host(table.clone())), facts(&table.schema())?))
    }

    fn batches(&self) -> Fallible<Batches> {
        match self {
            Self::File(name, index) => {
                let (index, mut next) = (index.clone(), 0);
                Ok(Box::new(open_file(name)?.map(move |batch| {
                    let batch = batch.map_err(damaged)?;
                    let first = next;
                    next += batch.num_rows() as u64;
                    Ok(if let Some(index) = &index { index.add_to(batch, first)? } else { batch })
                })))
            }
            Self::Once(batches) => locked(batches).take().ok_or_else(|| "a stream can be read only once".into()),
            Self::Host(table) => Ok(Box::new(table.batches().map(|batch| batch.map_err(Cause::from)))),
            Self::Kept(spool) => {
                let batches = spool.read()?;
                Ok(Box::new(batches.map(|batch| batch.map_err(Cause::from))))
            }
        }
    }
}

impl TableReader for IpcTable {
    fn scans(&self, _columns: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>> {
        let share = match plan.part {
            Some(part) => part.of(self.batches()?.map(|batch| Ok(batch?.num_rows() as u64)).sum::<Fallible<u64>>()?),
            None => 0..u64::MAX,
        };
        let batches = self.batches()?;
        Ok(vec![Box::new(move |emit| {
            let mut next = 0;
            for batch in batches {
                let batch = batch?;
                let first = next;
                next += batch.num_rows() as u64;
                let bytes = schema::byte_count(&batch);
                let step = (plan.batch_bytes / (bytes / batch.num_rows().max(1)).max(1)).clamp(1, plan.batch_rows);
                let from = share.start.max(first);
                let to = share.end.min(next);
                for start in (from..to).step_by(step) {
                    let count = step.min((to - start) as usize);
                    let fids = Int64Array::from_iter_values((start as i64..).take(count));
                    if !emit(fids, batch.slice((start - first) as usize, count)) {
                        return Ok(());
                    }
                }
            }
            Ok(())
        })])
    }

    fn keep(&mut self, _columns: &[String], folder: &Path) -> Fallible<()> {
        if let Self::Host(table) = self {
            table.keep()?;
        } else if matches!(self, Self::Once(_)) {
            let mut copy = SpoolWriter::unnamed(folder)?;
            self.batches()?.try_for_each(|batch| copy.write(&batch?).map_err(Cause::from))?;
            *self = Self::Kept(copy.finish()?);
        }
        Ok(())
    }
}
