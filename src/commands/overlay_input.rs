//! What the commands that set polygons over their input share.

use crate::crs::Distance;
use crate::flag::WITHIN;
use std::sync::Arc;

use crate::crs::Crs;
use crate::error::{Error, Result, counted};
use crate::flag::ALLOW_EMPTY;
use crate::io::input::Input;
use crate::layer::{Import, IndexedLayer, Role};
use crate::options::Destination;
use crate::runtime::{Report, Run};
use ogrcut_kernel::Rect;

/// The polygons of an `overlay`, in `crs`. If it is in another, only what lies around the input's `extent` is brought there.
pub fn load_overlay(
    overlay: &Input,
    crs: Option<&Crs>,
    extent: impl FnOnce() -> Result<Option<Rect>>,
    may_be_empty: bool,
    run: &Run,
) -> Result<Arc<IndexedLayer>> {
    load_buffered_overlay(overlay, crs, extent, None, may_be_empty, run)
}

/// [`load_overlay`], or the land `within` a distance of each of its features.
pub fn load_buffered_overlay(
    overlay: &Input,
    crs: Option<&Crs>,
    extent: impl FnOnce() -> Result<Option<Rect>>,
    within: Option<Distance>,
    may_be_empty: bool,
    run: &Run,
) -> Result<Arc<IndexedLayer>> {
    let import = Import::new(overlay, crs, extent, &run.report)?;
    let within = within.map(|distance| distance.checked(WITHIN, crs)).transpose()?;
    if import.is_some() && matches!(within, Some(Distance::Units(_))) {
        return Err(Error::usage(format!("the layers differ in CRS, so {WITHIN} needs a unit, as in 50m")));
    }
    let polygons = IndexedLayer::load_buffered(overlay, Role::Overlay, crs, import, within, run)?;
    if polygons.len() > 0 || !may_be_empty {
        polygons.refuse_if_useless("overlay-")?;
    }
    Ok(polygons)
}

/// Spares reading the stretches of an `input` that cannot meet the overlay, which is in `crs`.
pub fn skip_what_is_far(input: &mut Input, crs: Option<&Crs>, overlay: &Arc<IndexedLayer>) {
    if input.crs.as_ref().zip(crs).is_none_or(|(own, crs)| own.same_as(crs)) {
        let overlay = overlay.clone();
        input.wanted = Some(Arc::new(move |bounds| overlay.meets(bounds)));
    }
}

/// Fails a run whose result has no rows, or warns if that is allowed.
pub fn refuse_empty(whereabouts: &str, output: &Destination, report: &Report) -> Result<()> {
    refuse("the result has no rows", whereabouts, output, report)
}

/// Fails a run with that `outcome`, which most likely comes of layers that do not meet; or warns if that is allowed.
pub fn refuse(outcome: &str, whereabouts: &str, output: &Destination, report: &Report) -> Result<()> {
    let summary = report.summary();
    let issues: String = summary.issues.iter().map(|(kind, count)| format!(", {count} {kind}")).collect();
    let empty = format!("{outcome} ({} in{issues}): {whereabouts}", counted(summary.rows_in, "feature"));
    if !output.allow_empty {
        return Err(Error::Failed(format!(
            "{empty}. Check both layers' CRS, or give {ALLOW_EMPTY} to write it all the same"
        )));
    }
    report.warn(empty);
    Ok(())
}
