//! Go's values as templates see them.

mod entries;
mod list;
mod map;
pub(crate) mod memory;
mod object;
mod string;

use std::any::Any;
use std::fmt;
use std::rc::Rc;

pub use entries::Entries;
pub use list::{List, ListType};
pub(crate) use map::Cycles;
pub use map::{Element, Map, MapId, MapType};
pub use object::{Json, Object};
pub use string::Str;

/// A Go value. Cloning shares it, as assigning does in Go.
#[derive(Clone, Default)]
pub enum Value {
    /// `nil`, which is also the value of a missing key.
    #[default]
    Nil,
    /// `bool`.
    Bool(bool),
    /// `int`, the type of an integer literal.
    Int(i64),
    /// `int64`, which Sprig's arithmetic returns.
    Int64(i64),
    /// `uint64`.
    Uint64(u64),
    /// `uint8`.
    Byte(u8),
    /// `float64`.
    Float(f64),
    /// `string`.
    String(Str),
    /// `[]uint8`.
    Bytes(Rc<Str>),
    /// Any other slice.
    List(List),
    /// A map with string keys.
    Map(Map),
    /// A struct, a pointer to one, or a named number.
    Object(Rc<dyn Object>),
}

impl Value {
    /// Wraps an object.
    pub fn object(object: impl Object) -> Self {
        Self::Object(Rc::new(object))
    }

    /// Creates a `[]byte`.
    pub fn bytes(bytes: impl Into<Str>) -> Self {
        Self::Bytes(Rc::new(bytes.into()))
    }

    /// Whether it is the untyped nil. A nil map or slice is not.
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    /// Returns the string, if it is one.
    pub fn as_string(&self) -> Option<&Str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// Returns the list, if it is one.
    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    /// Returns the map, if it is one.
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// Returns the object, if it is a `T`.
    pub fn as_object<T: Object>(&self) -> Option<&T> {
        let Self::Object(object) = self else { return None };
        (object.as_ref() as &dyn Any).downcast_ref()
    }

    /// Returns the value of any integer type.
    pub(crate) fn as_integer(&self) -> Option<i128> {
        match self {
            Self::Int(number) | Self::Int64(number) => Some((*number).into()),
            Self::Uint64(number) => Some((*number).into()),
            Self::Byte(number) => Some((*number).into()),
            Self::Object(object) => object.underlying()?.as_integer(),
            _ => None,
        }
    }

    /// Whether `if` treats it as true. This is the opposite of Sprig's `empty`.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) | Self::Int64(number) => *number != 0,
            Self::Uint64(number) => *number != 0,
            Self::Byte(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::String(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Object(object) => object.underlying().is_none_or(|number| number.is_true()),
        }
    }

    /// The Go type name, as `%T` prints it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Int64(_) => "int64",
            Self::Uint64(_) => "uint64",
            Self::Byte(_) => "uint8",
            Self::Float(_) => "float64",
            Self::String(_) => "string",
            Self::Bytes(_) => "[]uint8",
            Self::List(list) => list.of_type().name,
            Self::Map(map) => map.of_type().name,
            Self::Object(object) => object.type_name(),
        }
    }

    /// The Go kind, as `kindOf` prints it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Nil => "invalid",
            Self::Bytes(_) | Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Object(object) => match object.underlying() {
                Some(number) => number.kind(),
                None if object.type_name().starts_with('*') => "ptr",
                None => "struct",
            },
            scalar => scalar.type_name(),
        }
    }

    /// A copy that shares no map with this value.
    ///
    /// It recurses: check a value from a template with [`crate::State::measure`] first.
    #[must_use]
    pub fn deep_copy(&self) -> Self {
        match self {
            Self::Map(map) => Self::Map(map.deep_copy()),
            Self::List(list) if !list.is_empty() => {
                List::typed(list.of_type(), list.iter().map(Self::deep_copy).collect()).into()
            }
            other => other.clone(),
        }
    }
}

/// Formats like Go's `%v`. It recurses, like [`Value::deep_copy`].
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::fmt::to_string(self).lossy())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({self})", self.type_name())
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.borrow().iter()).finish()
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

value_from! {
    bool => Bool,
    f64 => Float,
    Str => String,
    &str => String,
    String => String,
    &[u8] => String,
    Vec<u8> => String,
    List => List,
    Map => Map,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_a_value_deeper_than_the_stack_frees_its_memory() {
        let before = memory::used();
        let mut value = Value::from("a string that is too long to be inline");
        for _ in 0..250_000 {
            let list = Value::from(List::new(vec![value.clone(), value]));
            value = Map::from_iter([("a", list.clone()), ("b", list)]).into();
        }
        assert!(memory::used() > before);
        drop(value);
        assert_eq!(memory::used(), before);
    }

    #[test]
    fn cyclic_maps_are_freed_when_the_render_ends() {
        let before = memory::used();
        let environment = crate::Environment::new(&[]);
        let mut state = crate::State::new(&environment, crate::Options::default());
        let source = "{{ range 100 }}{{ $a := dict }}{{ $_ := set $a `a` (list $a) }}\
{{ $b := dict }}{{ $_ := merge $b (dict `b` $b) }}{{ end }}";
        state.render_text(&source.into(), &Value::Nil).unwrap();
        assert!(memory::used() > before);
        drop(state);
        drop(environment);
        assert_eq!(memory::used(), before);
    }

    #[test]
    fn a_copy_with_fewer_keys_takes_less_memory() {
        let map = Map::from_iter((0..100).map(|key| (key.to_string(), true)));
        let (before, mut entries) = (memory::used(), map.borrow().clone());
        (1..100).for_each(|key| _ = entries.remove(&key.to_string().into()));
        let _copy = Map::from(entries);
        assert!(memory::used() - before < 256);
    }

    #[test]
    fn strings_sort_by_their_bytes_at_any_length() {
        let long = "a".repeat(30);
        let short = ["", "\0", "a", "a\0", "aaaaaaaaa", "aaaaaaaab", "b", "é"];
        let texts = [&short[..], &[&long[..21], &long[..22], &long[..23], &long]].concat();
        for &a in &texts {
            for &b in &texts {
                let (x, y) = (Str::from(a), Str::from(b));
                assert_eq!((x.cmp(&y), x == y), (a.cmp(b), a == b), "{a:?} and {b:?}");
            }
        }
    }
}
