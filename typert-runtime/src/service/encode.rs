//! Writes a result as JSON, unless a browser would read something else than was meant.
//!
//! serde_json writes NaN as `null`, so a walk that writes nothing looks at the numbers first.

use std::fmt::{self, Display};

use serde::ser::{self, Serialize, Serializer};

use super::CallError;
use crate::contract::shape::MAX_SAFE_INTEGER;

/// With the envelope around it, a result still opens in parsers that stop at 128.
const MAX_DEPTH: usize = 125;

/// With `arbitrary_precision`, serde_json's `Number` is a struct with its digits under this key.
const DIGITS: &str = "$serde_json::private::Number";

pub(super) fn encode(value: &impl Serialize) -> Result<String, CallError> {
    value.serialize(Walk { depth: 0, index: 0 }).map_err(CallError::result_invalid)?;
    // A custom `Serialize` may put anything in its error.
    serde_json::to_string(value).map_err(CallError::internal)
}

/// As [`encode`], at the end of `json`.
pub(super) fn encode_into(value: &impl Serialize, json: &mut Vec<u8>) -> Result<(), CallError> {
    value.serialize(Walk { depth: 0, index: 0 }).map_err(CallError::result_invalid)?;
    json.reserve(128);
    serde_json::to_writer(json, value).map_err(CallError::internal)
}

#[derive(Debug)]
struct Flaw(Box<(Vec<String>, &'static str)>);

impl Flaw {
    #[cold]
    fn new(reason: &'static str) -> Self {
        Self(Box::new((Vec::new(), reason)))
    }

    #[cold]
    fn inside(mut self, step: &dyn Display) -> Self {
        self.0.0.push(step.to_string());
        self
    }
}

impl Display for Flaw {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (steps, reason) = &*self.0;
        steps.iter().rev().take(16).try_for_each(|step| write!(formatter, "/{step}"))?;
        write!(formatter, "{}{reason}", if steps.is_empty() { "" } else { ": " })
    }
}

impl std::error::Error for Flaw {}

impl ser::Error for Flaw {
    fn custom<T: Display>(cause: T) -> Self {
        tracing::error!("serde refused a result: {cause}");
        Self::new("serde could not write it")
    }
}

#[derive(Clone, Copy)]
struct Walk {
    depth: usize,
    index: usize,
}

type Walked<T = ()> = Result<T, Flaw>;

impl Walk {
    #[inline]
    fn enter(self) -> Walked<Self> {
        match self.depth < MAX_DEPTH {
            true => Ok(Self { depth: self.depth + 1, index: 0 }),
            false => Err(Flaw::new("it is nested deeper than 125 levels")),
        }
    }

    #[inline]
    fn integer(magnitude: u128) -> Walked {
        match magnitude <= MAX_SAFE_INTEGER.unsigned_abs().into() {
            true => Ok(()),
            false => Err(Flaw::new("an integer is past ±(2^53 - 1); send it as `AsString`")),
        }
    }

    fn element<T: Serialize + ?Sized>(&mut self, value: &T) -> Walked {
        self.index += 1;
        value.serialize(*self).map_err(|flaw| flaw.inside(&(self.index - 1)))
    }

    #[cold]
    fn digits<T: Serialize + ?Sized>(self, digits: &T) -> Walked {
        let digits = serde_json::to_value(digits).map_err(<Flaw as ser::Error>::custom)?;
        match digits.as_str().unwrap_or_default().trim_start_matches('-') {
            float if float.contains(['.', 'e', 'E']) => {
                self.serialize_f64(float.parse().unwrap_or(f64::NAN))
            }
            integer => Self::integer(integer.parse().unwrap_or(u128::MAX)),
        }
    }

    #[inline]
    fn field<T: Serialize + ?Sized>(&self, key: &'static str, value: &T) -> Walked {
        if key == DIGITS {
            return self.digits(value);
        }
        value.serialize(*self).map_err(|flaw| flaw.inside(&key))
    }
}

macro_rules! walk {
    ($($name:ident($($argument:pat_param = $ty:ty),*) -> $out:ty = |$this:pat_param| $body:expr;)*) => {$(
        #[inline]
        fn $name(self, $($argument: $ty),*) -> Walked<$out> {
            let $this = self;
            $body
        }
    )*};
}

macro_rules! always_exact {
    ($($name:ident($($ty:ty),*)),*) => { walk! { $($name($(_ = $ty),*) -> () = |_| Ok(());)* } };
}

type Name = &'static str;

impl Serializer for Walk {
    type Ok = ();
    type Error = Flaw;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    always_exact! {
        serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]),
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32),
        serialize_none(), serialize_unit(), serialize_unit_struct(Name),
        serialize_unit_variant(Name, u32, Name)
    }

    walk! {
        serialize_i64(value = i64) -> () = |_| Self::integer(value.unsigned_abs().into());
        serialize_u64(value = u64) -> () = |_| Self::integer(value.into());
        serialize_i128(value = i128) -> () = |_| Self::integer(value.unsigned_abs());
        serialize_u128(value = u128) -> () = |_| Self::integer(value);
        serialize_f32(value = f32) -> () = |walk| walk.serialize_f64(value.into());
        serialize_f64(value = f64) -> () = |_| match value.is_finite() {
            true => Ok(()),
            false => Err(Flaw::new("a number is NaN or infinite")),
        };
        serialize_seq(_ = Option<usize>) -> Self = |walk| walk.enter();
        serialize_map(_ = Option<usize>) -> Self = |walk| walk.enter();
        serialize_tuple(_ = usize) -> Self = |walk| walk.enter();
        serialize_struct(_ = Name, _ = usize) -> Self = |walk| walk.enter();
        serialize_tuple_struct(_ = Name, _ = usize) -> Self = |walk| walk.enter();
        serialize_tuple_variant(_ = Name, _ = u32, _ = Name, _ = usize) -> Self = |walk| walk.enter()?.enter();
        serialize_struct_variant(_ = Name, _ = u32, _ = Name, _ = usize) -> Self = |walk| walk.enter()?.enter();
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Walked {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Walked {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        key: Name,
        value: &T,
    ) -> Walked {
        self.enter()?.field(key, value)
    }

    fn collect_str<T: Display + ?Sized>(self, _: &T) -> Walked {
        Ok(())
    }
}

macro_rules! compound {
    ($($kind:ident::$method:ident($($key:ident)?) => $step:ident;)*) => {$(
        impl ser::$kind for Walk {
            type Ok = ();
            type Error = Flaw;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: Name,)? value: &T) -> Walked {
                self.$step($($key,)? value)
            }

            fn end(self) -> Walked {
                Ok(())
            }
        }
    )*};
}

compound! {
    SerializeSeq::serialize_element() => element;
    SerializeTuple::serialize_element() => element;
    SerializeTupleStruct::serialize_field() => element;
    SerializeTupleVariant::serialize_field() => element;
    SerializeStruct::serialize_field(key) => field;
    SerializeStructVariant::serialize_field(key) => field;
}

impl ser::SerializeMap for Walk {
    type Ok = ();
    type Error = Flaw;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Walked {
        self.field("*", key)
    }

    // A map's keys are data, which a refusal does not repeat.
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Walked {
        self.field("*", value)
    }

    fn end(self) -> Walked {
        Ok(())
    }
}
