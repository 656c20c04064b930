//! `semver` and `semverCompare`, and the version that templates get.

use crate::Param::{self, String};
use crate::semver::{Constraints, Version};
use crate::{Args, Error, Function, Json, Object, Result, Str, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("semver", &[String], |_, a| {
        Ok(Value::object(Handle { version: Version::parse(&a.text(0))?, is_pointer: true }))
    }),
    Function::new("semverCompare", &[String, String], |e, a| {
        e.budget.spend(a.string(0).len())?;
        let constraints = Constraints::parse(&a.text(0))?;
        Ok(constraints.matches(&Version::parse(&a.text(1))?).into())
    }),
];

const POINTER: &str = "*semver.Version";
const OTHER: &[Param] = &[Param::Object(POINTER)];

const METHODS: &[Function] = &[
    Function::new("Original", &[], |_, a| Ok(version(a, 0)?.original().into())),
    Function::new("Compare", OTHER, |_, a| Ok(Value::Int(order(a)? as i64))),
    Function::new("Equal", OTHER, |_, a| Ok(order(a)?.is_eq().into())),
    Function::new("LessThan", OTHER, |_, a| Ok(order(a)?.is_lt().into())),
    Function::new("LessThanEqual", OTHER, |_, a| Ok(order(a)?.is_le().into())),
    Function::new("GreaterThan", OTHER, |_, a| Ok(order(a)?.is_gt().into())),
    Function::new("GreaterThanEqual", OTHER, |_, a| Ok(order(a)?.is_ge().into())),
    Function::new("String", &[], |_, a| Ok(version(a, 0)?.to_string().into())),
    Function::new("Major", &[], |_, a| Ok(Value::Uint64(version(a, 0)?.major()))),
    Function::new("Minor", &[], |_, a| Ok(Value::Uint64(version(a, 0)?.minor()))),
    Function::new("Patch", &[], |_, a| Ok(Value::Uint64(version(a, 0)?.patch()))),
    Function::new("Prerelease", &[], |_, a| Ok(version(a, 0)?.prerelease().into())),
    Function::new("Metadata", &[], |_, a| Ok(version(a, 0)?.metadata().into())),
    Function::new("IncMajor", &[], |_, a| increment(version(a, 0)?, 0)),
    Function::new("IncMinor", &[], |_, a| increment(version(a, 0)?, 1)),
    Function::new("IncPatch", &[], |_, a| increment(version(a, 0)?, 2)),
    Function::new("SetPrerelease", &[String], |_, a| {
        derived(Version { prerelease: a.text(1).into(), ..version(a, 0)?.clone() })
    }),
    Function::new("SetMetadata", &[String], |_, a| {
        derived(Version { metadata: a.text(1).into(), ..version(a, 0)?.clone() })
    }),
];

/// How many of the first [`METHODS`] only a pointer has.
const POINTER_METHODS: usize = 7;

struct Handle {
    version: Version,
    is_pointer: bool,
}

impl Object for Handle {
    fn type_name(&self) -> &'static str {
        if self.is_pointer { POINTER } else { "semver.Version" }
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        let version = &self.version;
        vec![
            ("major", Value::Uint64(version.major())),
            ("minor", Value::Uint64(version.minor())),
            ("patch", Value::Uint64(version.patch())),
            ("pre", version.prerelease().into()),
            ("metadata", version.metadata().into()),
            ("original", version.original().into()),
        ]
    }

    fn methods(&self) -> &'static [Function] {
        if self.is_pointer { METHODS } else { &METHODS[POINTER_METHODS..] }
    }

    fn display(&self) -> Option<Str> {
        Some(self.version.to_string().into())
    }

    fn json(&self) -> Json {
        Json::Value(self.version.to_string().into())
    }
}

fn version(args: Args<'_>, position: usize) -> Result<&Version> {
    Ok(&args.object::<Handle>(position)?.version)
}

fn order(args: Args) -> Result<std::cmp::Ordering> {
    Ok(version(args, 0)?.cmp(version(args, 1)?))
}

fn increment(version: &Version, position: usize) -> Result<Value> {
    let mut numbers = version.numbers;
    // The patch after a prerelease is its release.
    let step = u64::from(position < 2 || version.prerelease().is_empty());
    numbers[position] = (numbers[position].checked_add(step))
        .ok_or_else(|| Error::new("version increment would overflow uint64"))?;
    numbers[position + 1..].fill(0);
    derived(Version { numbers, prerelease: "".into(), metadata: "".into(), ..version.clone() })
}

fn derived(changed: Version) -> Result<Value> {
    let prefix = if changed.original().starts_with('v') { "v" } else { "" };
    let version = Version::parse(&format!("{prefix}{changed}"))?;
    Ok(Value::object(Handle { version, is_pointer: false }))
}
