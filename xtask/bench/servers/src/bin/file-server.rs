//! `file-server typert|axum FILE` sends that file and counts the bytes of an upload, on one thread.
//!
//! Both read the file through tokio's blocking pool.

use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::TryStreamExt;
use tokio::fs::File;
use tokio_util::io::ReaderStream;
use typert::{Download, Upload};

/// As in `Download::from_reader`.
const CHUNK_BYTES: usize = 64 << 10;

struct Files(PathBuf);

#[typert::service("files")]
impl Files {
    #[remote(query)]
    async fn download(&self) -> io::Result<Download> {
        let (file, size) = self.open().await?;
        Ok(Download::from_reader(file).size(size))
    }

    #[remote]
    async fn upload(&self, mut file: Upload) -> io::Result<usize> {
        let mut size = 0;
        while let Some(bytes) = file.chunk().await? {
            size += bytes.len();
        }
        Ok(size)
    }
}

impl Files {
    async fn open(&self) -> io::Result<(File, u64)> {
        let file = File::open(&self.0).await?;
        let size = file.metadata().await?.len();
        Ok((file, size))
    }
}

async fn axum_download(State(files): State<Arc<Files>>) -> Result<impl IntoResponse, StatusCode> {
    let (file, size) = files.open().await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    let body = Body::from_stream(ReaderStream::with_capacity(file, CHUNK_BYTES));
    Ok(([(header::CONTENT_LENGTH, size)], body))
}

async fn axum_upload(body: Body) -> Result<Json<usize>, StatusCode> {
    let (mut chunks, mut size) = (body.into_data_stream(), 0);
    while let Some(bytes) = chunks.try_next().await.map_err(|_| StatusCode::BAD_REQUEST)? {
        size += bytes.len();
    }
    Ok(Json(size))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let files = Arc::new(Files(std::env::args_os().nth(2).ok_or("name a file to send")?.into()));
    let app = match std::env::args().nth(1).as_deref() {
        Some("typert") => {
            let gateway = typert::Gateway::new();
            gateway.mount(files)?.keep();
            typert::http::router(gateway)
        }
        Some("axum") => Router::new()
            .route("/api/v1/files/download", get(axum_download))
            .route("/api/v1/files/upload", post(axum_upload))
            .with_state(files),
        _ => return Err("name a server: typert or axum".into()),
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
