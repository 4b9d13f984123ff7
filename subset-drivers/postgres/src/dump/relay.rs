//! Answers `pg_dump`'s queries from one of the session's own connections.
//!
//! Left to connect by itself, `pg_dump` empties `search_path` before it opens a transaction, and
//! behind a pooler in transaction mode that setting stays to break other clients. Through the relay
//! its settings end with our savepoint. It also sees our snapshot, needs no credentials, and works
//! on a caller's connection. It sends only simple queries, so little of the protocol is needed.

use std::{io, time::Duration};

use bytes::BufMut;
use subset_executor::Result;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use crate::connection::{Answer, Lease};

/// What is acknowledged and not run. The session has its transaction and its bound on lock waits,
/// and has locked the tables that it copies; to lock the others would take rights on them.
const ALREADY_DONE: [&str; 4] = ["BEGIN", "SET TRANSACTION ", "SET lock_timeout", "LOCK TABLE "];

/// `pg_dump` asks for the thousands of comments on built-in objects too, and uses none of them.
const ALL_COMMENTS: &str = "FROM pg_catalog.pg_description ORDER BY";
const OWN_COMMENTS: &str = "FROM pg_catalog.pg_description WHERE objoid >= 16384 ORDER BY";

const LONGEST_MESSAGE: u32 = 64 << 20;
const TEXT_OID: u32 = 25;

/// A loopback port that admits the holder of a password made for this one use.
pub struct Relay {
    listener: TcpListener,
    pub port: u16,
    pub password: String,
}

struct Peer {
    socket: BufReader<TcpStream>,
    pending: Vec<u8>,
}

impl Relay {
    pub async fn open() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let mut secret = [0; 24];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self { port: listener.local_addr()?.port(), listener, password: hex::encode(secret) })
    }

    /// Ends when `pg_dump` leaves or a query fails. If it never comes, its exit status tells why.
    pub async fn serve(self, lease: &mut Lease, version: u32) -> Result<()> {
        let mut peer = loop {
            let Ok((socket, _)) = self.listener.accept().await else { return Ok(()) };
            let mut peer = Peer { socket: BufReader::new(socket), pending: Vec::new() };
            let greeting = peer.greet(&self.password, version);
            if let Ok(Ok(())) = tokio::time::timeout(Duration::from_secs(10), greeting).await {
                break peer;
            }
        };
        drop(self);
        loop {
            peer.queue(b'Z', b"T");
            let Ok((b'Q', sql)) = peer.exchange().await else { return Ok(()) };
            if ALREADY_DONE.iter().any(|start| sql.starts_with(start)) {
                peer.queue_answer(&Answer::default());
                continue;
            }
            let narrowed = sql.replace(ALL_COMMENTS, OWN_COMMENTS);
            for answer in lease.run("reading definitions for pg_dump", narrowed).await? {
                peer.queue_answer(&answer);
            }
            // A rollback does not undo PREPARE.
            if let Some(name) =
                sql.strip_prefix("PREPARE ").and_then(|rest| rest.split(['(', ' ']).next())
            {
                lease.reset += &format!("; DEALLOCATE {name}");
            }
        }
    }
}

impl Peer {
    async fn greet(&mut self, password: &str, version: u32) -> io::Result<()> {
        const CLEAR_TEXT_PASSWORD: u32 = 3;
        self.socket.get_ref().set_nodelay(true)?;
        self.read_body().await?;
        self.queue(b'R', &CLEAR_TEXT_PASSWORD.to_be_bytes());
        if self.exchange().await? != (b'p', password.to_owned()) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        self.queue(b'R', &[0; 4]);
        for (name, value) in [
            ("server_version", &*format!("{}.{}", version / 10_000, version % 10_000)),
            ("client_encoding", "UTF8"),
            ("standard_conforming_strings", "on"),
        ] {
            self.queue(b'S', format!("{name}\0{value}\0").as_bytes());
        }
        Ok(())
    }

    /// Sends what is queued, and reads a message that holds one string.
    async fn exchange(&mut self) -> io::Result<(u8, String)> {
        self.socket.write_all(&std::mem::take(&mut self.pending)).await?;
        let tag = self.socket.read_u8().await?;
        let mut body = self.read_body().await?;
        body.pop();
        Ok((tag, String::from_utf8(body).map_err(io::Error::other)?))
    }

    async fn read_body(&mut self) -> io::Result<Vec<u8>> {
        let length @ 4..LONGEST_MESSAGE = self.socket.read_u32().await? else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let mut body = vec![0; length as usize - 4];
        self.socket.read_exact(&mut body).await?;
        Ok(body)
    }

    fn queue(&mut self, tag: u8, body: &[u8]) {
        self.pending.put_u8(tag);
        self.pending.put_u32(body.len() as u32 + 4);
        self.pending.put_slice(body);
    }

    fn queue_answer(&mut self, answer: &Answer) {
        if let Some(columns) = &answer.columns {
            let width = (columns.len() as u16).to_be_bytes();
            let mut body = width.to_vec();
            for name in columns {
                body.put_slice(name.as_bytes());
                body.put_bytes(0, 7); // The name's end, and no table or column behind it.
                body.put_u32(TEXT_OID);
                body.put_bytes(0xff, 6); // No fixed size and no modifier.
                body.put_u16(0); // Sent as text.
            }
            self.queue(b'T', &body);
            for row in &answer.rows {
                body.truncate(width.len());
                for field in (0..columns.len()).map(|index| row.get(index)) {
                    body.put_i32(field.map_or(-1, |text| text.len() as i32));
                    body.put_slice(field.unwrap_or_default().as_bytes());
                }
                self.queue(b'D', &body);
            }
        }
        self.queue(b'C', b"OK\0");
    }
}
