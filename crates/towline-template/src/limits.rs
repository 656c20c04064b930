//! Resource limits, which stop a runaway template from crashing or hanging the process.

use towline_x509::Threads;

use crate::value::memory;
use crate::{Error, Result, Value};

const MIB: usize = 1 << 20;

/// The stack to allow for each level of a function that walks a value.
const STACK_PER_LEVEL: usize = 1024;

/// How many bytes can be copied or scanned in the time of one step.
pub(crate) const BYTES_PER_STEP: usize = 32;

/// The resources that one render may use. The defaults are far above what real charts need.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The stack that may be used below the caller's frame. Leave a quarter of the real stack spare.
    ///
    /// The default of 1 MiB is safe on a thread of Rust's default size, but too small for the 1,000
    /// nested includes that Helm allows. A host that knows its stack size should set this.
    pub stack_bytes: usize,
    /// How deep templates may call each other, and how deep actions and values may nest.
    pub depth: usize,
    /// The total work of all templates. A loop iteration costs two steps, and a call five or more.
    pub steps: u64,
    /// The maximum length of a string, including the output of a template.
    pub string_bytes: usize,
    /// The maximum length of a list, and the maximum item count of a value that is printed or copied.
    pub list_items: usize,
    /// The maximum memory for all strings, lists, maps and newly parsed templates together.
    pub memory_bytes: usize,
    /// The threads that generate RSA keys and password hashes. By default, only the calling one does.
    pub threads: Threads,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            stack_bytes: MIB,
            // Helm lets a file include a template that includes itself 1,000 times.
            depth: 1002,
            steps: 100_000_000,
            string_bytes: 64 * MIB,
            list_items: 2_000_000,
            memory_bytes: 512 * MIB,
            threads: |work| work(),
        }
    }
}

impl Limits {
    #[inline]
    pub(crate) fn check_string(&self, bytes: usize) -> Result<()> {
        if bytes > self.string_bytes { Err(self.string_too_long()) } else { Ok(()) }
    }

    /// Checks the item count of a value, summed over all its levels.
    #[inline]
    pub(crate) fn check_items(&self, items: usize) -> Result<()> {
        if items > self.list_items + 1 { Err(self.value_too_large()) } else { Ok(()) }
    }

    #[cold]
    fn string_too_long(&self) -> Error {
        let max = format_size(self.string_bytes);
        Error::limit(format!("a string would exceed the limit of {max}"))
            .with_help("check the count or width, and any loop that grows the string")
    }

    #[cold]
    fn value_too_large(&self) -> Error {
        let max = self.list_items;
        Error::limit(format!("a value exceeds the limit of {max} items"))
            .with_help("look for a loop that repeatedly nests two copies of a list or dict")
    }
}

/// Tracks one render's use of its [`Limits`].
pub(crate) struct Budget {
    pub(crate) limits: Limits,
    steps_left: u64,
    stack_base: usize,
    /// The memory already in use on this thread when the render started.
    memory_base: usize,
}

#[inline]
fn stack_position() -> usize {
    let marker = 0_u8;
    (&raw const marker).addr()
}

impl Budget {
    pub(crate) fn new(limits: Limits) -> Self {
        let (stack_base, memory_base) = (stack_position(), memory::used());
        Self { limits, steps_left: limits.steps, stack_base, memory_base }
    }

    /// Measures stack use from the caller's frame.
    pub(crate) fn mark_stack(&mut self) {
        self.stack_base = stack_position();
    }

    #[inline]
    fn stack_left(&self) -> usize {
        self.limits.stack_bytes.saturating_sub(self.stack_base.abs_diff(stack_position()))
    }

    #[inline]
    pub(crate) fn check_stack(&self) -> Result<()> {
        if self.stack_left() == 0 { Err(self.out_of_stack()) } else { Ok(()) }
    }

    /// How many levels of a value can be walked from here.
    pub(crate) fn value_depth(&self) -> usize {
        self.limits.depth.min(self.stack_left() / STACK_PER_LEVEL)
    }

