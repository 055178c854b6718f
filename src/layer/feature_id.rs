//! Naming a feature, in issues and errors.

use std::sync::Arc;

use crate::issues::{Issue, IssueKind};
use ogrcut_kernel::Shape;

/// Which feature of which dataset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FeatureId {
    pub source_file: Arc<str>,
    pub fid: i64,
}

impl FeatureId {
    /// An issue about this feature, not fixed.
    pub fn issue(&self, kind: IssueKind, reason: impl Into<String>, shape: Option<&Shape>) -> Issue {
        Issue::new(kind, &self.source_file, self.fid, reason, shape)
    }
}
