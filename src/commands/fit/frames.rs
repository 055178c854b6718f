//! The overlay features that got features, stitched so that what fills them cannot overlap.

use crate::crs::Crs;
use crate::error::Result;
use crate::geom::measure;
use crate::geom::topology::{Defect, DefectKind, StitchRules};
use crate::issues::{Issue, IssueLog};
use crate::layer::{Handling, IndexedLayer, Layer};
use crate::ops::stitch::stitch_shapes;
use crate::runtime::Run;

pub struct Frames {
    /// With no attributes, and flat.
    pub layer: Layer,
    /// Each one's number in the overlay, ascending.
    pub numbers: Vec<usize>,
}

impl Frames {
    /// The features of those `numbers` that have any land, in `crs`.
    pub fn take(
        overlay: &IndexedLayer,
        numbers: impl IntoIterator<Item = usize>,
        crs: Option<&Crs>,
        run: &Run,
    ) -> Result<Self> {
        let numbers: Vec<usize> = numbers.into_iter().collect();
        let shapes = run.map_all(&numbers, |&number| Ok(overlay.get(number)?.shape.clone().into_owned()))?;
        let ids = numbers.iter().map(|&number| overlay.id(number)).collect();
        let mut frames = Self { layer: Layer::of_shapes(shapes, ids, crs)?, numbers };
        frames.drop_empty()?;
        Ok(frames)
    }

    fn drop_empty(&mut self) -> Result<()> {
        let mut shapes = self.layer.shapes.iter();
        self.numbers.retain(|_| shapes.next().is_some_and(|shape| !shape.is_empty()));
        self.layer.drop_empty()
    }

    /// The place among these of an overlay feature.
    pub fn find(&self, number: usize) -> Option<usize> {
        self.numbers.binary_search(&number).ok()
    }

    /// Reports their overlaps, and the gaps between them that the result will keep. A lake within one is no gap.
    pub fn stitch(&mut self, rules: &StitchRules, log: &IssueLog, run: &Run) -> Result<()> {
        if self.layer.len() < 2 {
            return Ok(());
        }
        let own_rules = StitchRules { gap_width: rules.gap_width.min(rules.tolerance), ..*rules };
        let mut defects = stitch_shapes(&mut self.layer.shapes, &[], &own_rules, run)?.defects;
        defects.retain(|defect| {
            defect.kind == DefectKind::Overlap
                || (defect.features.len() > 1 && !measure::is_narrower(&defect.shape, 0, rules.gap_width))
        });
        let issue = |defect: Defect| {
            let issue = defect.into_issue(&self.layer.ids, Handling::Mended);
            Issue {
                overlay_fid: issue.unit_a,
                inputs: [None, None],
                reason: format!("in the overlay: {}", issue.reason),
                ..issue
            }
        };
        log.add_all(defects.into_iter().map(issue).collect(), run)?;
        self.drop_empty()
    }
}
