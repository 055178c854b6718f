//! The `ogrcut` command.
#![forbid(unsafe_code)]

mod cli;

// It also serves GEOS and GDAL, which spend much of their time allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    ogrcut::exit_cleanly(cli::run())
}
