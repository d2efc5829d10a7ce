"""Certificates that trustme does not make: self-signed ones, and those that say where their issuer's is."""

import datetime
from dataclasses import dataclass
from typing import Self

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import AuthorityInformationAccessOID, NameOID


@dataclass(frozen=True)
class Identity:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def of(cls, authority: trustme.CA) -> Self:
        key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        return cls(x509.load_pem_x509_certificate(authority.cert_pem.bytes()), key)

    @property
    def der(self) -> bytes:
        return self.certificate.public_bytes(Encoding.DER)

    @property
    def pem(self) -> bytes:
        return self.certificate.public_bytes(Encoding.PEM)

    @property
    def fingerprint(self) -> str:
        return self.certificate.fingerprint(hashes.SHA256()).hex(":").upper()

    @property
    def alone(self) -> trustme.LeafCert:
        """For a site that shows no other certificate with it."""
        form = serialization.PrivateFormat.PKCS8
        return trustme.LeafCert(
            self.key.private_bytes(Encoding.PEM, form, serialization.NoEncryption()), self.pem, []
        )


def issue(name: str, by: Identity | None = None, issuer_at: str = "", is_authority: bool = False) -> Identity:
    """Self-signed, unless it is `by` another."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]), datetime.timedelta(days=1)
    draft = x509.CertificateBuilder(
        by.certificate.subject if by else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        (now - day).replace(tzinfo=None),
        (now + day).replace(tzinfo=None),
    )
    draft = draft.add_extension(x509.BasicConstraints(is_authority, None), critical=True)
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
    if issuer_at:
        method, address = AuthorityInformationAccessOID.CA_ISSUERS, x509.UniformResourceIdentifier(issuer_at)
        access = x509.AuthorityInformationAccess([x509.AccessDescription(method, address)])
        draft = draft.add_extension(access, critical=False)
    return Identity(draft.sign(by.key if by else key, hashes.SHA256()), key)
