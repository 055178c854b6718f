//! The `ogrcut` command.
#![forbid(unsafe_code)]

// It also serves GEOS and GDAL, which spend much of their time allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    ogrcut::cli::main(std::env::args_os().collect(), ogrcut::cli::Host::default())
}
