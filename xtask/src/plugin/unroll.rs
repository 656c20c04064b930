//! Repeats the bodies of short loops, so that they pass their head less often.
//!
//! At the head of a loop, Helm's runtime leaves the module to look at its clock, which takes as long as a hundred
//! instructions. The compiler knows nothing of that, and unrolls little.

use wasm_encoder::BlockType::Empty;
use wasm_encoder::Instruction::{self, Block, Br, BrIf, BrTable, End, If, Loop};

/// Parts of the names of the functions whose loops turn most often in the getter. More would cost what it gains, as
/// the runtime validates all code at each start.
const BUSIEST: [&str; 11] = [
    "archive5write",
    "check_characters",
    "crc32_braid",
    "deflate_medium",
    "longest_match",
    "memcmp",
    "parse_whitespace",
    "plain_line",
    "6resize",
    "slice_contains",
    "slide_hash",
];

const MOST_COPIES: usize = 8;
/// Of all copies of one body.
const MOST_INSTRUCTIONS: usize = 800;

pub(super) fn is_busy(mangled_name: &str) -> bool {
    BUSIEST.iter().any(|part| mangled_name.contains(part))
}

pub(super) fn unroll<'a>(mut code: &[Instruction<'a>]) -> Vec<Instruction<'a>> {
    let mut unrolled = Vec::new();
    while let [first, rest @ ..] = code {
        code = rest;
        if !matches!(first, Loop(Empty)) {
            unrolled.push(first.clone());
            continue;
        }
        let length = with_depths(rest).take_while(|(_, depth)| depth.is_some()).count();
        unrolled.extend(repeat(&unroll(&rest[..length])));
        code = &rest[length + 1..];
    }
    unrolled
}

/// A loop with this body. The first turn stands before it, since many loops have no second.
fn repeat<'a>(body: &[Instruction<'a>]) -> Vec<Instruction<'a>> {
    let copies = (MOST_INSTRUCTIONS / body.len().max(1)).min(MOST_COPIES);
    if copies < 2 {
        return [&[Loop(Empty)], body, &[End]].concat();
    }
    // A branch to the head now leads to the next turn, and running off the end leads out of them all.
    let turn = [&[Block(Empty)], &two_blocks_deeper(body)[..], &[Br(2), End]].concat();
    let first = [&[Block(Empty)], &turn[..], &[End]].concat();
    let others = [&[Loop(Empty)], &vec![&turn[..]; copies].concat()[..], &[Br(0), End]].concat();
    [&[Block(Empty)], &first[..], &others, &[End]].concat()
}

/// Branches count the blocks that they leave, so those out of the body must count two more.
fn two_blocks_deeper<'a>(body: &[Instruction<'a>]) -> Vec<Instruction<'a>> {
    let moved = |(instruction, depth): (&Instruction<'a>, Option<u32>)| {
        let label = |label: &u32| if Some(*label) > depth { label + 2 } else { *label };
        match instruction {
            Br(to) => Br(label(to)),
            BrIf(to) => BrIf(label(to)),
            BrTable(table, otherwise) => {
                BrTable(table.iter().map(label).collect(), label(otherwise))
            }
            other => other.clone(),
        }
    };
    with_depths(body).map(moved).collect()
}

/// Each instruction with the number of blocks that are open after it, which is `None` past the enclosing one.
fn with_depths<'a, 'b>(
    code: &'b [Instruction<'a>],
) -> impl Iterator<Item = (&'b Instruction<'a>, Option<u32>)> {
    code.iter().scan(Some(0_u32), |depth, instruction| {
        *depth = match instruction {
            Block(_) | Loop(_) | If(_) => depth.map(|depth| depth + 1),
            End => depth.and_then(|depth| depth.checked_sub(1)),
            _ => *depth,
        };
        Some((instruction, *depth))
    })
}

#[cfg(test)]
mod tests {
    use wasm_encoder::Instruction::Nop;

    use super::*;

    fn text(code: &[Instruction<'_>]) -> String {
        format!("{code:?}").replace("(Empty)", "").replace([',', '[', ']'], "")
    }

    #[test]
    fn each_branch_keeps_its_meaning_in_every_copy() {
        let (own_block, head, outside) = (BrIf(0), BrIf(1), BrTable(vec![0, 2].into(), 3));
        let code = [Loop(Empty), If(Empty), own_block, head, outside, End, End, Nop];

        let turn = "Block If BrIf(0) BrIf(1) BrTable(0 4 5) End Br(2) End ";
        let all =
            format!("Block Block {turn}End Loop {}Br(0) End End Nop", turn.repeat(MOST_COPIES));
        assert_eq!(text(&unroll(&code)), all);
    }

    #[test]
    fn a_long_loop_stays_as_it_is() {
        let code = [vec![Loop(Empty)], vec![Nop; MOST_INSTRUCTIONS], vec![BrIf(0), End]].concat();
        assert_eq!(text(&unroll(&code)), text(&code));
    }
}
