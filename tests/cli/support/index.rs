//! A private package index on loopback. It asks for a password, and leaves unknown names to the default index.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::json;
use sha2::Digest;

use super::{Files, Project, User};

pub const PASSWORD: &str = "marker-password";
/// `reader:` and the password, in base 64.
const AUTHORIZATION: &str = "Basic cmVhZGVyOm1hcmtlci1wYXNzd29yZA==";

type Published = Arc<Mutex<BTreeMap<String, (&'static str, Vec<u8>)>>>;

pub struct Index {
    pub address: SocketAddr,
    files: Published,
}

impl Index {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let index = Self { address: listener.local_addr().unwrap(), files: Published::default() };
        let files = index.files.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = answer(&stream, &files)));
        index
    }

    pub fn reader(&self, user: User) -> User {
        user.with("UV_INDEX", &format!("http://reader:{PASSWORD}@{}/simple", self.address))
    }

    pub fn put(&self, file: &str, day: &'static str, bytes: Vec<u8>) {
        self.files.lock().unwrap().insert(file.to_owned(), (day, bytes));
    }

    pub fn sdist(&self, name: &str, version: &str, files: &Files) {
        let mut files = files.clone();
        files
            .0
            .entry("PKG-INFO".to_owned())
            .or_insert(format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n").into_bytes());
        self.put(&format!("{name}-{version}.tar.gz"), "2024-11-28", files.tar_gz(&format!("{name}-{version}")));
    }

    pub fn wheel(&self, name: &str, version: &str, day: &'static str, files: &Files) {
        let (mut files, folder) = (files.clone(), format!("{name}-{version}.dist-info"));
        files.set(&format!("{folder}/METADATA"), format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"));
        files.set(&format!("{folder}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
        let record: String = files.0.keys().map(|path| format!("{path},,\n")).collect();
        self.put(
            &format!("{name}-{version}-py3-none-any.whl"),
            day,
            files.set(&format!("{folder}/RECORD"), record).zip(),
        );
    }

    /// Publishes both sides as 1.0 and 1.1, and returns their source.
    pub fn releases(&self, name: &str, project: &Project) -> String {
        self.sdist(name, "1.0", &project.old);
        self.sdist(name, "1.1", &project.new);
        format!("pypi:{name}@1.0..1.1")
    }
}

fn answer(mut stream: &TcpStream, files: &Published) -> std::io::Result<()> {
    let request: Vec<String> =
        BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = request.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let (files, name) = (files.lock().unwrap(), path.trim_end_matches('/').rsplit('/').next().unwrap_or_default());
    let listed = files.iter().filter(|(file, _)| file.starts_with(&format!("{name}-"))).map(|(file, (day, bytes))| {
        let hashes = json!({"sha256": hex::encode(sha2::Sha256::digest(bytes))});
        json!({"filename": file, "url": format!("/files/{file}"), "hashes": hashes, "upload-time": format!("{day}T00:00:00Z"), "size": bytes.len()})
    });
    let listed: Vec<_> = listed.collect();
    let (status, body) = match files.get(name) {
        _ if !path.starts_with("/v1/") && !request.iter().any(|line| line.ends_with(AUTHORIZATION)) => {
            ("401 Unauthorized", Vec::new())
        }
        Some((_, bytes)) => ("200 OK", bytes.clone()),
        None if listed.is_empty() => ("404 Not Found", Vec::new()),
        None => {
            ("200 OK", json!({"meta": {"api-version": "1.1"}, "name": name, "files": listed}).to_string().into_bytes())
        }
    };
    let kind = "Content-Type: application/vnd.pypi.simple.v1+json\r\nCache-Control: no-store\r\nConnection: close";
    write!(stream, "HTTP/1.1 {status}\r\n{kind}\r\nContent-Length: {}\r\n\r\n", body.len())?;
    stream.write_all(if request[0].starts_with("HEAD") { &[] } else { &body })
}
