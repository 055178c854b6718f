//! Noticing that polygons were meant to fill their overlay feature, and do not.

use std::sync::{Arc, Mutex};

use crate::error::{Result, listed};
use crate::layer::IndexedLayer;
use crate::runtime::{Report, locked};
use ogrcut_kernel::{Shape, measure};

/// Polygons that cover this share of an overlay feature were most likely meant to fill it.
const NEARLY_FULL: f64 = 0.75;
/// A smaller share that is left bare may be rounding.
const NEGLIGIBLE: f64 = 1e-6;

/// The area of the pieces within each overlay feature, by its number.
#[derive(Clone)]
pub struct Filling(Arc<[Mutex<f64>]>);

impl Filling {
    pub fn new(overlay_features: usize) -> Self {
        Self((0..overlay_features).map(|_| Mutex::default()).collect())
    }

    pub fn add(&self, number: usize, pieces: &Shape) {
        *locked(&self.0[number]) += measure::area(pieces);
    }

    pub fn warn_of_bare_land(&self, overlay: &IndexedLayer, report: &Report) -> Result<()> {
        let mut shares = Vec::new();
        for (number, covered) in
            self.0.iter().map(|area| *locked(area)).enumerate().filter(|(_, covered)| *covered > 0.0)
        {
            let share = covered / measure::area(&overlay.get(number)?.shape);
            if (NEARLY_FULL..1.0 - NEGLIGIBLE).contains(&share) {
                let bare = 100.0 * (1.0 - share);
                let decimals = (1.0 - bare.log10().floor()).max(0.0) as usize;
                shares.push(format!("{bare:.decimals$}% of overlay FID {}", overlay.fid(number)));
            }
        }
        if !shares.is_empty() {
            report.warn(format!(
                "the result leaves {} bare, since clip only trims; ogrcut match also grows polygons until they fill their overlay feature",
                listed(shares)
            ));
        }
        Ok(())
    }
}
