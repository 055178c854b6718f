//! Mending what clipping detaches: small pieces go to the neighbour that they lie against, and slivers are absorbed.
//!
//! Only features that fell into several pieces, or left a sliver, are held in memory. The rest stream past as neighbours.

mod neighbours;
mod originals;
mod suspects;

use std::collections::HashMap;
use std::sync::Arc;

use self::neighbours::Neighbour;
use self::suspects::{Loose, Suspect};
use super::clipped::Clipped;
use crate::error::{Context, Result, Stream};
use crate::geom::heights::Heights;
use crate::geom::{Fault, Form, Shape, engine, valid};
use crate::io::crs::Crs;
use crate::io::input::Input;
use crate::issues::{Issue, IssueKind, IssueLog, Tally};
use crate::pipeline::resident::Resident;
use crate::pipeline::{Run, ordered};

/// Pieces are judged this many at a time.
const CHUNK: usize = 64;

/// What changes in one feature.
#[derive(Default)]
struct Edit {
    /// Its parts that leave.
    removed: Vec<usize>,
    /// Pieces that come, each with the part that it joins.
    received: Vec<(usize, Shape)>,
}

/// The edits, by the feature's row among all.
#[derive(Default)]
pub struct Mends(HashMap<u64, Edit>);

pub struct Mender {
    pub overlay: Arc<Resident>,
    pub original: Option<Input>,
    pub crs: Option<Crs>,
    pub names: Vec<Arc<str>>,
    pub log: IssueLog,
    pub run: Run,
}

/// A piece that leaves its feature, for a neighbour's row and part or for nowhere.
type Move = (Arc<Loose>, Option<(u64, usize)>);

impl Mender {
    /// Boundaries this near each other touch. With no CRS the units may be degrees, so the finer one is safe.
    fn tolerance(&self) -> f64 {
        self.crs.as_ref().map_or(1e-8, |crs| if crs.is_geographic() { 1e-8 } else { 0.0011 } / crs.unit())
    }

    /// Decides every mend and records its issue. `clipped` reads all features from the start.
    pub fn run(self, clipped: impl Fn() -> Result<Stream<Clipped>>, rows: u64) -> Result<Mends> {
        let (tolerance, run, advance) = (self.tolerance(), self.run.clone(), self.run.stage("mend", Some(rows)));
        let mut suspects = Vec::new();
        for found in ordered::map(&run, clipped()?, move |clipped| Suspect::find_all(&clipped, tolerance)) {
            suspects.extend(found?);
        }
        if let Some(original) = self.original.as_ref().filter(|_| !suspects.is_empty()) {
            suspects = originals::attach(suspects, original, self.crs.as_ref(), &self.log, &run)?;
        }
        let mut loose = Vec::new();
        for found in ordered::map(&run, suspects.into_iter().map(Ok), |suspect| suspect.loose_pieces().or_fail()) {
            loose.extend(found?.into_iter().map(Arc::new));
        }
        let found =
            if loose.is_empty() { Vec::new() } else { neighbours::find(&loose, clipped()?, tolerance, &run, advance)? };
        let cases: Vec<_> =
            loose.into_iter().zip(found).filter(|(piece, found)| piece.is_micro || found.other.is_some()).collect();
        let (this, mut mends) = (Arc::new(self), Mends::default());
        let (judge, chunks) = (this.clone(), cases.chunks(CHUNK).map(|chunk| Ok(chunk.to_vec())).collect::<Vec<_>>());
        let judge_chunk = move |chunk: Vec<(Arc<Loose>, neighbours::Found)>| {
            let mut issues = Vec::new();
            let moves = chunk
                .iter()
                .map(|(piece, found)| judge.judge(piece, found, &mut issues))
                .collect::<Result<Vec<_>>>()?;
            Ok((moves, judge.log.prepare(Tally { issues, ..Tally::default() })?))
        };
        for judged in ordered::map(&run, chunks.into_iter(), judge_chunk) {
            let (moves, entry) = judged?;
            this.log.record(entry)?;
            for (piece, target) in moves.into_iter().flatten() {
                mends.0.entry(piece.owner.row).or_default().removed.push(piece.part);
                if let Some((row, part)) = target {
                    mends.0.entry(row).or_default().received.push((part, piece.index.shape.clone().into_owned()));
                }
            }
        }
        Ok(mends)
    }

    fn judge(&self, piece: &Arc<Loose>, found: &neighbours::Found, issues: &mut Vec<Issue>) -> Result<Option<Move>> {
        let (owner, name) = (&piece.owner, &self.names[piece.owner.file]);
        let mut report = |kind, reason: &str, neighbour: Option<&Neighbour>, fixed| {
            let issue = Issue::new(kind, name, owner.fid, reason, Some(&piece.index.shape));
            issues.push(Issue {
                unit_b: neighbour.map(|neighbour| neighbour.fid),
                overlay_fid: Some(self.overlay.fid(owner.overlay)),
                fixed,
                ..issue
            });
        };
        let moved_to = |neighbour: Option<&Neighbour>| {
            Ok(Some((piece.clone(), neighbour.map(|neighbour| (neighbour.row, neighbour.part)))))
        };
        if let Some(neighbour) = &found.other {
            let kept = if !piece.is_small {
                Some("kept: too large to merge")
            } else if !neighbour.is_attached {
                Some("kept: merge did not attach")
            } else if self.original.is_none() {
                Some("kept: no original layer")
            } else if originals::drew(piece, self.overlay.get(owner.overlay)?, self.tolerance())
                .at_feature(name, owner.fid)?
            {
                Some("kept: matches original shape")
            } else {
                None
            };
            report(
                IssueKind::DetachedPart,
                kept.unwrap_or("merged into neighbouring polygon"),
                Some(neighbour),
                kept.is_none(),
            );
            if kept.is_none() {
                return moved_to(Some(neighbour));
            }
        }
        if !piece.is_micro {
            return Ok(None);
        }
        let host = found.any.as_ref().filter(|host| host.is_attached);
        report(
            IssueKind::MicroPolygon,
            if host.is_some() { "merged into neighbouring polygon" } else { "dropped: it touches no other piece" },
            host,
            true,
        );
        moved_to(host)
    }
}

impl Mends {
    /// The pieces of a feature once mended; `None` if nothing changes.
    #[inline]
    pub fn apply(&self, row: u64, pieces: &Shape) -> std::result::Result<Option<Shape>, Fault> {
        if self.0.is_empty() {
            return Ok(None);
        }
        self.0.get(&row).map(|edit| edit.apply(pieces)).transpose()
    }
}

impl Edit {
    fn apply(&self, pieces: &Shape) -> std::result::Result<Shape, Fault> {
        let mut out = pieces.select([]);
        for part in pieces.parts().filter(|part| !self.removed.contains(part)) {
            let mut joined = pieces.select([part]);
            self.received.iter().filter(|received| received.0 == part).for_each(|received| joined.append(&received.1));
            out.append(&if joined.parts().len() > 1 { dissolved(&joined)? } else { joined });
        }
        // A piece may also lie against another part than the one that it joined.
        if !self.received.is_empty()
            && out.form != Form::Collection
            && out.polygons().parts() == out.parts()
            && valid::problem(&out)?.is_some()
        {
            return dissolved(&out);
        }
        Ok(out)
    }
}

fn dissolved(polygons: &Shape) -> std::result::Result<Shape, Fault> {
    let mut union = engine::dissolve(polygons)?;
    union.orient_like(polygons);
    Heights::restore(polygons, &mut union);
    Ok(union)
}
