"""Certificate authorities and their leaves. Each `x.crt` has its key in `x.key`."""

import ipaddress
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from .files import write

RENEWAL_WINDOW = timedelta(days=120)


@dataclass(frozen=True)
class Authority:
    path: Path

    def ensure(self, name: str) -> None:
        if not self.path.exists():
            key = new_key()
            subject = _subject(f"{name}@{int(time.time())}", "")
            draft = _draft(subject, subject, key, 3650).add_extension(x509.BasicConstraints(True, None), critical=True)
            save(self.path, (_pem(draft.sign(key, hashes.SHA256())), key_pem(key)))

    def issue(self, user: str, group: str = "", hosts: Iterable[str] = ()) -> tuple[str, str]:
        """A certificate followed by its CA's, and its key."""
        ca = x509.load_pem_x509_certificate(self.path.read_bytes())
        ca_key = serialization.load_pem_private_key(self.path.with_suffix(".key").read_bytes(), None)
        assert isinstance(ca_key, ec.EllipticCurvePrivateKey)
        key = new_key()
        days = int(os.environ.get("CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS", 365))
        draft = _draft(_subject(user, group), ca.subject, key, days)
        usages = [ExtendedKeyUsageOID.CLIENT_AUTH]
        if names := _names(hosts):
            usages.append(ExtendedKeyUsageOID.SERVER_AUTH)
            draft = draft.add_extension(x509.SubjectAlternativeName(names), critical=False)
        draft = draft.add_extension(x509.ExtendedKeyUsage(usages), critical=False)
        draft = draft.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), False)
        return _pem(draft.sign(ca_key, hashes.SHA256())) + _pem(ca), key_pem(key)

    def renew(self, leaf: Path, user: str, group: str = "", hosts: Iterable[str] = ()) -> None:
        """Issues a leaf that is missing, near expiry, from another CA, or short of a name."""
        if leaf.exists() and leaf.read_text().endswith(self.path.read_text()):
            current = x509.load_pem_x509_certificate(leaf.read_bytes())
            lists = [each.value for each in current.extensions if isinstance(each.value, x509.SubjectAlternativeName)]
            named = set(_names(hosts)) <= {name for names in lists for name in names}
            if named and current.not_valid_after > datetime.utcnow() + RENEWAL_WINDOW:
                return
        save(leaf, self.issue(user, group, hosts))


def save(path: Path, pair: Iterable[str]) -> Path:
    certificate, key = pair
    write(path.with_suffix(".key"), key)
    return write(path, certificate, 0o644)


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def key_pem(key: ec.EllipticCurvePrivateKey) -> str:
    layout = serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption()).decode()


def _pem(certificate: x509.Certificate) -> str:
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


def _subject(user: str, group: str) -> x509.Name:
    parts = {NameOID.ORGANIZATION_NAME: group, NameOID.COMMON_NAME: user}
    return x509.Name([x509.NameAttribute(kind, value) for kind, value in parts.items() if value])


def _names(hosts: Iterable[str]) -> list[x509.GeneralName]:
    def name(host: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            return x509.DNSName(host)

    return [name(host) for host in sorted(set(hosts))]


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, days: int
) -> x509.CertificateBuilder:
    now = datetime.utcnow()
    signs_certificates = subject == issuer
    usage = x509.KeyUsage(True, False, True, False, False, signs_certificates, False, False, False)
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )
