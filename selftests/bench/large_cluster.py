"""A large cluster's objects."""
import concurrent.futures
import contextlib
import ipaddress
import sys
import uuid
from collections.abc import Iterator
from typing import Any

from support.cluster import collection_of
from support.objects import CONTROLLER, HEADLESS, MANAGED_BY, endpointslice, namespace, service

Object = dict[str, Any]
NAMESPACES = 100
WRITERS = 8


def address(base: str, number: int) -> str:
    return str(ipaddress.ip_address(base) + number)


def pod_endpoint(space: str, number: int) -> Object:
    """With all that the controller writes."""
    return {"addresses": [address("10.128.0.1", number)], "nodeName": f"node-{number % 5000}",
            "conditions": {"ready": True, "serving": True, "terminating": False}, "zone": "zone-a",
            "targetRef": {"kind": "Pod", "namespace": space, "name": f"pod-{number}",
                          "uid": str(uuid.UUID(int=number))}}


def make_objects(services: int, headless: int, endpoints: int) -> Iterator[Object]:
    for number in range(services):
        name, space = f"service-{number}", f"namespace-{number % NAMESPACES}"
        if number >= headless:
            yield service(name, address("10.96.1.0", number), space=space)
            continue
        yield service(name, space=space)
        own = range(number * endpoints // headless, (number + 1) * endpoints // headless)
        for at in range(0, len(own), 100):
            yield endpointslice(name, *(pod_endpoint(space, n) for n in own[at:at + 100]),
                                space=space, name=f"{name}-{at}",
                                labels={HEADLESS: "", MANAGED_BY: CONTROLLER})


def fill(cluster: Any, objects: list[Object]) -> None:
    def write(share: list[Object]) -> None:
        with contextlib.closing(cluster.open_connection()) as connection:
            for made in share:
                cluster.send(connection, "POST", collection_of(made), made)
                reply = connection.getresponse()
                if (body := reply.read()) and reply.status != 201:
                    raise RuntimeError(body)

    write([namespace(f"namespace-{number}") for number in range(NAMESPACES)])
    with concurrent.futures.ThreadPoolExecutor(WRITERS) as pool:
        for at in range(0, len(objects), 2000):
            print(f"creating object {at} of {len(objects)}", file=sys.stderr)
            list(pool.map(write, (objects[at + n:at + 2000:WRITERS] for n in range(WRITERS))))
