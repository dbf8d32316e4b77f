"""Debian's Keystone and Neutron on SQLite, with no agents, and their `openstack` client."""
import contextlib
import http.client
import json
import os
import pathlib
import shlex
import socket
import subprocess

from support.guest import bundle
from support.net import eventually

KEYSTONE, NEUTRON = "http://127.0.0.1:5000", "http://127.0.0.1:9696"
DOMAIN = "cloud.test"
SETTINGS = {
    "keystone.conf": """
        [database]
        connection = sqlite:///keystone.db
        sqlite_synchronous = false
        [identity]
        password_hash_rounds = 4
        [cache]
        backend = dogpile.cache.memory
        [token]
        expiration = 30
        [fernet_tokens]
        key_repository = tokens
        [fernet_receipts]
        key_repository = tokens
        [credential]
        key_repository = credentials""",
    "policy.yaml": "{{}}",  # with none, Keystone loads its rules again for each request
    "neutron.conf": f"""
        [DEFAULT]
        bind_host = 127.0.0.1
        core_plugin = ml2
        service_plugins = router
        dns_domain = {DOMAIN}.
        external_dns_driver = __main__.NoDesignate
        transport_url = fake:/
        api_paste_config = {{folder}}/paste.ini
        state_path = {{folder}}
        api_workers = 0
        rpc_workers = 0
        rpc_state_report_workers = 0
        dhcp_agent_notification = false
        notify_nova_on_port_status_changes = false
        notify_nova_on_port_data_changes = false
        pagination_max_limit = 5
        [database]
        connection = sqlite:///neutron.db
        sqlite_synchronous = false
        [oslo_concurrency]
        lock_path = {{folder}}
        [quotas]
        quota_driver = neutron.db.quota.driver_null.DbQuotaDriverNull
        [keystone_authtoken]
        www_authenticate_uri = {KEYSTONE}
        interface = public
        auth_type = v3password
        auth_url = {KEYSTONE}/v3
        username = admin
        password = admin
        project_name = admin
        user_domain_id = default
        project_domain_id = default
        [ml2]
        type_drivers = local,flat
        tenant_network_types = local
        extension_drivers = dns_domain_ports""",
    "paste.ini": """
        [composite:neutron]
        use = egg:Paste#urlmap
        / = versions
        /v2.0 = api
        [pipeline:api]
        pipeline = token context extensions v2
        [filter:token]
        paste.filter_factory = keystonemiddleware.auth_token:filter_factory
        [filter:context]
        paste.filter_factory = neutron.auth:NeutronKeystoneContext.factory
        [filter:extensions]
        paste.filter_factory = neutron.api.extensions:plugin_aware_extension_middleware_factory
        [app:versions]
        paste.app_factory = neutron.pecan_wsgi.app:versions_factory
        [app:v2]
        paste.app_factory = neutron.api.v2.router:APIRouter.factory""",
}


def password_login(user, project):
    """Each user's password is its name."""
    return {"auth": {"auth_url": KEYSTONE, "username": user, "password": user,
                     "project_name": project, "user_domain_name": "Default",
                     "project_domain_name": "Default"}, "region_name": "RegionOne"}


class OpenStack(contextlib.ExitStack):
    """It listens on the namespace's loopback. Its clouds.yaml starts with the cloud `admin`."""

    def __init__(self, namespace, folder):
        super().__init__()
        self.namespace, self.folder, self.clouds = namespace, folder, {}
        self.clouds_file = folder / "clouds.yaml"
        for name, text in SETTINGS.items():
            (folder / name).write_text("\n".join(map(str.strip, text.splitlines()))
                                       .format(folder=folder))
        self.add_cloud("admin", password_login("admin", "admin"))

    def launch(self, program, **options):
        # They share what they compile, but not with the bundle, which root may not own.
        compiled = os.environ.get("PYTHONPYCACHEPREFIX", self.folder / "compiled")
        with open(self.folder / f"{program}.log", "w") as log:
            process = self.enter_context(subprocess.Popen(
                [*self.namespace.prefix, "/usr/bin/python3", "-I", "-S", "-X",
                 f"pycache_prefix={compiled}",
                 pathlib.Path(__file__).with_name("openstack_programs.py"), bundle("openstack"),
                 program], cwd=self.folder, env={"HOME": self.folder, "PATH": os.environ["PATH"]},
                text=True, **{"stdout": log, "stderr": log, **options}))
        self.callback(process.kill)
        return process

    def log(self, program):
        return (self.folder / f"{program}.log").read_text()

    def await_port(self, program, process, port):
        def is_up():
            assert process.poll() is None, self.log(program)[-4000:]
            with self.namespace.open_socket(socket.AF_INET, socket.SOCK_STREAM) as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(is_up, 300, 0.2)

    def start(self):
        self.keystone, self.neutron = self.launch("keystone"), self.launch("neutron")
        self.client = self.launch("client", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.await_port("keystone", self.keystone, 5000)
        # A cloud of its own, since the client keeps the catalog that it first saw.
        self.add_cloud("first", self.clouds["admin"])
        self.run("service create network", "first")
        self.run(f"endpoint create --region RegionOne network public {NEUTRON}", "first")
        self.await_port("neutron", self.neutron, 9696)
        return self

    def add_cloud(self, name, settings):
        self.clouds[name] = settings
        (self.folder / "next").write_text(json.dumps({"clouds": self.clouds}))
        (self.folder / "next").rename(self.clouds_file)

    def run(self, command, cloud="admin"):
        """What a command creates is returned."""
        words = shlex.split(command)
        shows = "create" in words
        print(json.dumps([cloud, words + ["-f", "json"] * shows]),
              file=self.client.stdin, flush=True)
        status, output = json.loads(self.client.stdout.readline())
        assert not status, (status, output, self.log("client")[-2000:])
        return json.loads(output) if shows else output

    def post(self, port, path, body, headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.sock = self.namespace.client("127.0.0.1", port, socket.SOCK_STREAM,
                                                    seconds=60)
            connection.request("POST", path, json.dumps(body),
                               {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            return response.headers, json.load(response)

    def token(self, name="admin"):
        """A new one, for the user and project of that name. The client's may have expired."""
        named = {"name": name, "domain": {"id": "default"}}
        headers, reply = self.post(5000, "/v3/auth/tokens", {"auth": {
            "identity": {"methods": ["password"],
                         "password": {"user": {**named, "password": name}}},
            "scope": {"project": named}}}, {})
        assert "token" in reply, reply
        return headers["X-Subject-Token"]

    def create(self, kind, **fields):
        """As the admin, and without the client, which takes seconds for a port."""
        _, reply = self.post(9696, f"/v2.0/{kind}s", {kind: fields}, {"X-Auth-Token": self.token()})
        assert kind in reply, reply
        return reply[kind]

    def add_member(self, name):
        """A project, a member of it and a cloud, all of that name. Returns the project's ID."""
        project = self.run(f"project create {name}")["id"]
        self.run(f"user create --password {name} {name}")
        self.run(f"role add --user {name} --project {name} member")
        self.add_cloud(name, password_login(name, name))
        return project
