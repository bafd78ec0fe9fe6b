import pytest

from support.clients import ENGINES


@pytest.fixture(params=["user", "subuid_user"])
def client(request, web):
    """With and without a range of ids. The default policy allows ok.test."""
    user = request.getfixturevalue(request.param)
    user.env["PATH"] = f"{ENGINES}:{user.env['PATH']}"
    user.write("~/.config/hedgerow/policy.yaml", "network: {allow: [ok.test]}\n")
    yield user
    user.hedgerow("rm", "-af", "-t", "0")
    assert {request.host for request in web.requests}.isdisjoint(["no.test"])
