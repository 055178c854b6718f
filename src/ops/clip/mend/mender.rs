//! Deciding what becomes of each loose piece.

use std::sync::Arc;

use rayon::prelude::*;

use super::neighbours::{self, Neighbour, Neighbours};
use super::suspects::{Loose, Suspect};
use super::{Mends, lands};
use crate::crs::{Crs, Geodesy};
use crate::error::{Context, Result, Stream};
use crate::issues::{Issue, IssueKind, IssueLog, Tally};
use crate::layer::IndexedLayer;
use crate::ops::clip::Original;
use crate::ops::clip::clipped::Clipped;
use crate::runtime::{Run, ordered};
use ogrcut_kernel::Rect;

/// Pieces are judged, and their issues measured, this many at a time.
const CHUNK: usize = 64;

pub struct Mender<'a> {
    pub overlay: &'a IndexedLayer,
    /// Of the input, which says on which longitude periods the overlay is needed.
    pub extent: Rect,
    pub original: Original<'a>,
    pub crs: Option<&'a Crs>,
    /// Where the longest border is measured.
    pub geodesy: Geodesy,
    pub names: Vec<Arc<str>>,
    pub log: &'a IssueLog,
    pub run: &'a Run,
}

enum Verdict<'a> {
    Stays,
    Joins(&'a Neighbour),
    Dropped,
}

impl Mender<'_> {
    /// Decides every mend and records its issue. `clipped` reads all `rows` features from the start.
    pub fn decide(&self, clipped: impl Fn() -> Result<Stream<Clipped>>, rows: u64) -> Result<Mends> {
        let run = self.run;
        let tolerance = Crs::tolerance(self.crs);
        let advance = run.stage("mend", Some(rows));
        let mut suspects = Vec::new();
        for found in ordered::map(run, clipped()?, move |clipped| Suspect::find_all(&clipped, tolerance)) {
            suspects.extend(found?);
        }
        let mut mends = Mends::default();
        if suspects.is_empty() {
            return Ok(mends);
        }
        self.original.attach(&mut suspects, self.crs, self.log, run)?;
        let loose = run.map_all(suspects, |suspect| suspect.loose_pieces().or_fail())?;
        let loose: Arc<[Loose]> = loose.into_iter().flatten().collect();
        if loose.is_empty() {
            return Ok(mends);
        }
        let found = neighbours::find(&loose, clipped()?, tolerance, &self.geodesy, run, advance)?;
        let cases: Vec<_> =
            loose.iter().zip(&found).filter(|(piece, found)| piece.is_micro || found.other.is_some()).collect();
        let judged = run.map_all(cases.par_chunks(CHUNK), |chunk| {
            let mut tally = Tally::default();
            let mut verdicts = Vec::new();
            for &(piece, found) in chunk {
                verdicts.push((piece, self.judge(piece, found, &mut tally.issues)?));
            }
            Ok((verdicts, self.log.measure(tally)?))
        })?;
        for (verdicts, tally) in judged {
            self.log.record(tally)?;
            for (piece, verdict) in verdicts {
                match verdict {
                    Verdict::Stays => {}
                    Verdict::Joins(neighbour) => mends.add(piece, Some(neighbour)),
                    Verdict::Dropped => mends.add(piece, None),
                }
            }
        }
        Ok(mends)
    }

    fn judge<'a>(&self, piece: &Loose, found: &'a Neighbours, issues: &mut Vec<Issue>) -> Result<Verdict<'a>> {
        const MERGED: &str = "merged into neighbouring polygon";
        let owner = &piece.owner;
        let issue = |kind, reason: &str, neighbour: Option<&Neighbour>| {
            let issue = Issue::new(kind, &self.names[owner.file], owner.fid, reason, Some(&piece.index.shape));
            let issue = issue.beside(neighbour.map(|neighbour| (&self.names[neighbour.file], neighbour.fid)));
            Issue { fixed: true, ..issue.within(Some(self.overlay.fid(owner.overlay))) }
        };
        if let Some(neighbour) = &found.other {
            let Some(reason) = self.reason_to_keep(piece, neighbour)? else {
                issues.push(issue(IssueKind::DetachedPart, MERGED, Some(neighbour)));
                return Ok(Verdict::Joins(neighbour));
            };
            issues.push(Issue { fixed: false, ..issue(IssueKind::DetachedPart, reason, Some(neighbour)) });
        }
        if !piece.is_micro {
            return Ok(Verdict::Stays);
        }
        let host = found.any.as_ref().filter(|host| host.is_attached);
        let reason = if host.is_some() { MERGED } else { "dropped: it touches no other piece" };
        issues.push(issue(IssueKind::MicroPolygon, reason, host));
        Ok(host.map_or(Verdict::Dropped, Verdict::Joins))
    }

    /// Why a detached piece does not join its neighbour, if it does not.
    fn reason_to_keep(&self, piece: &Loose, neighbour: &Neighbour) -> Result<Option<&'static str>> {
        let owner = &piece.owner;
        if !piece.is_small {
            return Ok(Some("kept: too large to merge"));
        }
        if !neighbour.is_attached {
            return Ok(Some("kept: merge did not attach"));
        }
        if matches!(self.original, Original::Layers([])) {
            return Ok(Some("kept: no original layer"));
        }
        let drew = lands::drew(
            &piece.index,
            &owner.lands,
            &*self.overlay.seen_from(&self.extent, owner.overlay)?,
            Crs::tolerance(self.crs),
        );
        Ok(drew.at_feature(&self.names[owner.file], owner.fid)?.then_some("kept: matches original shape"))
    }
}
