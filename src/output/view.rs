//! A result that exists already, shown as it is.

use super::finish::Finisher;
use super::gathered::Gathered;
use super::preview::{self, Scene};
use super::{Backdrop, Finish};
use crate::error::{Error, Result, Stream};
use crate::io::input::Input;
use crate::io::table::column::Decoded;
use crate::io::table::rows::{GeometryBuilder, Rows};
use crate::runtime::{Run, ordered};
use ogrcut_kernel::{Rect, Shape};

/// Every row of a layer, with nothing checked or repaired.
pub fn rows_of(input: &Input, run: &Run) -> Result<Stream<Rows>> {
    let label = input.to_string();
    Ok(ordered::map(run, input.batches(None, run)?, move |batch| {
        let mut geometry = GeometryBuilder::default();
        let mut shape = Shape::default();
        for row in batch.rows() {
            match batch.geometry.read(row, &mut shape) {
                Decoded::Null => geometry.push_shape(None),
                Decoded::Unreadable(cause) => return Err(Error::feature(&label, batch.fids.value(row), cause)),
                Decoded::Shape | Decoded::Linearized => geometry.push_shape(Some(&shape)),
            }
        }
        Ok(Rows { attributes: batch.attributes, geometry: geometry.finish()? })
    }))
}

/// A PNG picture of a result and its issues.
pub fn picture(result: &Input, issues: &Input, run: &Run) -> Result<Vec<u8>> {
    let scene = Scene {
        rows: &Gathered::new(rows_of(result, run)?, run)?,
        issues: &Gathered::new(rows_of(issues, run)?, run)?,
        backdrop: &Backdrop::none(),
        finisher: &Finisher::new(result.crs.as_ref(), &Finish::default(), &run.report)?,
        input_extent: Rect::EMPTY,
        column: None,
    };
    preview::paint(&scene, false)
}
