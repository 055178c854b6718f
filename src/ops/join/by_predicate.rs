//! Partners that stand to a feature as one of OGC's predicates says.

use std::borrow::Cow;
use std::sync::Arc;

use ogrcut_kernel::predicate::{Predicate, intersects};
use ogrcut_kernel::{Indexed, Shape, valid};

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
        let flat = valid::vertical_lines_as_points(shape).unwrap_or_else(|| shape.flat());
        import.shape(&flat)?.map(Cow::Owned).ok_or_else(unplaced)
    }

    /// Whether a feature that lies in the interior of another is its partner.
    fn takes_inner(&self) -> bool {
        matches!(self.predicate, Predicate::Intersects | Predicate::Contains)
    }

    /// Whether the predicate holds on the globe, where a shape is also its `copies` across the antimeridian.
    fn holds(&self, ours: &Indexed, copies: &[Indexed], theirs: &Indexed) -> Result<bool> {
        let mut holds_for_any = false;
        for own in std::iter::once(ours).chain(copies) {
            if self.predicate.holds(own, theirs)? {
                holds_for_any = true;
            } else if self.predicate == Predicate::Touches && !copies.is_empty() && intersects(own, theirs) {
                return Ok(false);
            }
        }
        Ok(holds_for_any)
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
        let ours = Indexed::of(shape);
        let (bounds, wraps) = (*ours.bounds(), other.wraps_to(ours.bounds()));
        let copies: Vec<Indexed> =
            other.shifts_across_seam(&bounds).map(|by| Indexed::owning(shape.shifted(by))).collect();
        if wraps {
            other.numbers_around(&bounds, numbers);
        } else {
            // A feature whose box is inside ours need not be read.
            let takes_inner = self.takes_inner();
            numbers.clear();
            other.each_candidate(&ours, |number, is_inside| match is_inside {
                true => found.extend(takes_inner.then(|| Partner::at(number, distance))),
                false => numbers.push(number),
            });
            copies.iter().for_each(|copy| other.each_candidate(copy, |number, _| numbers.push(number)));
            numbers.sort_unstable();
            numbers.dedup();
        }
        for &number in &*numbers {
            let holds = match (wraps, predicate) {
                (true, Predicate::Intersects) => predicate.holds(&ours, &*other.seen_from(&bounds, number)?)?,
                (true, _) => self.holds(&ours, &copies, &Indexed::owning(other.wrapped_like(&bounds, number)?))?,
                (false, _) => {
                    let theirs = other.get(number)?;
                    !theirs.shape.is_empty() && self.holds(&ours, &copies, &theirs)?
                }
            };
            found.extend(holds.then(|| Partner::at(number, distance)));
        }
        found.sort_by_key(|partner| partner.number);
        found.dedup_by_key(|partner| partner.number);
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
        if self.takes_inner() {
            found.extend(self.other.contents.of(feature.place()).map(|number| Partner::at(number, f64::NAN)));
        }
        self.add_partners(&*self.placed(feature.shape)?, numbers, f64::NAN, found)
    }

    fn last_issues(&self, _: &mut dyn Iterator<Item = usize>) -> Vec<Issue> {
        self.other.issues()
    }
}
