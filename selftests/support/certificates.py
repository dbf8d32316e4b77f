"""A certificate authority of a test's own."""
import subprocess

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]


def openssl(*words):
    subprocess.run(["openssl", *words], check=True, capture_output=True)


class Authority:
    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.certificate, self.key = folder, folder / "ca.crt", folder / "ca.key"
        openssl("req", "-x509", *NEW_KEY, "-subj", "/CN=authority", "-keyout", self.key,
                "-out", self.certificate)

    def issue(self, name, subject=None, hosts="DNS:unused.invalid"):
        """Returns the paths of the certificate and its key."""
        certificate, key = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        openssl("req", "-x509", *NEW_KEY, "-subj", subject or f"/CN={name}", "-keyout", key,
                "-out", certificate, "-CA", self.certificate, "-CAkey", self.key,
                "-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={hosts}")
        return certificate, key
