"""TSIG keys. dnspython signs and verifies with them."""
import base64
import hashlib

import dns.tsig

ALGORITHMS = {"hmac-md5": dns.tsig.HMAC_MD5, "hmac-sha1": dns.tsig.HMAC_SHA1,
              "hmac-sha224": dns.tsig.HMAC_SHA224, "hmac-sha256": dns.tsig.HMAC_SHA256,
              "hmac-sha384": dns.tsig.HMAC_SHA384, "hmac-sha512": dns.tsig.HMAC_SHA512}


class Key(dns.tsig.Key):
    def __init__(self, name, algorithm="hmac-sha256", seed=""):
        super().__init__(name, hashlib.sha256((name + seed).encode()).digest(),
                         ALGORITHMS[algorithm])
        self.base64 = base64.b64encode(self.secret).decode()
        self.option = f"{algorithm}:{name}:{self.base64}"  # for -y
        self.statement = (f'key "{name}" {{\n\talgorithm {algorithm};\n'
                          f'\tsecret "{self.base64}";\n}};\n')


def key_file(path, *keys):
    """As tsig-keygen writes it."""
    path.write_text("".join(key.statement for key in keys))
    return path
