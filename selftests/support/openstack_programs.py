"""Runs Keystone, Neutron or the `openstack` client from the bundle, with only its modules.

usage: python3 -I -S openstack_programs.py BUNDLE keystone|neutron|client

The current folder has their settings. Tables are made from the models: migrations take minutes.
"""
import contextlib
import io
import json
import site
import sqlite3
import sys
import warnings


def create_database(path):
    """In any other mode a reader locks the writers out."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("pragma journal_mode = wal")


def keystone():
    import unittest.mock
    import wsgiref.simple_server

    from keystone.cmd import bootstrap
    from keystone.common import fernet_utils, sql
    from keystone.server.flask import core

    for keys in (fernet_utils.FernetUtils(name, 3, name) for name in ("tokens", "credentials")):
        keys.create_key_directory()
        keys.initialize_key_repository()
    create_database("keystone.db")
    application = core.initialize_application("public", config_files=["keystone.conf"])
    with sql.session_for_write() as session:
        sql.ModelBase.metadata.create_all(session.get_bind())
    # Its constructor would load the backends a second time.
    with unittest.mock.patch.object(bootstrap.backends, "load_backends"):
        first = bootstrap.Bootstrapper()
    first.admin_username = first.admin_password = first.project_name = "admin"
    first.admin_role_name = "admin"
    first.region_id, first.service_name = "RegionOne", "keystone"
    first.public_url = "http://127.0.0.1:5000/v3"
    first.bootstrap()

    class Handler(wsgiref.simple_server.WSGIRequestHandler):
        def log_request(self, status, _):
            print(self.headers["User-Agent"], self.requestline, status, flush=True)

    wsgiref.simple_server.make_server("127.0.0.1", 5000, application,
                                      handler_class=Handler).serve_forever()


class NoDesignate:
    """With no outside DNS service, Neutron drops a floating IP's name."""

    def create_record_set(self, *_):
        pass

    delete_record_set = create_record_set


def neutron():
    from neutron.cmd.eventlet import server  # first, since it patches the standard library
    import sqlalchemy
    from neutron.db.migration.models import head

    create_database("neutron.db")
    head.get_metadata().create_all(sqlalchemy.create_engine("sqlite:///neutron.db"))
    sys.argv += ["--config-file", "neutron.conf"]
    server.main()


def client():
    """Each line has a cloud and a command's words, and is answered with a status and the output."""
    from openstackclient import shell
    from osc_lib import clientmanager

    shells = {}
    for cloud, words in map(json.loads, sys.stdin):
        # The class keeps each service's client, and with it the last cloud's login.
        for each in vars(clientmanager.ClientManager).values():
            if hasattr(each, "_handle"):
                each._handle = None
        with (contextlib.redirect_stdout(io.StringIO()) as output,
              contextlib.redirect_stderr(output)):
            try:
                if cloud in shells:
                    shells[cloud].stdout = output
                    status = shells[cloud].run_subcommand(words)
                else:
                    shells[cloud] = shell.OpenStackShell()
                    status = shells[cloud].run(["--os-cloud", cloud, *words])
            except (Exception, SystemExit) as failure:
                status = repr(failure)
        print(json.dumps([status, output.getvalue()]), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    site.addsitedir(f"{sys.argv.pop(1)}/usr/lib/python3/dist-packages")
    {"keystone": keystone, "neutron": neutron, "client": client}[sys.argv.pop(1)]()
