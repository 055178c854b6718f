//! A Snappy encoder for WKB. A general one tries every byte as the start of a repeat. This one tries only the vertices, which
//! neighbours share, and their ordinates, which end alike when they are rounded. Any Snappy decoder reads the result.

use std::hint::select_unpredictable;
use std::ops::Range;

const VERTEX_BYTES: usize = 16;

/// The last bytes of an ordinate are its sign, exponent and first digits. They seldom change, so they go with the next ordinate.
const HIGH_BYTES: usize = 2;

/// A repeat of fewer bytes would save nothing.
const MIN_COPY: usize = 5;

// The limits of the elements that are written here.
const MAX_COPY: usize = 64;
const MAX_LITERAL: usize = 60;
const MAX_NEAR_DISTANCE: usize = 2047;

/// One raw Snappy block. `paths` say, in order, where `bytes` hold whole flat vertices; no path starts in the first eight bytes.
pub fn compress(bytes: &[u8], paths: &[Range<usize>]) -> Vec<u8> {
    let mut out = vec![0; bytes.len() + bytes.len() / 2 + 32];
    let mut encoder = Encoder {
        bytes,
        done: 0,
        block: Block::new(bytes.len(), &mut out),
        headers: &mut HashTable::new(),
        vertices: &mut HashTable::new(),
        ordinates: &mut HashTable::new(),
    };
    for path in paths.iter().filter(|path| !path.is_empty()) {
        encoder.add_header(path.start);
        for start in path.clone().step_by(VERTEX_BYTES) {
            encoder.add_vertex(start);
        }
    }
    encoder.block.push_literal(&bytes[encoder.done..]);
    let end = encoder.block.end;
    out.truncate(end);
    out
}

/// Appends a number in seven bits a byte, as Snappy and Parquet's run lengths have it.
pub fn push_varint(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Where keys were last seen. It keeps only their hashes, and the low bits of their places, so each answer is to be checked.
struct HashTable<const SLOTS: usize>([u16; SLOTS]);

impl<const SLOTS: usize> HashTable<SLOTS> {
    fn new() -> Self {
        Self([0; SLOTS])
    }

    /// Notes a key `at` a place, and returns how far back it may have been before. 0 stands for nowhere.
    #[inline(always)]
    fn note(&mut self, key: u64, at: usize) -> usize {
        let slot = &mut self.0[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOTS.ilog2())) as usize];
        (at as u16).wrapping_sub(std::mem::replace(slot, at as u16)).into()
    }
}

struct Encoder<'a> {
    bytes: &'a [u8],
    /// How many of them the block stands for so far.
    done: usize,
    block: Block<'a>,
    headers: &'a mut HashTable<1024>,
    vertices: &'a mut HashTable<8192>,
    ordinates: &'a mut HashTable<4096>,
}

impl Encoder<'_> {
    #[inline(always)]
    fn take<const COUNT: usize>(&self, at: usize) -> [u8; COUNT] {
        self.bytes[at..at + COUNT].try_into().expect("the slice has that length")
    }

    #[inline(always)]
    fn word(&self, at: usize) -> u64 {
        u64::from_le_bytes(self.take(at))
    }

    /// Adds what lies before a path, such as a length, a type and counts. Paths of as many vertices have the same.
    #[inline(always)]
    fn add_header(&mut self, end: usize) {
        let start = std::mem::replace(&mut self.done, end);
        let header = &self.bytes[start..end];
        let distance = self.headers.note(self.word(start) ^ self.word(end - 8).rotate_left(17), end);
        let can_repeat = (1..=start).contains(&distance) && (HIGH_BYTES + 1..=MAX_COPY).contains(&header.len());
        if can_repeat && self.bytes[start - distance..end - distance] == *header {
            self.block.push_copy(distance, header.len());
        } else {
            self.block.push_literal(header);
        }
    }

    #[inline(always)]
    fn add_vertex(&mut self, start: usize) {
        let (lead, end) = (start - HIGH_BYTES, start + VERTEX_BYTES);
        let distance = self.vertices.note(self.word(start) ^ self.word(start + 8).rotate_left(29), start);
        if (1..=lead).contains(&distance) && self.take::<VERTEX_BYTES>(start - distance) == self.take(start) {
            if self.done < start && self.take::<HIGH_BYTES>(lead - distance) != self.take(lead) {
                self.block.push_word(self.word(lead), HIGH_BYTES);
                self.done = start;
            }
            self.block.push_copy(distance, end - self.done);
            self.done = end;
            return;
        }
        if self.done == lead || self.block.shorten_copy(HIGH_BYTES) {
            self.add_ordinate(lead);
        } else {
            self.block.push_word(self.word(start), 8 - HIGH_BYTES);
        }
        self.add_ordinate(lead + 8);
        self.done = end - HIGH_BYTES;
    }

    /// Adds the high bytes `at` a place, and the other bytes of the ordinate after them.
    #[inline(always)]
    fn add_ordinate(&mut self, at: usize) {
        let word = self.word(at);
        let distance = self.ordinates.note(word << (8 * (8 - MIN_COPY)), at);
        let alike = (self.word(at - distance) ^ word).trailing_zeros() as usize / 8;
        if (alike >= MIN_COPY) & (distance > 0) {
            self.block.push_partial_copy(word, distance, alike);
        } else {
            self.block.push_word(word, 8);
        }
    }
}

/// Snappy's elements, of which each is a literal or a copy. Each starts with a tag, that has its kind in the two low bits.
struct Block<'a> {
    /// Room for them all. At worst, a path of one vertex takes seven bytes more than it has.
    bytes: &'a mut [u8],
    end: usize,
    /// The length of the last element, if that is a literal, and otherwise 0.
    literal: usize,
}

