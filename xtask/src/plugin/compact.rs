//! Writes a module anew, to be smaller and to have its busiest loops unrolled.
//!
//! gzip sees only 32 KiB back, so it finds the repeats among the copies of a generic function only if they stand
//! together: the functions are put in the order of their names. Writing the module anew also drops the linker's padding.

use std::collections::HashMap;
use std::convert::Infallible;

use anyhow::{Result, ensure};
use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{
    CodeSectionReader, CustomSectionReader, FunctionSectionReader, KnownCustom, Name, Parser,
    Payload,
};

use super::unroll::{is_busy, unroll};

pub(super) fn compact(module: &[u8]) -> Result<Vec<u8>> {
    let (imported, names) = functions(module)?;
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_by_key(|function| names[*function]);
    let indices = order.iter().zip(imported..).map(|(old, new)| (*old as u32 + imported, new));
    let mut reordering = Reordering { indices: indices.collect(), order, names };

    let mut compacted = Module::new();
    reordering.parse_core_module(&mut compacted, Parser::new(0), module)?;
    Ok(compacted.finish())
}

/// How many functions are imported, and the names of the module's own, which come after those.
fn functions(module: &[u8]) -> Result<(u32, Vec<&str>)> {
    let (mut own, mut names) = (0, Vec::new());
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::FunctionSection(section) => own = section.count() as usize,
            Payload::CustomSection(section) => {
                let KnownCustom::Name(parts) = section.as_known() else { continue };
                for part in parts {
                    if let Name::Function(namings) = part? {
                        names = namings.into_iter().collect::<Result<Vec<_>, _>>()?;
                    }
                }
            }
            _ => {}
        }
    }
    let names_all =
        names.len() >= own && names.iter().zip(0..).all(|(it, index)| it.index == index);
    ensure!(names_all, "the linker has not kept the name of every function");
    let imported = names.len() - own;
    Ok((imported as u32, names[imported..].iter().map(|naming| naming.name).collect()))
}

struct Reordering<'a> {
    /// For each new position among the module's own functions, the old one.
    order: Vec<usize>,
    /// From old to new, counting the imported functions, which keep theirs.
    indices: HashMap<u32, u32>,
    /// By old position.
    names: Vec<&'a str>,
}

impl Reencode for Reordering<'_> {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Result<u32, Error> {
        Ok(self.indices.get(&old).copied().unwrap_or(old))
    }

    fn parse_function_section(
        &mut self,
        new: &mut FunctionSection,
        old: FunctionSectionReader<'_>,
    ) -> Result<(), Error> {
        let types = old.into_iter().collect::<Result<Vec<_>, _>>()?;
        for function in &self.order {
            new.function(types[*function]);
        }
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        new: &mut CodeSection,
        old: CodeSectionReader<'_>,
    ) -> Result<(), Error> {
        let bodies = old.into_iter().collect::<Result<Vec<_>, _>>()?;
        for position in self.order.clone() {
            let mut function = self.new_function_with_parsed_locals(&bodies[position])?;
            let (mut reader, mut code) = (bodies[position].get_operators_reader()?, Vec::new());
            while !reader.eof() {
                code.push(self.parse_instruction(&mut reader)?);
            }
            for instruction in if is_busy(self.names[position]) { unroll(&code) } else { code } {
                function.instruction(&instruction);
            }
            new.function(&function);
        }
        Ok(())
    }

    fn parse_custom_section(
        &mut self,
        _: &mut Module,
        _: CustomSectionReader<'_>,
    ) -> Result<(), Error> {
        Ok(())
    }
}
