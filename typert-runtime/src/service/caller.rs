use std::any::type_name;
use std::fmt;
use std::sync::{Arc, LazyLock};

use http::{Extensions, HeaderMap, HeaderName, HeaderValue, header};
use parking_lot::Mutex;

use super::{Denied, FromCaller};

/// Who is making one call. Interceptors, guards, typed callers and resolvers see it, and a method gets
/// it by taking a `Caller`.
#[derive(Clone, Default)]
pub struct Caller {
    endpoint: Option<Arc<str>>,
    /// What was given to `Gateway::provide`.
    state: Option<Arc<Extensions>>,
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

/// Makes the typed caller that `Caller::acting_as` was given. It has a type of its own, since a `T`
/// that was merely attached must not stand in for `T`'s check.
struct ActingAs<T>(Box<dyn Fn() -> T + Send + Sync>);

/// Attached to a caller who is listing tools.
#[derive(Clone)]
pub(crate) struct Listing;

impl Caller {
    /// A caller with a request's headers, and with what tower layers attached to the request.
    pub fn new(headers: HeaderMap, extensions: Extensions) -> Self {
        let shared = Shared { headers: Some(headers), extensions: extensions.into(), outer: None };
        Self { endpoint: None, state: None, shared: Arc::new(shared) }
    }

    /// A caller in process who is `value`, as in a test. `T::from_caller` is not asked; guards and
    /// interceptors still run.
    pub fn acting_as<T: FromCaller + Clone + Sync>(value: T) -> Self {
        let caller = Self::default();
        caller.insert(Arc::new(ActingAs(Box::new(move || value.clone()))));
        caller
    }

    /// The same caller with one header set, for a call in process.
    ///
    /// # Errors
    /// If HTTP does not allow the name or the value.
    pub fn with_header(self, name: &str, value: &str) -> Result<Self, http::Error> {
        let mut headers = self.headers().clone();
        headers.try_insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?)?;
        Ok(self.layered(Some(headers)))
    }

    /// The `namespace/name` being called. Empty until the gateway has the call.
    pub fn endpoint(&self) -> &str {
        self.endpoint.as_deref().unwrap_or_default()
    }

    /// Whether an MCP client only asks if it may call the method. A guard that counts calls, as a
    /// limit of rate does, should then let it pass.
    pub fn is_listing(&self) -> bool {
        self.get::<Listing>().is_some()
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

    /// A cookie's value, as it was sent.
    pub fn cookie(&self, name: &str) -> Option<&str> {
        // HTTP/2 may split the header, and another app's cookie on this host may be no text.
        let lines = self.headers().get_all(header::COOKIE).into_iter();
        let mut pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
        let value = pairs
            .find_map(|pair| pair.trim_ascii().strip_prefix(name.as_bytes())?.strip_prefix(b"="));
        str::from_utf8(value?).ok()
    }

    /// The value of type `T` that a tower layer, an interceptor or a guard attached, or else the one
    /// that the gateway [provides](crate::Gateway::provide).
    pub fn get<T: Clone + Send + Sync + 'static>(&self) -> Option<T> {
        let attached = self.layers().find_map(|layer| layer.extensions.lock().get().cloned());
        attached.or_else(|| self.state.as_ref()?.get().cloned())
    }

    /// As [`get`](Self::get), for a value that the app must have set up.
    ///
    /// # Errors
    /// `internal`, with the missing type in the server's log.
    pub fn require<T: Clone + Send + Sync + 'static>(&self) -> Result<T, Denied> {
        let fix = "give it to `Gateway::provide`, or attach it with `Caller::insert`";
        self.get().ok_or_else(|| {
            Denied::internal(format!("the call has no `{}`; {fix}", type_name::<T>()))
        })
    }

    /// Works out a typed caller, as a parameter of that type would.
    ///
    /// # Errors
    /// If `T` refuses this caller.
    pub async fn resolve<T: FromCaller>(&self) -> Result<T, Denied> {
        match self.get::<Arc<ActingAs<T>>>() {
            Some(given) => Ok((given.0)()),
            None => T::from_caller(self).await,
        }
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
    pub(crate) fn enter(&mut self, endpoint: Arc<str>, state: Option<Arc<Extensions>>) {
        if Arc::get_mut(&mut self.shared).is_none() {
            *self = self.clone().layered(None);
        }
        (self.endpoint, self.state) = (Some(endpoint), state);
    }

    #[cfg(feature = "websocket")]
    pub(crate) fn with_state(self, state: Option<Arc<Extensions>>) -> Self {
        Self { state, ..self }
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
