pub mod geom; pub mod io; pub mod error; pub mod options; pub mod summary; pub mod cleanup;
