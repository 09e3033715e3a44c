use std::fmt;
use std::sync::{Arc, LazyLock};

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
    /// If none, those of `outer`.
    headers: Option<HeaderMap>,
    extensions: Mutex<Extensions>,
    /// The caller that this one adds to, such as that of a connection with many calls.
    outer: Option<Arc<Shared>>,
}

impl Caller {
    /// A caller with a request's headers, and with what tower layers attached to the request.
    pub fn new(headers: HeaderMap, extensions: Extensions) -> Self {
        let shared = Shared { headers: Some(headers), extensions: extensions.into(), outer: None };
        Self { endpoint: None, shared: Arc::new(shared) }
    }

    /// The `namespace/name` being called. Empty until the gateway has the call.
    pub fn endpoint(&self) -> &str {
        self.endpoint.as_deref().unwrap_or_default()
    }

    /// All the headers of the request.
    pub fn headers(&self) -> &HeaderMap {
        static NONE: LazyLock<HeaderMap> = LazyLock::new(HeaderMap::new);
        self.layers().find_map(|layer| layer.headers.as_ref()).unwrap_or(&NONE)
    }

    /// A header's first value, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().get(name)?.to_str().ok()
    }

    /// The value of type `T` that a tower layer or a guard attached.
    pub fn get<T: Clone + Send + Sync + 'static>(&self) -> Option<T> {
        self.layers().find_map(|layer| layer.extensions.lock().get().cloned())
    }

    /// Attaches a value, such as the user that a guard found, for what runs later in this call.
    pub fn insert<T: Clone + Send + Sync + 'static>(&self, value: T) {
        self.shared.extensions.lock().insert(value);
    }

    /// The same caller, with other headers.
    #[cfg(feature = "websocket")]
    pub(crate) fn with_headers(&self, headers: HeaderMap) -> Self {
        self.clone().layered(Some(headers))
    }

    /// What one call's guards attach must not reach another call made with a clone.
    pub(crate) fn enter(&mut self, endpoint: Arc<str>) {
        if Arc::get_mut(&mut self.shared).is_none() {
            *self = self.clone().layered(None);
        }
        self.endpoint = Some(endpoint);
    }

    fn layered(self, headers: Option<HeaderMap>) -> Self {
        let shared = Shared { headers, extensions: Mutex::default(), outer: Some(self.shared) };
        Self { shared: Arc::new(shared), ..self }
    }

    fn layers(&self) -> impl Iterator<Item = &Shared> {
        std::iter::successors(Some(&*self.shared), |layer| layer.outer.as_deref())
    }
}

// Headers hold credentials.
impl fmt::Debug for Caller {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Caller").field("endpoint", &self.endpoint()).finish_non_exhaustive()
    }
}
