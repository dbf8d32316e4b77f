"""Records of every type as text, sound and damaged."""
import base64
import ipaddress
import re

KEY = ["<key_flags> <key_protocol> <algorithm> <base64>", "0 3 <algorithm> <base64>",
       "NOKEY|ZONE 3 8", "0 3 253 AWEAYWJj"]
DS = ["<u16> <algorithm> 1 <hex20>", "<u16> <algorithm> SHA-256 <hex16> <hex16>",
      "<u16> 13 sha384 <hex48>", "0 0 0 00", "<u16> 8 GOST <hex>"]
SVCB = ["0 <name>", "<u16> <name> <parameters>", "1 . <parameters>", "1 . <parameters>",
        '1 . mandatory=port,alpn alpn="h2,h3" no-default-alpn port=<u16>',
        r'1 . alpn="f\\\\oo\\,bar,h2"', r"1 . alpn=f\\\092oo\092,bar,h2",
        r'1 . key3="\001\187" key1=\002h2', '1 . dohpath="/q<template>"']
SIGNATURE = ["<type> <algorithm> <u8> <u32> <date> <date> <u16> <name> <base64>",
             "<u16> 8 2 60 <u32> <u32> 1 @ <base64>"]
# By the types that share them. <word> is made by that method of Words.
FORMS = {
    "A": ["<ipv4>"], "AAAA": ["<ipv6>"],
    "NS CNAME PTR DNAME MD MF MB MG MR NSAP-PTR": ["<name>"],
    "MINFO RP TALINK": ["<name> <name>"],
    "MX AFSDB RT KX LP": ["<u16> <name>"],
    "TXT SPF NINFO AVC RESINFO WALLET": ["<string>", "<string> <string> <string>", r"\# <string>"],
    "SOA": ["<name> <name> <u32> <seconds> <seconds> <seconds> <seconds>"],
    "NULL UINFO UID GID UNSPEC TYPE999 TYPE65280": [r"\# 4 <hex4>", r"\# 0"],
    "WKS": ["<ipv4> <u8> <u8> <u16>", "<ipv4> TCP smtp HTTP 8080", "<ipv4> udp domain", "<ipv4> 6"],
    "HINFO": ["<string> <string>"],
    "X25": ["311061700956", '"<u32>"'],
    "ISDN": ["<string>", "<string> <string>"],
    "NSAP": ["0x<hex>", "0X47.0005.80.<hex4>"],
    "SIG RRSIG": SIGNATURE,
    "KEY DNSKEY CDNSKEY RKEY": KEY,
    "PX": ["<u16> <name> <name>"],
    "GPOS": ["-32.6882 116.8652 <string>"],
    "LOC": ["<latitude> <longitude> <metres>", "<latitude> <longitude> -<metres> <metres>",
            "<latitude> <longitude> <metres> <metres> <metres> <metres>", "52 22 N 4 E 0m",
            "90 S 180 W 42849672.95m 90000000m", "0 N 0 0 0.001 W -100000m 0 0.01 0.1m"],
    "NXT": ["<name>", "<name> A NS <type> <u8>"],
    "EID NIMLOC": ["<hex>", "<hex> <hex>"],
    "SRV": ["<u16> <u16> <u16> <name>"],
    "ATMA": ["<hex20>", "39.246f.<hex4>", "+1.908.<u32>"],
    "NAPTR": ['<u16> <u16> <string> <string> "" <name>', '1 1 u E2U+sip "!^.*$!sip:a@b!" .',
              r'1 1 "" "" "/^(a|[b-d]+)\\/(.{2,3})$/\\2\\1/i" .',
              *['1 1 u s "!<pattern>!<replacement>!" .'] * 6],
    "CERT": ["<u16> <u16> <algorithm> <base64>", "pgp 0 0 <base64>", "IACPKIX 1 RSASHA1 <base64>"],
    "A6": ["0 <ipv6>", "<u8> <ipv6> <name>", "128 <name>"],
    "SINK": ["<u8> <u8> <u8> <base64>", "1 2 3"],
    "APL": ["", "1:<ipv4>/32 !2:<ipv6>/<u8>", "!1:10.0.0.0/8 1:0.0.0.0/0 2:ff00::/8"],
    "DS CDS TA DLV": DS,
    "SSHFP": ["<u8> 1 <hex20>", "4 2 <hex32>", "1 <u8> <hex>", "1 0"],
    "IPSECKEY": ["<u8> 0 <u8> . <base64>", "1 1 2 <ipv4> <base64>", "1 2 2 <ipv6> <base64>",
                 "1 3 2 <name> <base64>"],
    "NSEC": ["<name> <type>", "<name> <type> <type> <type> A"],
    "DHCID OPENPGPKEY HHIT BRID": ["<base64>"],
    "NSEC3": ["1 <u8> <u16> <hex> <base32_20> <type> <type>", "SHA-1 1 0 - <base32_20>",
              "2 0 0 - <base32> A"],
    "NSEC3PARAM": ["<u8> <u8> <u16> <hex>", "1 0 0 -"],
    "TLSA SMIMEA": ["<u8> <u8> <u8> <hex>", "3 1 1 <hex16> <hex16>"],
    "HIP": ["<u8> <hex16> YWJjZA==", "2 <hex> YWJj <name> <name>"],
    "CSYNC": ["<u32> <u16> <type> <type>", "1 0"],
    "ZONEMD": ["<u32> <u8> 1 <hex48>", "1 1 2 <hex32> <hex32>", "1 1 <u8> <hex>"],
    "SVCB HTTPS": SVCB,
    "DSYNC": ["<type> NOTIFY <u16> <name>", "<u16> <u8> 53 <name>"],
    "NID L64": ["<u16> <hex2>:<hex2>:<hex2>:<hex2>", "1 1:22:333:0"],
    "L32": ["<u16> <ipv4>"],
    "EUI48": ["-".join(["<hex1>"] * 6)], "EUI64": ["-".join(["<hex1>"] * 8)],
    "URI": ['<u16> <u16> "https://a.test/<u32>"', "1 1 <string>"],
    "CAA": ["<u8> issue <string>", '128 Iodef9 "mailto:a@b; c"'],
    "DOA": ["<u32> <u32> <u8> <string> <base64>", '0 1 2 "" -'],
    "AMTRELAY": ["<u8> 0 0 .", "1 1 1 <ipv4>", "1 0 2 <ipv6>", "1 1 3 <name>"],
}
TYPES = [kind for kinds in FORMS for kind in kinds.split()]
ODD_WORDS = ["0", "1", "3", "59", "60", "91", "128", "181", "255", "256", "65535", "65536", "84430",
             "4294967295", "4294967296", "18446744073709551617", "-1", "+1", "007", "0x10", "1.5",
             "1h", "1h30", "-", ".", "@", '""', "..", "=", "N", "e", "\\#", "\\256", "a\\1", "A",
             "1.2.3", "1.2.3.04", "::", "a" * 64, "a." * 128, "ab" * 256, "YQ==", "YR==", "YQ"]


