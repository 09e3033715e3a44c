use std::fmt;
use std::sync::Arc;

use http::{Extensions, HeaderMap};
use parking_lot::Mutex;

/// Who is making one call. Guards and resolvers see it, and a method gets it by taking a `Caller`.
#[derive(Clone, Default)]
pub struct Caller {
    endpoint: Option<Arc<str>>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    headers: HeaderMap,
    extensions: Mutex<Extensions>,
}

impl Caller {
    /// A caller with a request's headers, and with what tower layers attached to the request.
    pub fn new(headers: HeaderMap, extensions: Extensions) -> Self {
        Self { endpoint: None, shared: Arc::new(Shared { headers, extensions: extensions.into() }) }
    }

    /// The `namespace/name` being called. Empty until the gateway has the call.
    pub fn endpoint(&self) -> &str {
        self.endpoint.as_deref().unwrap_or_default()
    }

    /// All the headers of the request.
    pub fn headers(&self) -> &HeaderMap {
        &self.shared.headers
    }

    /// A header's first value, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.shared.headers.get(name)?.to_str().ok()
    }

    /// The value of type `T` that a tower layer or a guard attached.
    pub fn get<T: Clone + Send + Sync + 'static>(&self) -> Option<T> {
        self.shared.extensions.lock().get().cloned()
    }

    /// Attaches a value, such as the user that a guard found, for what runs later in this call.
    pub fn insert<T: Clone + Send + Sync + 'static>(&self, value: T) {
        self.shared.extensions.lock().insert(value);
    }

    /// The same caller, with other headers.
    #[cfg(feature = "websocket")]
    pub(crate) fn with_headers(&self, headers: HeaderMap) -> Self {
        Self::new(headers, self.shared.extensions.lock().clone())
    }

    /// What one call's guards attach must not reach another call made with a clone.
    pub(crate) fn calling(mut self, endpoint: Arc<str>) -> Self {
        if Arc::get_mut(&mut self.shared).is_none() {
            let extensions = self.shared.extensions.lock().clone();
            self = Self::new(self.shared.headers.clone(), extensions);
        }
        Self { endpoint: Some(endpoint), ..self }
    }
}

// Headers hold credentials.
impl fmt::Debug for Caller {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Caller").field("endpoint", &self.endpoint()).finish_non_exhaustive()
    }
}
