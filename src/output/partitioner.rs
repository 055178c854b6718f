//! Rows sorted by the value of one column, in one scratch file and bounded memory.

use std::collections::HashMap;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use arrow_select::interleave::interleave_record_batch;

use crate::error::{Context, Error, Result, Stream};
use crate::flag::SPLIT_BY;
use crate::io::table::keys;
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::io::table::spool::{Spool, SpoolWriter};
use crate::runtime::Run;

const MAX_VALUES: usize = 100_000;

/// The rows of one value.
pub struct Pigeonhole {
    pub value: Option<String>,
    /// Where its batches start in the file.
    stored: Vec<u64>,
    /// The batch and row of those still in memory.
    waiting: Vec<(usize, usize)>,
}

/// Values are in the order of their first rows, and rows keep their order.
pub struct Partitioner {
    pub holes: Vec<Pigeonhole>,
    spool: Spool,
}

impl Partitioner {
    pub fn sort(rows: Stream<Rows>, column: usize, run: &Run) -> Result<Self> {
        let mut spool = SpoolWriter::unnamed(&run.tmp_dir)?;
        let mut holes: Vec<Pigeonhole> = Vec::new();
        let mut places = HashMap::<Option<String>, usize>::new();
        let mut held = Vec::new();
        let mut held_bytes = 0;
        for rows in rows {
            let rows = rows?;
            let values = schema::cast(&keys::composed(rows.attributes.column(column))?, &DataType::Utf8).or_fail()?;
            for (row, value) in values.as_string::<i32>().iter().enumerate() {
                let place = *places.entry(value.map(String::from)).or_insert_with_key(|value| {
                    holes.push(Pigeonhole { value: value.clone(), stored: Vec::new(), waiting: Vec::new() });
                    holes.len() - 1
                });
                holes[place].waiting.push((held.len(), row));
            }
            if holes.len() > MAX_VALUES {
                return Err(Error::Usage(format!(
                    "{SPLIT_BY} would make over {MAX_VALUES} files; choose a column with fewer values"
                )));
            }
            held_bytes += rows.byte_count();
            held.push(rows.to_batch()?);
            if held_bytes > (run.memory / 8).min(256 << 20) {
                store(&mut holes, &std::mem::take(&mut held), &mut spool, run)?;
                held_bytes = 0;
            }
        }
        store(&mut holes, &held, &mut spool, run)?;
        Ok(Self { holes, spool: spool.finish()? })
    }

    pub fn rows_of(&self, hole: &Pigeonhole) -> Stream<Rows> {
        let spool = self.spool.clone();
        let read = move |position| spool.read_from(position)?.next().transpose()?.map(Rows::from_batch).transpose();
        Box::new(hole.stored.clone().into_iter().filter_map(move |position| read(position).transpose()))
    }
}

fn store(holes: &mut [Pigeonhole], held: &[RecordBatch], spool: &mut SpoolWriter, run: &Run) -> Result<()> {
    let held: Vec<&RecordBatch> = held.iter().collect();
    for hole in holes {
        run.cancel.check()?;
        for rows in std::mem::take(&mut hole.waiting).chunks(run.batch_rows) {
            hole.stored.push(spool.write_apart(&interleave_record_batch(&held, rows).or_fail()?)?);
        }
    }
    Ok(())
}
