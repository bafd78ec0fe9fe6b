"""A certificate authority for the test servers. No trust store holds it: pass `path` to the client."""
import datetime
import ipaddress
import ssl
import tempfile
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .layout import VISIBLE

PEM = serialization.Encoding.PEM


def subject(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def alternative_name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


class Authority:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ca.", dir=VISIBLE))
        self.folder.chmod(0o755)
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = subject(f"hedgerow test {self.folder.name}")
        self.path = self.folder / "ca.pem"
        self.path.write_bytes(self.sign(
            self.name, self.key, x509.BasicConstraints(ca=True, path_length=None),
            x509.KeyUsage(False, False, False, False, False, True, True, False, False)))

    def sign(self, name, key, *extensions):
        now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(self.name, name, key.public_key(), x509.random_serial_number(),
                                          now - day, now + day)
        for extension in (*extensions, x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
                          x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key())):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self.key, hashes.SHA256()).public_bytes(PEM)

    def issue(self, *names):
        """The path of a file with a new key and its certificate for those names or addresses."""
        key = ec.generate_private_key(ec.SECP256R1())
        path = self.folder / f"{x509.random_serial_number():x}.pem"
        path.write_bytes(
            key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
            + self.sign(subject("server"), key, x509.SubjectAlternativeName(map(alternative_name, names))))
        return path

    def context(self, *names):
        """A server's SSLContext for those names."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.issue(*names))
        return context
