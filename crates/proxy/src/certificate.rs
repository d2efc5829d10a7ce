//! Reads certificates. Nothing here says whether one is to be believed.

use std::{fmt, net::IpAddr, str::FromStr};

use aws_lc_rs::digest::{SHA256, digest};
use rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer, pem::PemObject};
use url::Url;
use x509_cert::{
    Certificate, TbsCertificate,
    der::{AnyRef, Decode, Encode, Reader, SliceReader, oid::db::rfc5280::ID_AD_CA_ISSUERS},
    ext::pkix::{AuthorityInfoAccessSyntax, SubjectAltName, name::GeneralName},
};

/// How DER begins a member that is tagged `[0]`.
const FIRST_TAG: u8 = 0xa0;

/// The SHA-256 of a whole certificate, as browsers and `openssl x509 -fingerprint -sha256` show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint([u8; 32]);

#[derive(Debug, thiserror::Error)]
#[error("a fingerprint is the 64 hexadecimal digits of a certificate's SHA-256, with or without colons")]
pub struct FingerprintError;

impl Fingerprint {
    pub fn of(certificate: &[u8]) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(digest(&SHA256, certificate).as_ref());
        Self(bytes)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(|byte| format!("{byte:02X}")).join(":"))
    }
}

/// Also takes openssl's whole line.
impl FromStr for Fingerprint {
    type Err = FingerprintError;

    fn from_str(text: &str) -> Result<Self, FingerprintError> {
        let digits = text.rsplit('=').next().unwrap_or_default().chars();
        let digits = digits.filter(|c| *c != ':' && !c.is_whitespace()).map(|c| Some(c.to_digit(16)? as u8));
        let digits = digits.collect::<Option<Vec<_>>>().ok_or(FingerprintError)?;
        let (pairs, []) = digits.as_chunks::<2>() else { return Err(FingerprintError) };
        let bytes = Vec::from_iter(pairs.iter().map(|[high, low]| high << 4 | low));
        bytes.try_into().map(Self).map_err(|_| FingerprintError)
    }
}

/// What a certificate says of itself. Anybody can write any of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claims {
    pub subject: String,
    pub issuer: String,
    pub names: Vec<String>,
    /// In seconds since 1970.
    pub expires: Option<i64>,
}

impl Claims {
    pub(crate) fn of(certificate: &[u8]) -> Self {
        let Some(read) = parsed(certificate) else { return Self::default() };
        let names = read.get::<SubjectAltName>().ok().flatten();
        let names = names.into_iter().flat_map(|(_, names)| names.0).filter_map(|name| match name {
            GeneralName::DnsName(name) => Some(name.as_str().to_owned()),
            GeneralName::IpAddress(bytes) => {
                let short = <[u8; 4]>::try_from(bytes.as_bytes()).map(IpAddr::from);
                Some(short.or(<[u8; 16]>::try_from(bytes.as_bytes()).map(IpAddr::from)).ok()?.to_string())
            }
            _ => None,
        });
        Self {
            subject: read.subject.to_string(),
            issuer: read.issuer.to_string(),
            names: names.collect(),
            expires: read.validity.not_after.to_unix_duration().as_secs().try_into().ok(),
        }
    }
}

fn parsed(certificate: &[u8]) -> Option<TbsCertificate> {
    Certificate::from_der(certificate).ok().map(|read| read.tbs_certificate)
}

pub(crate) fn public_key(certificate: &[u8]) -> Option<SubjectPublicKeyInfoDer<'static>> {
    Some(parsed(certificate)?.subject_public_key_info.to_der().ok()?.into())
}

/// Where the certificate says that its issuer's can be had.
pub(crate) fn issuer_addresses(certificate: &[u8]) -> Vec<Url> {
    let list = parsed(certificate).and_then(|read| read.get::<AuthorityInfoAccessSyntax>().ok()?);
    let addresses = list.into_iter().flat_map(|(_, list)| list.0).filter_map(|it| match it.access_location {
        GeneralName::UniformResourceIdentifier(address) if it.access_method == ID_AD_CA_ISSUERS => {
            address.as_str().parse().ok()
        }
        _ => None,
    });
    addresses.collect()
}

/// Authorities publish theirs as DER, as a PKCS #7 bundle, or as PEM.
pub(crate) fn certificates_in(file: &[u8]) -> Vec<CertificateDer<'static>> {
    let binary = [file].into_iter().chain(bundled(file).unwrap_or_default()).map(|it| it.to_vec().into());
    let all = binary.chain(CertificateDer::pem_slice_iter(file).map_while(Result::ok));
    all.filter(|certificate: &CertificateDer| parsed(certificate).is_some()).collect()
}

/// `ContentInfo { type, [0] SignedData { version, digests, content, [0] certificates, … } }`
fn bundled(file: &[u8]) -> Option<Vec<&[u8]>> {
    let content = |whole| AnyRef::from_der(whole).ok().map(AnyRef::value);
    let certificates = (0..2).try_fold(file, |sequence, _| {
        content(members(content(sequence)?).find(|member| member.starts_with(&[FIRST_TAG]))?)
    })?;
    Some(members(certificates).collect())
}

/// Each whole value in a row of them.
fn members(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut reader = SliceReader::new(row).ok();
    std::iter::from_fn(move || reader.as_mut()?.tlv_bytes().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_is_read_as_people_paste_it_and_only_whole() {
        let fingerprint = Fingerprint::of(b"abc");
        let shown = fingerprint.to_string();
        assert!(shown.starts_with("BA:78:16:BF:"));
        let bare = shown.replace(':', "").to_lowercase();
        for text in [&shown, &bare, &shown.replace(':', " "), &format!("sha256 Fingerprint={shown}\n")] {
            assert_eq!(text.parse::<Fingerprint>().unwrap(), fingerprint);
        }
        for text in ["", &bare[1..], &bare[2..], &format!("{bare}00"), &bare.replace('b', "g")] {
            assert!(text.parse::<Fingerprint>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_damaged_file_yields_only_whole_certificates_that_are_in_it() {
        let made = rcgen::generate_simple_self_signed(["nas.example".into(), "::1".into()]).unwrap().cert;
        assert_eq!(Claims::of(made.der()).names, ["nas.example", "::1"]);
        let wrapped = |tag: u8, parts: &[&[u8]]| {
            let content = parts.concat();
            [&[tag, 0x82], &(content.len() as u16).to_be_bytes()[..], &content].concat()
        };
        let both = wrapped(0xa0, &[made.der(), made.der()]);
        let signed = wrapped(0x30, &[b"\x02\x01\x01\x31\x00\x30\x00", &both]);
        let bundle = wrapped(0x30, &[b"\x06\x01\x01", &wrapped(0xa0, &[&signed])]);
        assert_eq!(certificates_in(&bundle), [made.der().clone(), made.der().clone()]);
        assert_eq!(certificates_in(&b"\x30\x80".repeat(32 << 10)), []);

        let mut random = fastrand::Rng::with_seed(17);
        for whole in [made.der().to_vec(), bundle].iter().cycle().take(2_000) {
            let mut file = whole.clone();
            for _ in 0..random.usize(1..4) {
                file[random.usize(..whole.len())] = random.u8(..);
            }
            file.truncate(random.usize(..8 * whole.len()));
            drop((Claims::of(&file), issuer_addresses(&file), public_key(&file)));
            for found in certificates_in(&file) {
                assert!(
                    file.windows(found.len()).any(|part| part == &*found) && public_key(&found).is_some()
                );
            }
        }
    }
}