impl<'a> Block<'a> {
    /// One that is to stand for `length` bytes.
    fn new(length: usize, bytes: &'a mut [u8]) -> Self {
        let mut preamble = Vec::new();
        push_varint(length, &mut preamble);
        bytes[..preamble.len()].copy_from_slice(&preamble);
        Self { bytes, end: preamble.len(), literal: 0 }
    }

    /// Appends the first bytes of a word as they are. A store of fixed size is quicker than one of `count`.
    #[inline(always)]
    fn append(&mut self, word: u64, count: usize) {
        self.bytes[self.end..self.end + 8].copy_from_slice(&word.to_le_bytes());
        self.end += count;
    }

    /// Adds the first `count` bytes of a word to the last literal, or else to a new one.
    #[inline(always)]
    fn push_word(&mut self, word: u64, count: usize) {
        if self.literal == 0 || self.literal + count > MAX_LITERAL {
            self.end += 1;
            self.literal = 0;
        }
        let tag = self.end - self.literal - 1;
        self.literal += count;
        self.bytes[tag] = literal_tag(self.literal);
        self.append(word, count);
    }

    #[inline(always)]
    fn push_literal(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(MAX_LITERAL) {
            self.append(literal_tag(chunk.len()).into(), 1);
            self.bytes[self.end..self.end + chunk.len()].copy_from_slice(chunk);
            self.end += chunk.len();
            self.literal = chunk.len();
        }
    }

    #[inline(always)]
    fn push_copy(&mut self, distance: usize, length: usize) {
        self.append(far_copy(distance, length), 3);
        self.literal = 0;
    }

    /// Takes `count` bytes off the last element if that is a copy, which must then have come from [`Self::push_copy`].
    #[inline(always)]
    fn shorten_copy(&mut self, count: usize) -> bool {
        if self.literal == 0 {
            self.bytes[self.end - 3] -= (count as u8) << 2;
        }
        self.literal == 0
    }

    /// Adds a word whose first `length` bytes are a copy, and whose others a literal.
    #[inline(always)]
    fn push_partial_copy(&mut self, word: u64, distance: usize, length: usize) {
        let (copy, copy_bytes) = select_unpredictable(
            distance <= MAX_NEAR_DISTANCE,
            (near_copy(distance, length), 2),
            (far_copy(distance, length), 3),
        );
        self.literal = 8 - length;
        let literal = u64::from(literal_tag(self.literal)) | word >> (8 * length - 8) & !0xff;
        self.append(copy | literal << (8 * copy_bytes), copy_bytes + usize::from(self.literal > 0) + self.literal);
    }
}

#[inline(always)]
fn literal_tag(length: usize) -> u8 {
    (length as u8).wrapping_sub(1) << 2
}

/// The two bytes of a copy of 4 to 11.
#[inline(always)]
fn near_copy(distance: usize, length: usize) -> u64 {
    (1 | (length - 4) << 2 | (distance >> 8) << 5 | (distance & 0xff) << 8) as u64
}

/// The three bytes of any copy.
#[inline(always)]
fn far_copy(distance: usize, length: usize) -> u64 {
    (2 | (length - 1) << 2 | distance << 8) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Paths of vertices from a stock of that many, between headers of any length.
    fn page(rng: &mut fastrand::Rng, paths: usize, stock: usize) -> (Vec<u8>, Vec<Range<usize>>) {
        let mut ordinate = || match rng.u8(..5) {
            0 => f64::from_bits(rng.u64(..)),
            1 => f64::from(rng.f32()),
            2 => f64::from(rng.u8(..3)),
            _ => 5e5 + f64::from(rng.u16(..)) / 100.0,
        };
        let stock: Vec<_> = (0..stock).map(|_| [ordinate(), ordinate()].map(f64::to_le_bytes).concat()).collect();
        let (mut bytes, mut places) = (vec![0; 8], Vec::new());
        for _ in 0..paths {
            let (filler, length) = (rng.u8(..2), [0, 1, 2, 3, 4, 26, 61, 64, 65, 200][rng.usize(..10)]);
            bytes.extend(std::iter::repeat_n(filler, length));
            let start = bytes.len();
            (0..rng.usize(..12)).for_each(|_| bytes.extend(&stock[rng.usize(..stock.len())]));
            places.push(start..bytes.len());
        }
        bytes.extend((0..rng.usize(..3)).map(|_| 7));
        (bytes, places)
    }

    #[test]
    fn a_general_decoder_gives_back_every_byte() {
        for seed in 0..600 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            // The longest pages reach past what a copy can.
            let paths = [0, 1, 5, 100, 1500][seed as usize % 5];
            let (bytes, paths) = page(rng, paths, [1, 3, 200, 9000][seed as usize % 4]);
            let read_back = snap::raw::Decoder::new().decompress_vec(&compress(&bytes, &paths));
            assert!(read_back.is_ok_and(|read_back| read_back == bytes), "seed {seed}");
        }
    }

    #[test]
    fn a_shared_vertex_takes_about_three_bytes() {
        let path: Vec<u8> = (1..=200).flat_map(|step| f64::from(step).sqrt().to_le_bytes()).collect();
        let back = path.as_chunks::<VERTEX_BYTES>().0.iter().rev().flatten().copied();
        let bytes: Vec<u8> = [0; 8].into_iter().chain(path.iter().copied()).chain(back).collect();
        let size = |end: usize| compress(&bytes[..end], std::slice::from_ref(&(8..end))).len();
        assert!(size(3208) - size(1608) < 4 * 100, "{} and {}", size(1608), size(3208));
    }
}
