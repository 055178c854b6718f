//! A row for each feature and each of its partners.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, UInt32Array};
use arrow_schema::{DataType, Field};

use super::finder::{Finder, Partner, Partners};
use crate::error::Result;
use crate::issues::Issue;
use crate::layer::{Carried, Feature, Features, Operation, Outlet};

/// Its added columns are those that are `carried`, and then [`Self::own_fields`].
pub struct Pairs<F> {
    pub partners: Partners<F>,
    pub carried: Carried,
}

impl<F: Finder> Pairs<F> {
    pub fn own_fields() -> impl Iterator<Item = Field> {
        let ids = ["parent", "other_fid"].map(|name| Field::new(name, DataType::Int64, true));
        ids.into_iter().chain(F::MEASURES.then(|| Field::new("distance_m", DataType::Float64, true)))
    }
}

impl<F: Finder> Operation for Pairs<F> {
    const STAGE: &'static str = "join";
    const TAKES_NULLS: bool = true;
    /// The feature's FID, and its partner.
    type Tag = (i64, Option<Partner>);
    type Scratch = (F::Scratch, Vec<Partner>);

    fn scratch(&self, features: &Features) -> Result<Self::Scratch> {
        self.partners.scratch(features)
    }

    fn apply(&self, feature: &Feature, scratch: &mut Self::Scratch, out: &mut Outlet<Self::Tag>) -> Result<bool> {
        let found = self.partners.of(feature, scratch, out.issues())?;
        if found.is_empty() && !self.partners.is_inner {
            out.push_whole(feature.shape, &[(feature.fid, None)])?;
        }
        for &partner in found {
            out.weigh(self.carried.bytes_of(partner.number as usize));
            out.push_whole(feature.shape, &[(feature.fid, Some(partner))])?;
        }
        Ok(!found.is_empty())
    }

    fn columns(&self, tags: &[Self::Tag]) -> Result<Vec<ArrayRef>> {
        let partners = || tags.iter().map(|(_, partner)| *partner);
        let mut columns =
            self.carried.take(partners().map(|partner| Some(partner?.number)).collect::<UInt32Array>())?;
        columns.push(Arc::new(Int64Array::from_iter_values(tags.iter().map(|(fid, _)| *fid))));
        let fid_of = |partner: Option<Partner>| Some(self.partners.finder.fid(partner?.number as usize));
        columns.push(Arc::new(partners().map(fid_of).collect::<Int64Array>()));
        if F::MEASURES {
            columns.push(Arc::new(partners().map(|partner| Some(partner?.distance)).collect::<Float64Array>()));
        }
        Ok(columns)
    }

    fn last_issues(&self) -> Result<Vec<Issue>> {
        Ok(self.partners.conclude())
    }
}
