use std::any::Any;

use super::{Str, Value};
use crate::Function;

/// A Go struct, a pointer to one, or a named number such as `time.Month`.
pub trait Object: Any {
    /// As `%T` prints it. A leading `*` makes it a pointer.
    fn type_name(&self) -> &'static str;

    /// The fields in the order of their declaration. Templates see those with a capital letter.
    fn fields(&self) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// Each gets the object as its first argument: see [`crate::Args::object`].
    fn methods(&self) -> &'static [Function] {
        &[]
    }

    /// What its `String` method returns, if it has one.
    fn display(&self) -> Option<Str> {
        None
    }

    /// What an action prints, which also finds a `String` method that only a pointer to it has.
    fn printed(&self) -> Option<Str> {
        self.display()
    }

    /// What `encoding/json` makes of it.
    fn json(&self) -> Json {
        Json::Fields(self.fields())
    }

    /// The number that a named number stands for.
    fn underlying(&self) -> Option<Value> {
        None
    }
}

/// The JSON form of an [`Object`].
pub enum Json {
    /// An object with these keys, in this order.
    Fields(Vec<(&'static str, Value)>),
    /// The same as this value.
    Value(Value),
}
