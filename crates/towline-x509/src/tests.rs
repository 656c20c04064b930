use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;

use super::*;

#[test]
fn pem_ignores_headers_whitespace_and_malformed_blocks() {
    let text = "-----BEGIN A-----\n!\n-----END A-----\n-----BEGIN B-----\nAQID\n-----END A-----\n\
                text -----BEGIN C-----\r\nName: value\r\n\r\n  AQ\n\nID\n-----END C-----";
    let blocks: Vec<_> = pem::blocks(text).map(|block| (block.label, block.contents)).collect();
    assert_eq!(blocks, [("C", vec![1, 2, 3])]);
}

#[test]
fn every_key_type_round_trips_and_signs_a_certificate_that_parses_back() {
    let random = &mut ChaCha20Rng::from_seed([1; 32]);
    let subject_key = PrivateKey::generate_p256(random);
    let alt_names = vec![AltName::Dns("a.example".into()), AltName::Ip([10, 0, 0, 1].into())];
    let params = CertificateParams {
        serial: [0xff; 16],
        subject: Name::utf8("leaf"),
        // The last second with a two-digit year, and the first with a four-digit year.
        not_before: 2_524_607_999,
        not_after: 2_524_608_000,
        extensions: vec![Extension::AltNames(alt_names.clone()), Extension::AuthorityKeyId(None)],
    };
    for key in [
        PrivateKey::generate_rsa(random, 2048, |work| work()),
        PrivateKey::generate_p256(random),
        PrivateKey::P384(p384::SecretKey::from_slice(&[1; 48]).unwrap()),
        PrivateKey::generate_ed25519(random),
    ] {
        let der = params.sign(&subject_key.public_key().unwrap(), &Name::utf8("ca"), &key);
        let parsed = Certificate::from_der(&der.unwrap()).unwrap();
        assert_eq!((parsed.not_before, parsed.not_after), (params.not_before, params.not_after));
        assert_eq!((parsed.issuer.to_string(), &parsed.alt_names), ("CN=ca".into(), &alt_names));
        assert!(parsed.matches_key(&subject_key) && !parsed.matches_key(&key));
        let [ca, impostor] = [&key, &subject_key].map(|key| {
            let ca = CertificateParams {
                subject: Name::utf8("ca"),
                extensions: vec![Extension::SubjectKeyId],
                ..params
            };
            let der = ca.sign(&key.public_key().unwrap(), &ca.subject, key);
            Certificate::from_der(&der.unwrap()).unwrap()
        });
        assert!(parsed.is_issued_by(&ca) && !parsed.is_issued_by(&impostor));
        for text in [key.to_traditional_pem().unwrap(), key.to_pkcs8_pem().unwrap()] {
            let block = pem::blocks(&text).next().unwrap();
            assert!(ca.matches_key(&PrivateKey::from_block(&block).unwrap()));
            assert!(ca.matches_key(&PrivateKey::from_der(&block.contents).unwrap()));
        }
    }
}
