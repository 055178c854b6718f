//! Choosing a Snappy encoder for pages of WKB. Going by vertices is up to twice as quick, but for some geometry a general encoder
//! leaves less, and where little repeats that skips ahead.

use std::ops::Range;

use super::snappy;

/// The encoders are first tried on this much, which is one block of the general one.
const SAMPLE_BYTES: usize = 1 << 16;

/// Going by vertices may leave this many times what the general encoder does, if that leaves at most this share.
const MAX_GROWTH: f64 = 1.03;
const MAX_SHARE: f64 = 0.7;

/// A page that shrinks this many times more or less than expected has another kind of geometry, so both are tried on it.
const MAX_SURPRISE: f64 = 1.15;

/// For the pages of one column chunk.
#[derive(Clone, Copy)]
pub enum WkbCompressor {
    Undecided,
    General,
    /// With the share of the bytes that it left when both were last tried.
    ByVertices(f64),
}

impl WkbCompressor {
    pub fn needs_paths(self) -> bool {
        !matches!(self, Self::General)
    }

    /// See [`snappy::compress`] for the `paths`.
    pub fn compress(&mut self, page: &[u8], paths: &[Range<usize>]) -> snap::Result<Vec<u8>> {
        if let Self::Undecided = self {
            *self = Self::for_start_of(page, paths)?;
        }
        let Self::ByVertices(expected) = *self else { return by_general_encoder(page) };
        let by_vertices = snappy::compress(page, paths);
        if (1.0 / MAX_SURPRISE..MAX_SURPRISE).contains(&(share(&by_vertices, page) / expected)) {
            return Ok(by_vertices);
        }
        let general = by_general_encoder(page)?;
        *self = Self::for_shares(share(&by_vertices, page), share(&general, page));
        Ok(std::cmp::min_by_key(by_vertices, general, Vec::len))
    }

    fn for_start_of(page: &[u8], paths: &[Range<usize>]) -> snap::Result<Self> {
        let paths = &paths[..paths.partition_point(|path| path.end <= SAMPLE_BYTES)];
        let sample = &page[..paths.last().map_or(0, |path| path.end)];
        if sample.len() < SAMPLE_BYTES / 2 {
            return Ok(Self::General);
        }
        Ok(Self::for_shares(
            share(&snappy::compress(sample, paths), sample),
            share(&by_general_encoder(sample)?, sample),
        ))
    }

    fn for_shares(by_vertices: f64, general: f64) -> Self {
        if general <= MAX_SHARE && by_vertices <= MAX_GROWTH * general {
            Self::ByVertices(by_vertices)
        } else {
            Self::General
        }
    }
}

fn by_general_encoder(bytes: &[u8]) -> snap::Result<Vec<u8>> {
    snap::raw::Encoder::new().compress_vec(bytes)
}

fn share(compressed: &[u8], whole: &[u8]) -> f64 {
    compressed.len() as f64 / whole.len() as f64
}
