//! An HTTP proxy. It reads one request's head to learn the host, and relays all else unread.

use std::io::{self, Write};
use std::sync::LazyLock;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::Gate;
use super::relay::relay;
use crate::sandbox::hosts::Target;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 128;

/// The proxy that the harness itself is told to use.
static UPSTREAM: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);

pub(super) async fn serve(client: TcpStream, gate: &Gate) -> io::Result<()> {
    let mut client = BufReader::new(client);
    let head = read_head(&mut client).await?;
    let Some(request) = Request::parse(&head) else {
        return refuse(client, "400 Bad Request", "this is an HTTP proxy").await;
    };
    let target = &request.target;
    if !gate.allows(target).await {
        let why = format!("{target} is not allowed; the user can pass --allow-host {target}");
        return refuse(client, "403 Forbidden", &why).await;
    }
    let (mut server, head) = match request.open(gate).await {
        Ok(opened) => opened,
        Err(error) => {
            return refuse(client, "502 Bad Gateway", &format!("{target}: {error}")).await;
        }
    };
    match head {
        Some(head) => server.write_all(&head).await?,
        None => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?,
    }
    server.write_all(client.buffer()).await?;
    relay(client.into_inner(), server).await
}

async fn read_head(client: &mut BufReader<TcpStream>) -> io::Result<Vec<u8>> {
    let (mut head, mut limited) = (Vec::new(), client.take(MAX_HEAD_BYTES));
    // Only the empty line at its end is as short as two bytes.
    while limited.read_until(b'\n', &mut head).await? > 2 {}
    Ok(head)
}

async fn refuse(mut client: BufReader<TcpStream>, status: &str, why: &str) -> io::Result<()> {
    let head = format!("HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nConnection: close");
    client.write_all(format!("{head}\r\n\r\nsandbox: {why}\n").as_bytes()).await?;
    client.shutdown().await?;
    // Closing with a body unread would reset the connection, and lose the answer.
    tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop)
}

struct Request<'a> {
    method: &'a str,
    target: Target,
    /// The path and query of a plain request. A tunnel has none.
    path: Option<&'a str>,
    /// The host and port, as the client wrote them.
    authority: &'a str,
    headers: Vec<httparse::Header<'a>>,
}

impl<'a> Request<'a> {
    fn parse(head: &'a [u8]) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(head).ok().filter(httparse::Status::is_complete)?;
        let (method, written) = (parsed.method?, parsed.path?);
        let (authority, path) = if method == "CONNECT" {
            (written, None)
        } else {
            let rest = written.strip_prefix("http://")?;
            let (authority, path) = rest.find('/').map_or((rest, "/"), |at| rest.split_at(at));
            (authority, Some(path))
        };
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, port.parse().ok()?),
            _ => (authority, 80),
        };
        let target = Target { host: host.parse().ok()?, port };
        Some(Self { method, target, path, authority, headers: parsed.headers.to_vec() })
    }

    /// Connects, and gives the head to send on. A tunnel that ends at its target needs none.
    async fn open(&self, gate: &Gate) -> io::Result<(TcpStream, Option<Vec<u8>>)> {
        let Some(upstream) = self.upstream() else {
            let head = self.path.map(|path| self.head(path, None)).transpose()?;
            return Ok((gate.dial(&self.target).await?, head));
        };
        let uri = upstream.uri();
        let Some(host) = uri.host().filter(|_| uri.scheme_str() == Some("http")) else {
            return Err(io::Error::other("the harness's own proxy must be an http:// one"));
        };
        let address = (host.trim_matches(['[', ']']), uri.port_u16().unwrap_or(80));
        let asked = match self.path {
            Some(path) => format!("http://{}{path}", self.target),
            None => self.target.to_string(),
        };
        let login = upstream.basic_auth().map(|login| login.as_bytes());
        Ok((TcpStream::connect(address).await?, Some(self.head(&asked, login)?)))
    }

    fn upstream(&self) -> Option<Intercept> {
        let scheme = if self.path.is_some() { "http" } else { "https" };
        let uri = format!("{scheme}://{}", self.target).parse().ok()?;
        UPSTREAM.intercept(&uri).filter(|_| !self.target.host.is_local())
    }

    fn head(&self, asked: &str, login: Option<&[u8]>) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        write!(head, "{} {asked} HTTP/1.1\r\nHost: {}\r\n", self.method, self.authority)?;
        let is_for_the_server = |name: &str| {
            !["connection", "host", "keep-alive"].contains(&name) && !name.starts_with("proxy-")
        };
        let sent = self.headers.iter().filter(|it| is_for_the_server(&it.name.to_lowercase()));
        let sent = sent.filter(|_| self.path.is_some()).map(|header| (header.name, header.value));
        // The client's next request could be for another host, so it must come anew.
        let close = self.path.map(|_| ("Connection", &b"close"[..]));
        for (name, value) in sent.chain(close).chain(login.map(|it| ("Proxy-Authorization", it))) {
            head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        head.extend(b"\r\n");
        Ok(head)
    }
}
