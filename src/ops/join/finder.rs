//! What the ways of finding partners share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::error::Result;
use crate::issues::Issue;
use crate::layer::{Attributes, Feature, Features};
use crate::runtime::Report;

/// A feature of the other layer, by its number there.
#[derive(Clone, Copy)]
pub struct Partner {
    pub number: u32,
    /// NaN unless partners are found by it.
    pub distance: f64,
}

impl Partner {
    pub fn at(number: usize, distance: f64) -> Self {
        Self { number: number as u32, distance }
    }
}

/// One way of finding partners, with the layer that it finds them in.
pub trait Finder: Send + Sync + 'static {
    const MEASURES: bool = false;
    type Scratch;

    fn attributes(&self) -> &Attributes;

    fn count(&self) -> usize;

    fn fid(&self, number: usize) -> i64;

    fn scratch(&self, features: &Features) -> Result<Self::Scratch>;

    /// Adds a feature's partners to an empty list, in the order of their rows.
    fn find(
        &self,
        feature: &Feature,
        scratch: &mut Self::Scratch,
        found: &mut Vec<Partner>,
        issues: &mut Vec<Issue>,
    ) -> Result<()>;

    /// What it has to report at the end. `lonely` are the features of the other layer that found no partner, if that is known.
    fn last_issues(&self, lonely: &mut dyn Iterator<Item = usize>) -> Vec<Issue>;
}

/// A finder, with the count of who has found none.
pub struct Partners<F> {
    pub finder: Arc<F>,
    /// Whether a feature with no partner is left out.
    pub is_inner: bool,
    lonely_inputs: AtomicU64,
    /// For each feature of the other layer. It is empty if only a part of the input is read.
    is_partnered: Vec<AtomicBool>,
    report: Report,
}

impl<F: Finder> Partners<F> {
    pub fn new(finder: F, is_inner: bool, is_part: bool, report: &Report) -> Self {
        let is_partnered = (0..if is_part { 0 } else { finder.count() }).map(|_| false.into()).collect();
        Self { finder: finder.into(), is_inner, lonely_inputs: 0.into(), is_partnered, report: report.clone() }
    }

    pub fn scratch(&self, features: &Features) -> Result<(F::Scratch, Vec<Partner>)> {
        Ok((self.finder.scratch(features)?, Vec::new()))
    }

    pub fn of<'a>(
        &self,
        feature: &Feature,
        (scratch, found): &'a mut (F::Scratch, Vec<Partner>),
        issues: &mut Vec<Issue>,
    ) -> Result<&'a [Partner]> {
        found.clear();
        self.finder.find(feature, scratch, found, issues)?;
        if found.is_empty() {
            self.lonely_inputs.fetch_add(1, Relaxed);
        }
        let marks = found.iter().filter_map(|partner| self.is_partnered.get(partner.number as usize));
        // Threads that only read a mark do not slow each other.
        marks.filter(|mark| !mark.load(Relaxed)).for_each(|mark| mark.store(true, Relaxed));
        Ok(found)
    }

    /// Puts the counts in the summary, and returns the last issues.
    pub fn conclude(&self) -> Vec<Issue> {
        let mut lonely = (0..self.is_partnered.len()).filter(|&number| !self.is_partnered[number].load(Relaxed));
        let counts = &mut self.report.edit().without_partner;
        counts.insert("input".into(), self.lonely_inputs.load(Relaxed));
        if self.is_partnered.len() == self.finder.count() {
            counts.insert("other".into(), lonely.clone().count() as u64);
        }
        self.finder.last_issues(&mut lonely)
    }
}
