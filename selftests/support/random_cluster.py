"""Seeded Services and slices that collide on purpose, and every name near theirs."""
import ipaddress
import random

from support.objects import HEADLESS, endpointslice, member, namespace, service

HOSTNAMES = ["a", "b", "db-0", "10-1-0-1"]
ADDRESSES = {4: [f"10.1.0.{n}" for n in range(1, 13)],
             6: ["fd00:1::1", "fd00:1::ab", "fd00:1:0:2::3", "fd00:1:2:3:4:5:6:7"]}
OUTSIDE = ["www.outside.test", "missing.outside.test"]


def dashed(address):
    return address.replace(".", "-").replace(":", "-")


class RandomCluster:
    def __init__(self, seed, domain, era=0):
        """Each era has other objects under the same names."""
        self.random, self.domain = random.Random(seed + 1000 * era), domain
        self.spaces = [f"{word}-{seed}" for word in ("red", "blue", "empty")]
        self.places = [(name, space) for space in self.spaces[:2]
                       for name in ("web", "db", "cache", "api", "mq", "x", "y", "z", *self.spaces)]
        self.cluster_ips, self.objects = [], []
        for number, (name, space) in enumerate(self.places):
            kind = ("ip", "headless", "ip", "headless", "alias")[(number + era) % 5]
            if self.random.random() < 0.9:
                self.objects.append(getattr(self, f"make_{kind}")(name, space))
            if kind != "alias":
                self.objects += self.make_slices(name, space, kind == "headless")
        self.random.shuffle(self.objects)
        self.objects[:0] = map(namespace, self.spaces)

    def make_ports(self, at_least):
        names = self.random.sample(["http", "dns", "grpc"], self.random.randint(at_least, 3))
        if len(names) == 1 and self.random.random() < 0.5:
            names = [""]
        return [{"name": name, "port": number,
                 "protocol": self.random.choice(["TCP", "TCP", "UDP", "SCTP"])}
                for name, number in zip(names, self.random.sample([53, 80, 443, 8080], 3))]

    def make_ip(self, name, space):
        number = 20 + len(self.cluster_ips)
        addresses = self.random.sample([f"10.96.1.{number}", f"fd00:96::1{number}"],
                                       self.random.randint(1, 2))
        self.cluster_ips += addresses
        return service(name, *addresses, space=space, ports=self.make_ports(1))

    def make_headless(self, name, space):
        return service(name, space=space, ports=self.make_ports(0))

    def make_alias(self, name, space):
        earlier = self.places[:self.places.index((name, space))] or [("none", space)]
        inside = "{}.{}.svc.{}".format(*self.random.choice(earlier), self.domain)
        targets = [*OUTSIDE, "192.0.2.7", f"10-1-0-1.{space}.pod.{self.domain}", inside + ".",
                   *[inside] * 3]
        return service(name, space=space, externalName=self.random.choice(targets))

    def make_slices(self, name, space, is_headless):
        pick = self.random.choice
        for number in range(self.random.randint(0, 3)):
            family = pick([4, 4, 6])
            pool = ADDRESSES[family] + [address for address in self.cluster_ips[:2]
                                        if (":" in address) == (family == 6)]
            members = [member(address, pick([None, None, *HOSTNAMES]),
                              pick([None, True, True, False]))
                       for address in self.random.sample(pool, self.random.randint(1, 4))]
            yield endpointslice(name, *members, space=space, name=f"{name}-{number}",
                                ports=self.make_ports(0),
                                labels={HEADLESS: ""} if is_headless and pick([0, 1]) else {})

    def names(self):
        domain, labels = self.domain, [*HOSTNAMES, "_tcp", "_udp", "_none"]
        for label in ("", "svc.", "pod.", "dns.", "ns.dns.", "x.ns.dns.", "dns-version.",
                      "x.dns-version.", "none.", "example.com.", "none.svc.", "example.com.svc.",
                      "none.pod.", "10-1-0-1.none.pod."):
            yield label + domain
        for space in self.spaces:
            for label in ("", "none.", "example.com."):
                yield f"{label}{space}.svc.{domain}"
            for label in ("", "10-1-0-1.", "10-1-0-256.", "10-1-0.", "fd00-1--0.", "fd00--.",
                          "1-2--3.", "none.", "x.10-1-0-1."):
                yield f"{label}{space}.pod.{domain}"
        for name, space in self.places:
            whole = f"{name}.{space}.svc.{domain}"
            used = {dashed(one["addresses"][0]) for made in self.objects
                    if made["metadata"].get("namespace") == space and
                    made["metadata"]["name"].rpartition("-")[0] == name
                    for one in made.get("endpoints", [])}
            ports = [f"_{port}._{protocol}" for port in ("http", "dns", "grpc")
                     for protocol in ("tcp", "udp", "sctp")]
            yield from (whole, whole.upper())
            for label in (*labels, *sorted(used), *ports, "x.a", "x._http._tcp", "http.tcp"):
                yield f"{label}.{whole}"
        for address in (*ADDRESSES[4], *ADDRESSES[6], *self.cluster_ips, "10.9.9.9", "fd00::9"):
            yield ipaddress.ip_address(address).reverse_pointer
        yield from ("0.1.10.in-addr.arpa", "x.1.0.1.10.in-addr.arpa", "d.f.ip6.arpa")
