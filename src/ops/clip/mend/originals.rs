//! Finding the original features that belong to each suspect.

use std::sync::Arc;

use super::lands::Land;
use super::suspects::Suspect;
use crate::crs::Crs;
use crate::error::Result;
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::issues::{Issue, IssueLog};
use crate::layer::{Import, Parsed, Preparer, Role};
use crate::runtime::{Run, ordered};
use ogrcut_kernel::{BoxTree, Indexed, Kind, Location, Rect, Shape, measure};

/// The input as it was before it was extended.
#[derive(Clone, Copy)]
pub enum Original<'a> {
    /// Each of their features belongs to the input feature that holds its interior point. There may be none.
    Layers(&'a [Input]),
    /// The shape that each row of the input had.
    Rows(&'a [Shape]),
}

impl Original<'_> {
    /// Gives each suspect its lands.
    pub(super) fn attach(self, suspects: &mut [Suspect], crs: Option<&Crs>, log: &IssueLog, run: &Run) -> Result<()> {
        match self {
            Self::Layers(layers) => layers.iter().try_for_each(|layer| attach_layer(suspects, layer, crs, log, run)),
            Self::Rows(shapes) => {
                for suspect in suspects {
                    add_lands(suspect, &shapes[suspect.owner.row]);
                }
                Ok(())
            }
        }
    }
}

fn add_lands(suspect: &mut Suspect, original: &Shape) {
    suspect.owner.lands.extend(original.parts_of(Kind::Polygon).map(|part| Land::new(original.part(part))));
}

/// Finds the suspects that hold an original feature's interior point.
struct Finder {
    /// Each suspect before the clip.
    suspects: Vec<Arc<Indexed<'static>>>,
    tree: BoxTree,
    preparer: Preparer,
}

#[derive(Default)]
struct Owned {
    /// Original features, each after the number of a suspect that it belongs to.
    features: Vec<(usize, Shape)>,
    issues: Vec<Issue>,
}

impl Finder {
    fn owned(&self, batch: &Batch) -> Result<Owned> {
        let mut owned = Owned::default();
        let mut shape = Shape::default();
        for row in batch.rows() {
            let parsed = self.preparer.parse(batch, row, &mut shape);
            if matches!(&parsed, Parsed::Shape(bounds) if !self.is_near(batch.fids.value(row), bounds)) {
                continue;
            }
            shape.flatten();
            if self.preparer.prepare(batch.fids.value(row), parsed, &mut shape, &mut owned.issues)?.is_none() {
                continue;
            }
            let Some(point) = measure::interior_point(&shape) else { continue };
            for suspect in self.tree.near(&Rect::at(point)) {
                if self.suspects[suspect].locate(point) != Location::Outside {
                    owned.features.push((suspect, shape.clone()));
                }
            }
        }
        Ok(owned)
    }

    fn is_near(&self, fid: i64, bounds: &Rect) -> bool {
        if self.preparer.changes_crs() { self.preparer.wants(fid, bounds) } else { self.tree.any(bounds, |_| true) }
    }
}

/// The original streams past, and only what belongs to a suspect is kept.
fn attach_layer(
    suspects: &mut [Suspect],
    original: &Input,
    crs: Option<&Crs>,
    log: &IssueLog,
    run: &Run,
) -> Result<()> {
    let boxes: Vec<Rect> = suspects.iter().map(|suspect| suspect.before.shape.bounds()).collect();
    let extent = boxes.iter().fold(Rect::EMPTY, |all, bounds| all.union(bounds));
    let import = Import::new(original, crs, || Ok(Some(extent)), &run.report)?;
    let finder = Finder {
        suspects: suspects.iter().map(|suspect| suspect.before.clone()).collect(),
        tree: BoxTree::new(boxes.into_iter().zip(0..)),
        preparer: Preparer::new(original, Role::Original, run).importing(import),
    };
    for owned in ordered::map(run, original.batches(None, run)?, move |batch| finder.owned(&batch)) {
        let Owned { features, issues } = owned?;
        log.add(issues)?;
        for (suspect, shape) in features {
            add_lands(&mut suspects[suspect], &shape);
        }
    }
    Ok(())
}
