//! bcrypt, and the Master Password algorithm.

use base64::Engine as _;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use rand::RngExt;
use sha2::Sha256;

use crate::Param::{self, Uint32};
use crate::slow::{BCRYPT_COST, Job, SLOW_STEPS};
use crate::{Args, Error, Function, Result, State, Value};

const TEXT: Param = Param::String;

// Sprig returns these error messages as the result.
pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("bcrypt", &[TEXT], |s, a| Ok(bcrypt(s, a.string(0))?.into())),
    Function::new("htpasswd", &[TEXT, TEXT], |s, a| match a.string(0).as_bytes() {
        user if user.contains(&b':') => Ok([b"invalid username: ", user].concat().into()),
        user => Ok([user, b":", bcrypt(s, a.string(1))?.as_bytes()].concat().into()),
    }),
    Function::new("derivePassword", &[Uint32, TEXT, TEXT, TEXT, TEXT], derive),
];

fn bcrypt(state: &mut State, password: &[u8]) -> Result<String> {
    const MAX_LENGTH: usize = 72;
    const BASE64: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::BCRYPT, NO_PAD);
    if password.len() > MAX_LENGTH {
        let cause = "bcrypt: password length exceeds 72 bytes";
        return Ok(format!("failed to encrypt string with bcrypt: {cause}"));
    }
    state.spend_on_job()?;
    let salt = state.generator()?.random();
    let password = password.iter().copied().chain([0]).take(MAX_LENGTH).collect();
    let mut hash =
        state.environment.jobs.result(Job::Hash { salt, password }, state.limits().threads)?;
    // bcrypt's text format omits the last byte.
    hash.pop();
    Ok(format!("$2a${BCRYPT_COST}${}{}", BASE64.encode(salt), BASE64.encode(hash)))
}

/// The templates of a password type. Each letter is a class of [`characters`].
fn templates(password_type: &[u8]) -> Option<Vec<&'static str>> {
    let templates = match password_type {
        b"maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        b"long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv \
             CvccCvcvCvcvno CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc \
             CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno \
             CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc \
             CvccCvcvCvccno"
        }
        b"medium" => "CvcnoCvc CvcCvcno",
        b"short" => "Cvcn",
        b"basic" => "aaanaaan aannaaan aaannaaa",
        b"pin" => "nnnn",
        _ => return None,
    };
    Some(templates.split(' ').collect())
}

fn characters(class: u8) -> &'static [u8] {
    match class {
        b'C' => b"BCDFGHJKLMNPQRSTVWXYZ",
        b'c' => b"bcdfghjklmnpqrstvwxyz",
        b'v' => b"aeiou",
        b'a' => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
        b'n' => b"0123456789",
        b'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
    }
}

fn derive(state: &mut State, args: Args) -> Result<Value> {
    let Some(templates) = templates(args.string(1)) else {
        return Ok([b"cannot find password template ", args.string(1).as_bytes()].concat().into());
    };
    state.budget.spend(2 * SLOW_STEPS)?;
    state.environment.jobs.end_trial()?;
    let seed = site_seed(args.string(2), args.string(3), args.string(4), args.int(0) as u32);
    let [choice, seed @ ..] = seed.ok_or_else(|| Error::new("failed to derive password"))?;
    let template = templates[usize::from(choice) % templates.len()];
    let pick =
        |(class, byte): (u8, u8)| characters(class)[usize::from(byte) % characters(class).len()];
    Ok(template.bytes().zip(seed).map(pick).collect::<Vec<u8>>().into())
}

fn site_seed(password: &[u8], user: &[u8], site: &[u8], counter: u32) -> Option<[u8; 32]> {
    let scoped = |name: &[u8]| {
        [b"com.lyndir.masterpassword", &(name.len() as u32).to_be_bytes()[..], name].concat()
    };
    let mut key = [0; 64];
    scrypt::scrypt(password, &scoped(user), &scrypt::Params::new(15, 8, 2).ok()?, &mut key).ok()?;
    let mac = Hmac::<Sha256>::new_from_slice(&key).ok()?;
    let mac = mac.chain_update(scoped(site)).chain_update(counter.to_be_bytes());
    Some(mac.finalize().into_bytes().into())
}
