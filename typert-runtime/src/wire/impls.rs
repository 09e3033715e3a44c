//! The wire types of the standard library and of other crates.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::{
    NonZeroI8, NonZeroI16, NonZeroI32, NonZeroI64, NonZeroIsize, NonZeroU8, NonZeroU16, NonZeroU32,
    NonZeroU64, NonZeroUsize,
};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::Wire;
use super::patterns;
use super::twins::{AnyJson, Array, Format, Formatted, Map, Outcome, Present};

macro_rules! wire {
    ($([$($generics:tt)*] $ty:ty => $twin:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Wire for $ty {
            type Twin = $twin;
        }
    )*};
}

macro_rules! own_twin {
    ($($ty:ty),*) => { wire! { $([] $ty => Self;)* } };
}

own_twin!((), bool, char, String, f32, f64, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
own_twin!(NonZeroU8, NonZeroU16, NonZeroU32, NonZeroU64, NonZeroUsize);
own_twin!(NonZeroI8, NonZeroI16, NonZeroI32, NonZeroI64, NonZeroIsize);

wire! {
    [] str => String;
    [] Path => String;
    [] PathBuf => String;
    [] Cow<'static, str> => String;
    [] serde_json::Value => AnyJson;
    [] serde_json::Map<String, serde_json::Value> => Map<String, AnyJson>;
    [T: ?Sized + 'static] PhantomData<T> => ();
    [T: Wire + ?Sized] &'static T => T::Twin;
    [T: Wire + ?Sized] Box<T> => T::Twin;
    [T: Wire + ?Sized] Arc<T> => T::Twin;
    [T: Wire] Option<T> => Option<Present<T::Twin>>;
    [T: Wire, E: Wire] Result<T, E> => Outcome<T::Twin, E::Twin>;
    [T: Wire] [T] => Vec<T::Twin>;
    [T: Wire] Vec<T> => Vec<T::Twin>;
    [T: Wire] VecDeque<T> => Vec<T::Twin>;
    [T: Wire] BTreeSet<T> => BTreeSet<T::Twin>;
    [T: Wire, H: 'static] HashSet<T, H> => BTreeSet<T::Twin>;
    [K: Wire, V: Wire] BTreeMap<K, V> => Map<K::Twin, V::Twin>;
    [K: Wire, V: Wire, H: 'static] HashMap<K, V, H> => Map<K::Twin, V::Twin>;
}

#[diagnostic::do_not_recommend]
impl<T: Wire, const N: usize> Wire for [T; N]
where
    Self: Serialize,
{
    type Twin = Array<T::Twin, N>;
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        wire! { [$first: Wire, $($rest: Wire),*] ($first, $($rest,)*) => ($first::Twin, $($rest::Twin,)*); }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J);

macro_rules! formatted {
    ($($ty:ty => $format:literal $(matching $pattern:expr)?;)*) => {$(
        wire! { [] $ty => Formatted<Self>; }

        impl Format for $ty {
            const FORMAT: &'static str = $format;
            $(fn pattern() -> Option<String> {
                Some(format!("^(?:{})$", $pattern))
            })?
        }
    )*};
}

// What neither a pattern nor a standard format says is left to serde, which gives `input-invalid` too.
formatted! {
    Ipv4Addr => "ipv4" matching patterns::IPV4;
    Ipv6Addr => "ipv6" matching patterns::ipv6();
    IpAddr => "ip" matching format!("{}|{}", patterns::IPV4, patterns::ipv6());
    SocketAddr => "socket-address" matching patterns::socket_address();
}

#[cfg(feature = "uuid")]
formatted! {
    uuid::Uuid => "uuid" matching "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";
}

// Not `uri`: a parsed URL may keep characters that RFC 3986 forbids.
#[cfg(feature = "url")]
formatted! {
    url::Url => "url";
}

#[cfg(feature = "chrono")]
formatted! {
    chrono::DateTime<chrono::Utc> => "date-time";
    chrono::DateTime<chrono::FixedOffset> => "date-time";
    chrono::NaiveDate => "date";
    chrono::NaiveTime => "time-local";
    chrono::NaiveDateTime => "date-time-local";
}
