//! Noticing that PROJ has left out the shift between two datums.
//!
//! Outside the areas of the shifts that it knows, PROJ takes the datums to be the same, which it calls a ballpark
//! transformation, and does not say so. A sample of places is therefore also transformed with that forbidden.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Crs;
use crate::gdal::spatial::Transformation;
use crate::runtime::{Report, locked};
use ogrcut_kernel::{Xy, segment};

/// One place is checked in each square of this many short steps, about 10 km.
const SQUARE: f64 = 100.0;
const MAX_SQUARES: usize = 20_000;

/// In short steps: about 10 m. Two true shifts between the same datums seldom differ by more.
const NOTICEABLE: f64 = 0.1;

pub struct DatumCheck {
    report: Report,
    state: Mutex<State>,
    is_done: AtomicBool,
}

#[derive(Default)]
struct State {
    squares: HashSet<[i64; 2]>,
    /// Built when first needed, and then `None` if PROJ knows no true shift anywhere.
    strict: Option<Option<Transformation>>,
}

impl DatumCheck {
    /// `None` if the two have one datum.
    pub fn new(from: &Crs, to: &Crs, report: &Report) -> Option<Self> {
        (from.datum() != to.datum()).then(|| Self {
            report: report.clone(),
            state: Mutex::default(),
            is_done: false.into(),
        })
    }

    /// Takes positions, each with where the reprojection has put it.
    pub fn compare(&self, [from, to]: [&Crs; 2], moves: [[Xy; 2]; 2]) {
        let is_done = || self.is_done.load(Ordering::Relaxed);
        if is_done() {
            return;
        }
        let state = &mut *locked(&self.state);
        for [before, after] in moves {
            let square = before.map(|ordinate| (ordinate / (SQUARE * from.short_step())).floor() as i64);
            if is_done() || !state.squares.insert(square) {
                continue;
            }
            let strict = state.strict.get_or_insert_with(|| {
                Transformation::without_ballpark(&from.reference().ok()?, &to.reference().ok()?)
            });
            let mut shifted = [before];
            let is_off = strict.as_mut().is_some_and(|strict| strict.apply(&mut shifted, &mut []))
                && segment::distance(shifted[0], after) > NOTICEABLE * to.short_step();
            if is_off {
                self.report.warn(format!(
                    "PROJ has no datum shift from {from} to {to} for some of these places, which may therefore be off by a few \
                     hundred metres; projsync fetches grids that may cover them"
                ));
            }
            self.is_done.store(is_off || strict.is_none() || state.squares.len() > MAX_SQUARES, Ordering::Relaxed);
        }
    }
}