class Words:
    def __init__(self, random):
        self.random, self.choice = random, random.choice

    def fill(self, form):
        return re.sub(r"<(u\d+|ipv\d|base\d\d|[a-z_]+)_?(\d*)>",
                      lambda found: str(getattr(self, found[1])(*map(int, found[2].split()))), form)

    def some(self, choices, most):
        return self.random.choices(choices, k=self.random.randint(1, most))

    def number(self, bits):
        return self.choice([0, 2 ** bits - 1, self.random.randrange(8),
                            self.random.getrandbits(bits)])

    def u8(self):
        return self.number(8)

    def u16(self):
        return self.number(16)

    def u32(self):
        return self.number(32)

    def bytes(self, size=None):
        return self.random.randbytes(size or self.random.randint(1, 42))

    def hex(self, size=None):
        return self.choice([str.lower, str.upper])(self.bytes(size).hex())

    def base32(self, size=None):
        return base64.b32hexencode(self.bytes(size)).decode().rstrip("=")

    def base64(self):
        text = base64.b64encode(self.bytes()).decode()
        cut = self.random.randrange(2 * len(text))
        return f"{text[:cut]} {text[cut:]}".strip()

    def ipv4(self):
        return ipaddress.IPv4Address(self.u32())

    def ipv6(self):
        return ipaddress.IPv6Address(self.number(128) << self.choice([0, 64]) & 2 ** 128 - 1)

    def name(self):
        labels = self.some(["a", "Mail", "_x-1", "*", r"a\.b", r"\000\255", r"A\ b", "a+b", "$"], 3)
        return self.choice([".", "@", *[".".join(labels) + end for end in ("", ".", "", ".")]])

    def string(self):
        text = "".join(self.some(["a", "Z9", r"\"", r"\\", r"\009", r"\200", "é", "=", r"\;"], 4))
        return self.choice([text, f'"{text}"', f'"({text}; )"', '""', "x" * 255])

    def seconds(self):
        return self.choice([self.u32(), "1w2D3h4M5s", "90m", f"{self.u16()}h"])

    def type(self):
        return self.choice([self.choice(TYPES), "any", "OPT", "TSIG", f"TYPE{self.u16()}"])

    def algorithm(self):
        return self.choice([self.u8(), *"""RSAMD5 DH DSA RSASHA1 NSEC3DSA NSEC3RSASHA1 rsasha256
            RSASHA512 ECCGOST ECDSAP256SHA256 ECDSA256 ECDSAP384SHA384 ECDSA384 ED25519 ED448
            INDIRECT PRIVATEOID""".split()])

    def key_flags(self):
        names = "NOCONF NOAUTH FLAG2 EXTEND FLAG5 USER zone HOST NTYP3 FLAG11 SIG0 SIG13 KSK"
        return self.choice([257, self.u16(), hex(self.u16()),
                            "|".join(self.some(names.split(), 3))])

    def key_protocol(self):
        return self.choice([3, self.u8(), *"NONE TLS EMAIL dnssec IPSEC ALL".split()])

    def date(self):
        fields = [self.choice([1969, 2000, 2024, 2038, 2100, 2107]), self.random.randint(1, 12),
                  self.choice([1, 28, 29, 31]), *map(self.random.randrange, (24, 60, 61))]
        return "".join(f"{field:02}" for field in fields)

    def angle(self, degrees, directions):
        parts = [self.random.randint(0, degrees), self.random.randrange(60),
                 round(self.random.uniform(0, 60), self.random.randint(0, 3))]
        return " ".join(map(str, [*parts[:self.random.randint(1, 3)], self.choice(directions)]))

    def latitude(self):
        return self.angle(90, "NS")

    def longitude(self):
        return self.angle(180, "EW")

    def metres(self):
        return f"{self.number(16)}{self.choice(['', '.', '.5', '.07'])}{self.choice(['', 'm'])}"

    def parameters(self):
        return self.fill(" ".join(self.some([
            "alpn=h2", 'alpn="h2,h3"', "no-default-alpn", "port=<u16>", 'port="53"', "ech=YWJjZA==",
            "ipv4hint=<ipv4>,<ipv4>", 'ipv6hint="<ipv6>,<ipv6>"', "dohpath=/q{?dns}", "key9", "ech",
            "key<u16>=<string>", "mandatory=alpn", "mandatory=key9,port", "key9="], 4)))

    def template(self):
        return "".join(self.some(["{?dns}", "{dns}", "{&a,dns*}", "{dns:12}", "{a.b}", "{x}", "{}",
                                  "%2f", "%", "é", r"\200", "/", "{", "{=dns}", "{dns:0}"], 3))

    def pattern(self):
        return "".join(self.some([
            "a", "b", ".", "*", "+", "?", "|", "^", "$", "(", ")", "(a)", "[", "]", "-", "[^a-z]",
            "[z-a]", "[a-c-e]", "[]-]", "[[:digit:]]", "[[:no:]]", "[[.a.]-z]", "[[=a=]]", "{2}",
            "{1,}", "{3,2}", "{256}", "{", r"\\1", r"\\.", r"\\!"], 5))

    def replacement(self):
        return self.choice(["", "x", "x", r"\\1", r"\\0", r"\\\\1"])

    def damaged(self, text):
        words = re.findall(r'(?:"(?:\\.|[^"])*"|\\.|\S)+', text) or ["0"]
        at, how = self.random.randrange(len(words)), self.random.randrange(8)
        word, cut = words[at], self.random.randrange(len(words[at]))
        if how < 2:
            words[at:at + how] = [self.choice(ODD_WORDS)]
        elif how == 2:
            words[at:at + 1] = self.choice([[], [word, word], [f'"{word}"']])
        elif how == 3:
            words = self.choice([words[:at], [*words, self.choice(ODD_WORDS)]])
        else:
            words[at] = (word[:cut] + self.choice(["", "", *"0129afgzN.,:=-+/!|m \\"]) +
                         word[cut + how % 2:])
        return " ".join(words)

    def damaged_bytes(self, data):
        at = self.random.randrange(len(data) + 1)
        byte = bytes([self.choice([0, 1, 2, 3, 64, 0xc0, 255, self.random.randrange(256)])])
        return self.choice([data, data[:at], data + byte, data[:at] + data[at + 1:],
                            data[:at] + byte + data[at:], *[data[:at] + byte + data[at + 1:]] * 3])


def is_one_line(text):
    """Whether its quotes are closed and it has no comment, so that it spoils no other line."""
    return re.fullmatch(r'(?:"(?:\\.|[^"\\])*"|\\.|[^"\\;()])*', text)


def random_records(words, rounds):
    """Each form of each type, as it should be and with a slip or two."""
    for kinds, forms in FORMS.items():
        for kind in kinds.split():
            for form in forms * rounds:
                # After an error BIND overlooks quotes, so a parenthesis would take the next lines.
                text = words.fill(form).replace("(", r"\040").replace(")", r"\041")
                slipped = words.damaged(text)
                for each in filter(is_one_line, (text, slipped, words.damaged(text),
                                                 words.damaged(slipped))):
                    yield f"{kind} {each}"
