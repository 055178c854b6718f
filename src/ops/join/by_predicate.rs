//! Partners that stand to a feature as one of OGC's predicates says.

use std::borrow::Cow;
use std::sync::Arc;

use ogrcut_kernel::predicate::Predicate;
use ogrcut_kernel::{Indexed, Location, Shape};

use super::finder::{Finder, Partner};
use crate::error::{Error, Result};
use crate::issues::Issue;
use crate::layer::{Attributes, Feature, Features, Import, IndexedLayer};

pub struct ByPredicate {
    pub other: Arc<IndexedLayer>,
    pub predicate: Predicate,
    /// Brings a feature to the CRS that the other layer is held in, if that is not its own.
    pub import: Option<Import>,
}

impl ByPredicate {
    /// A feature's shape in the CRS of the search.
    pub(super) fn placed<'a>(&self, shape: &'a Shape) -> Result<Cow<'a, Shape>> {
        let Some(import) = &self.import else { return Ok(Cow::Borrowed(shape)) };
        let unplaced = || Error::step("it has no place on the Earth; check the layer's CRS");
        import.shape(&shape.flat())?.map(Cow::Owned).ok_or_else(unplaced)
    }

    /// Adds the partners of a placed shape, by ascending FID.
    pub(super) fn add_partners(
        &self,
        shape: &Shape,
        numbers: &mut Vec<usize>,
        distance: f64,
        found: &mut Vec<Partner>,
    ) -> Result<()> {
        let Self { other, predicate, .. } = self;
        let bounds = shape.bounds();
        other.numbers_around(&bounds, numbers);
        if numbers.is_empty() {
            return Ok(());
        }
        let (ours, wraps) = (Indexed::of(shape), other.wraps_to(&bounds));
        for &number in &*numbers {
            let holds = match other.known_bounds(number) {
                _ if wraps && *predicate == Predicate::Intersects => {
                    predicate.holds(&ours, &*other.seen_from(&bounds, number)?)?
                }
                _ if wraps => predicate.holds(&ours, &Indexed::owning(other.wrapped_like(&bounds, number)?))?,
                // A box that none of our edges comes near is wholly inside or outside, and its feature need not be read.
                Some(theirs) if !ours.any_edge(theirs, |_| true) => {
                    matches!(predicate, Predicate::Intersects | Predicate::Contains)
                        && ours.locate(theirs.min) == Location::Inside
                }
                _ => {
                    let theirs = other.get(number)?;
                    !theirs.shape.is_empty() && predicate.holds(&ours, &theirs)?
                }
            };
            found.extend(holds.then(|| Partner::at(number, distance)));
        }
        found.sort_by_key(|partner| other.fid(partner.number as usize));
        Ok(())
    }
}

impl Finder for ByPredicate {
    type Scratch = Vec<usize>;

    fn attributes(&self) -> &Attributes {
        &self.other.attributes
    }

    fn count(&self) -> usize {
        self.other.len()
    }

    fn fid(&self, number: usize) -> i64 {
        self.other.fid(number)
    }

    fn scratch(&self, _: &Features) -> Result<Vec<usize>> {
        Ok(Vec::new())
    }

    fn find(
        &self,
        feature: &Feature,
        numbers: &mut Vec<usize>,
        found: &mut Vec<Partner>,
        _: &mut Vec<Issue>,
    ) -> Result<()> {
        if feature.shape.is_empty() {
            return Ok(());
        }
        self.add_partners(&*self.placed(feature.shape)?, numbers, f64::NAN, found)
    }

    fn last_issues(&self, _: &mut dyn Iterator<Item = usize>) -> Vec<Issue> {
        self.other.issues()
    }
}
