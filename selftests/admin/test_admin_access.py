"""Who is let in to --admin."""
from support.admin import Admin
from support.net import NODE


def test_the_token_is_needed(net, daemon, tmp_path):
    admin = Admin(net.node, tmp_path)
    daemon.start("--listen", NODE[4], *admin.flags)
    assert admin.request("GET", "/session", token=None).status == 401
    assert admin.request("GET", "/session").json == {"caller": "the token from 127.0.0.1 (uid 0)"}
    assert admin.request("GET", "/data?command=vdns+show").json["result"] == []
