//! Events that notify, and requests that pass through middleware.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::{Context, Effect};

/// An event with an answer, which middleware may change or give itself.
pub trait Request: Send + Sized + 'static {
    /// The answer.
    type Output: Send + 'static;
}

type Answer<R> = BoxFuture<'static, <R as Request>::Output>;
type Listener<E> = dyn Fn(&E) + Send + Sync;
type Wrapper<R> = dyn Fn(R, Next<R>) -> Answer<R> + Send + Sync;

struct Middleware<R: Request> {
    order: i32,
    run: Box<Wrapper<R>>,
}

/// The middleware that remains, and then the caller's default.
pub struct Next<R: Request> {
    middleware: std::vec::IntoIter<Arc<Middleware<R>>>,
    default: Box<dyn FnOnce(R) -> Answer<R> + Send>,
}

impl<R: Request> Next<R> {
    /// Passes the request on.
    pub async fn run(mut self, request: R) -> R::Output {
        match self.middleware.next() {
            Some(middleware) => (middleware.run)(request, self).await,
            None => (self.default)(request).await,
        }
    }
}

impl Context {
    /// Calls `listener` for each `E` that is emitted here or in a scope below.
    pub fn on<E: 'static>(&self, listener: impl Fn(&E) + Send + Sync + 'static) -> Effect {
        self.contribute::<Listener<E>>(Arc::new(listener))
    }

    /// Calls the listeners in the order of their registration. One that panics spares the rest.
    pub fn emit<E: 'static>(&self, event: &E) {
        for listener in self.contributions::<Listener<E>>() {
            if catch_unwind(AssertUnwindSafe(|| listener(event))).is_err() {
                tracing::error!("a listener for {} panicked", std::any::type_name::<E>());
            }
        }
    }

    /// Wraps each [`call`](Self::call) of `R`, at order 0.
    pub fn wrap<R: Request, F>(
        &self,
        middleware: impl Fn(R, Next<R>) -> F + Send + Sync + 'static,
    ) -> Effect
    where
        F: Future<Output = R::Output> + Send + 'static,
    {
        self.wrap_at(0, middleware)
    }

    /// Wraps each [`call`](Self::call) of `R`. A lower `order` is further out, whatever the order
    /// of the rows. Among equals, the first that was registered is the outermost.
    pub fn wrap_at<R: Request, F>(
        &self,
        order: i32,
        middleware: impl Fn(R, Next<R>) -> F + Send + Sync + 'static,
    ) -> Effect
    where
        F: Future<Output = R::Output> + Send + 'static,
    {
        let run = Box::new(move |request, next| middleware(request, next).boxed());
        self.contribute(Arc::new(Middleware::<R> { order, run }))
    }

    /// Sends `request` through the middleware to `default`.
    pub async fn call<R: Request, F>(
        &self,
        request: R,
        default: impl FnOnce(R) -> F + Send + 'static,
    ) -> R::Output
    where
        F: Future<Output = R::Output> + Send + 'static,
    {
        let mut middleware = self.contributions::<Middleware<R>>();
        middleware.sort_by_key(|middleware| middleware.order);
        let next = Next {
            middleware: middleware.into_iter(),
            default: Box::new(|request| default(request).boxed()),
        };
        next.run(request).await
    }
}