    #[inline]
    pub(crate) fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps_left = self.steps_left.saturating_sub(steps as u64);
        if self.steps_left == 0 { Err(self.out_of_steps()) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn spent(&self) -> u64 {
        self.limits.steps - self.steps_left
    }

    #[inline]
    pub(crate) fn check_string(&self, bytes: usize) -> Result<()> {
        self.limits.check_string(bytes)
    }

    pub(crate) fn check_list(&self, items: usize) -> Result<()> {
        let max = self.limits.list_items;
        if items <= max {
            return Ok(());
        }
        Err(Error::limit(format!("a list would exceed the limit of {max} items"))
            .with_help("check the count, and any loop that makes the list grow"))
    }

    /// Checks a function's result, and charges for the memory allocated since `used_before`.
    #[inline]
    pub(crate) fn check_result(&mut self, result: &Value, used_before: usize) -> Result<()> {
        let used = memory::used();
        if used <= used_before {
            return Ok(());
        }
        match result {
            Value::String(text) => self.check_string(text.len())?,
            Value::List(list) => self.check_list(list.len())?,
            _ => {}
        }
        self.check_memory(0)?;
        self.spend((used - used_before) / (4 * BYTES_PER_STEP))
    }

    /// Fails if allocating `more` bytes would exceed the memory limit.
    pub(crate) fn check_memory(&self, more: usize) -> Result<()> {
        let used = memory::used().saturating_sub(self.memory_base);
        if used.saturating_add(more) <= self.limits.memory_bytes {
            return Ok(());
        }
        let max = format_size(self.limits.memory_bytes);
        Err(Error::limit(format!("the templates exceed the memory limit of {max}"))
            .with_help("look for a loop that keeps adding to a list or a dict"))
    }

    /// See [`crate::State::measure`].
    pub(crate) fn measure(&mut self, value: &Value, bytes_per_step: usize) -> Result<()> {
        let total = self.size_of(value)?;
        self.check_string(total.text)?;
        self.spend(4 * total.items + total.text / bytes_per_step)
    }

    /// Like [`Self::measure`], for a deep copy. Strings are shared, so their length is free.
    pub(crate) fn measure_copy(&mut self, value: &Value) -> Result<()> {
        let total = self.size_of(value)?;
        self.check_memory(total.items * 4 * size_of::<Value>())?;
        self.spend(total.items)
    }

    fn size_of(&self, value: &Value) -> Result<ValueSize> {
        let mut total = ValueSize::default();
        self.add_size(value, self.value_depth(), &mut total).map(|()| total)
    }

    fn add_size(&self, value: &Value, depth_left: usize, total: &mut ValueSize) -> Result<()> {
        total.items += 1;
        let below = || depth_left.checked_sub(1).ok_or_else(|| self.value_too_deep());
        match value {
            Value::String(text) => total.add_text(text),
            Value::Bytes(bytes) => total.add_text(bytes),
            Value::List(list) => {
                for item in list.iter() {
                    self.add_size(item, below()?, total)?;
                }
            }
            Value::Map(map) => {
                for (key, item) in map.borrow().iter() {
                    total.add_text(key);
                    self.add_size(item, below()?, total)?;
                }
            }
            _ => {}
        }
        self.limits.check_items(total.items)
    }

    #[cold]
    pub(crate) fn value_too_deep(&self) -> Error {
        let max = self.value_depth();
        Error::limit(format!("a value contains itself, or nests deeper than {max} levels"))
            .with_help("do not `set` a dict into itself; `set` a `deepCopy` of it instead")
    }

    #[cold]
    pub(crate) fn calls_too_deep(&self) -> Error {
        let max = self.limits.depth;
        Error::limit(format!("templates call each other deeper than the limit of {max} levels"))
            .with_help(RECURSION_HELP)
    }

    #[cold]
    fn out_of_stack(&self) -> Error {
        let max = format_size(self.limits.stack_bytes);
        Error::limit(format!("template nesting exceeds the stack limit of {max}"))
            .with_help(RECURSION_HELP)
    }

    #[cold]
    fn out_of_steps(&self) -> Error {
        Error::limit(format!("rendering exceeds the limit of {} steps", self.limits.steps))
            .with_help("look for a loop or recursion that runs much longer than intended")
    }
}

const RECURSION_HELP: &str = "a recursive template needs a condition that stops the recursion";

#[derive(Default)]
struct ValueSize {
    items: usize,
    text: usize,
}

impl ValueSize {
    fn add_text(&mut self, text: &[u8]) {
        self.text = self.text.saturating_add(text.len());
    }
}

fn format_size(bytes: usize) -> String {
    if bytes.is_multiple_of(MIB) {
        format!("{} MiB", bytes / MIB)
    } else {
        format!("{} KiB", bytes / 1024)
    }
}
