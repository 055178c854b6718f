//! A web server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::Lab;

pub struct Reply {
    /// With any further headers.
    pub status: String,
    pub body: Vec<u8>,
    /// The length that it claims.
    pub length: usize,
}

/// Serves the files of `lab` for as long as the tests run.
pub fn serve(lab: &Lab, with_ranges: bool) -> String {
    serve_through(lab, with_ranges, |_| ())
}

/// [`serve`], where `tamper` sees each reply that has a body before it is sent.
pub fn serve_through(lab: &Lab, with_ranges: bool, mut tamper: impl FnMut(&mut Reply) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = lab.path("");
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map_while(Result::ok) {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let Some((method, rest)) = head.first().and_then(|line| line.split_once(" /")) else { continue };
            let range = head
                .iter()
                .find_map(|line| line.strip_prefix("Range: bytes=")?.split_once('-'))
                .filter(|_| with_ranges);
            let (status, body) = match (std::fs::read(folder.join(rest.split([' ', '?']).next().unwrap())), range) {
                (Err(_), _) => ("404 Not Found".into(), Vec::new()),
                (Ok(file), None) => ("200 OK".into(), file),
                (Ok(file), Some((from, to))) => {
                    let (from, to): (usize, usize) =
                        (from.parse().unwrap(), to.parse().unwrap_or(usize::MAX).min(file.len() - 1));
                    (
                        format!("206 Partial Content\r\nContent-Range: bytes {from}-{to}/{}", file.len()),
                        file[from..=to].to_vec(),
                    )
                }
            };
            let mut reply = Reply { status, length: body.len(), body };
            match method {
                "HEAD" => reply.body.clear(),
                _ => tamper(&mut reply),
            }
            let head =
                format!("HTTP/1.1 {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", reply.status, reply.length);
            // The client may hang up once it has what it needs.
            let _ = stream.write_all(&[head.as_bytes(), &reply.body].concat());
        }
    });
    address
}
