"""A rule's push: real git against git http-backend."""
import gzip
import json
from subprocess import PIPE

import pytest
from support.intercepted import TOKEN, Runner
from testhost import SERVER4
from testhost.daemons import GIT_IDENTITY

RULE = {"host": "ok.test:443", "push": ["agent/*", "docs"]}
CREDENTIALS = [{"env": "TOKEN", "hosts": ["ok.test"], "git_user": "ann"}]
POLICY = {"network": [RULE], "credentials": CREDENTIALS}
ALLOWED = "only the branches agent/*, docs"
PUSH = "https://ok.test/app.git/git-receive-pack"


@pytest.fixture
def runner(user, ca, forge):
    forge.create("app")
    forge.logins = {("ann", TOKEN), ("x-access-token", TOKEN)}
    made = Runner(user, ca)
    made.env.update(GIT_IDENTITY, GH_TOKEN=TOKEN)
    return made


def in_clone(runner, script, *flags, policy=POLICY, clone="https://ok.test/app.git"):
    start = f"cd /tmp && git clone -q {clone} app && cd app && git commit -q --allow-empty -m new || exit\n"
    return runner.sh(policy, start + script, *flags)


def refs(forge, name="app"):
    return [ref.removeprefix("refs/heads/") for ref in forge.git(name, "for-each-ref", "--format=%(refname)").split()]


def pushes(web):
    return [request for request in web.requests if request.method != "GET" and b"refs/" in request.body
            and "upload-pack" not in request.path]


def test_only_the_named_branches_move_and_git_says_which(runner, forge, web):
    before = forge.git("app", "rev-parse", "main")
    refused = ["HEAD:main", "v1", "HEAD:refs/notes/x", "HEAD:refs/heads/agent", ":docs",
               "HEAD:refs/heads/agent/two HEAD:main"]
    result = in_clone(runner, "git tag v1; git push -q origin HEAD:refs/heads/agent/a/b HEAD:refs/heads/docs\n" +
                      "\n".join(f"git push origin {what}; echo $?" for what in refused))
    assert result.stdout.split() == ["1"] * len(refused), result.stderr
    assert f"! [remote rejected] HEAD -> main (hedgerow: push allows {ALLOWED}" in result.stderr
    assert "remote: hedgerow: nothing was pushed; refused deleting refs/heads/docs" in result.stderr
    assert refs(forge) == ["agent/a/b", "docs", "main"] and forge.git("app", "rev-parse", "main") == before
    assert len(pushes(web)) == 1


def test_a_large_pack_from_a_shallow_clone_is_judged_after_gits_probe(runner, forge, web):
    forge.git("app", "config", "receive.shallowUpdate", "true")
    result = in_clone(runner, """head -c 6000000 /dev/urandom > big; git add big; git commit -qm big
        git push origin HEAD:main; git push -q origin HEAD:refs/heads/agent/big""",
                      clone="--depth 1 https://ok.test/app.git")
    assert "[remote rejected]" in result.stderr and ALLOWED in result.stderr and "RPC failed" not in result.stderr
    [sent] = pushes(web)
    assert sent.body[4:].startswith(b"shallow ") and len(sent.body) > 6000000 and refs(forge) == ["agent/big", "main"]
    assert b"0000" in [request.body for request in web.requests]


def test_a_signed_push_with_options_is_judged_by_its_certificate(runner, forge, web):
    forge.git("app", "config", "receive.certNonceSeed", "seed")
    forge.git("app", "config", "receive.advertisePushOptions", "true")
    result = in_clone(runner, """ssh-keygen -q -t ed25519 -N '' -f /tmp/key
        push() { git -c gpg.format=ssh -c user.signingKey=/tmp/key push "$@" >&2; echo $?; }
        push --signed -o ci.skip origin HEAD:refs/heads/agent/one HEAD:main
        push -o merge_request.auto_merge origin HEAD:refs/heads/agent/one
        push --signed -o ci.skip origin HEAD:refs/heads/agent/signed""")
    assert result.stdout.split() == ["1", "1", "0"] and ALLOWED in result.stderr, result.stderr
    [sent] = pushes(web)
    assert b"push-cert-end" in sent.body and refs(forge) == ["agent/signed", "main"]


def test_sha256_repositories_are_judged_too(runner, forge):
    forge.create("wide")
    service = forge.repositories.service
    service.run("sh", "-c", "rm -r wide.git && git init -q --bare --object-format=sha256 wide.git", cwd=service.home,
                check=True)
    result = runner.sh(POLICY, """cd /tmp; git init -q --object-format=sha256 w; cd w; git commit -q --allow-empty -m a
        for branch in main docs; do git push https://ok.test/wide.git HEAD:refs/heads/$branch; done""")
    assert ALLOWED in result.stderr and refs(forge, "wide") == ["docs"], result.stderr


def command(forge, branch):
    line = f"{'0' * 40} {forge.git('app', 'rev-parse', 'main').strip()} refs/heads/{branch}\0report-status"
    empty_pack = b"PACK\0\0\0\2\0\0\0\0" + bytes.fromhex("029d08823bd8a8eab510ad6ac75c823cfd3ed31e")
    return f"{len(line) + 4:04x}{line}0000".encode() + empty_pack


def test_no_spelling_or_coding_gets_past(runner, forge, web):
    bad = command(forge, "other")
    files = {"bad": bad, "bad.gz": gzip.compress(bad), "good.gz": gzip.compress(command(forge, "docs")),
             "dots": command(forge, "agent/../other"), "late": b"0000" + bad, "cut": bad[:60],
             "joined.gz": gzip.compress(b"0000") + gzip.compress(bad)}
    for name, content in files.items():
        runner.user.write(name, content)
    kind, zipped = "-H 'Content-Type: application/x-git-receive-pack-request'", "-H 'Content-Encoding: gzip'"
    refused = [*(f"@bad 'https://ok.test/{path}'" for path in (
        "app.git/git-%72eceive-pack", "app.git/x/../GIT-RECEIVE-PACK/", "app/git%252Dreceive%252Dpack;a",
        "app.git?service=git-receive-pack")), f"@bad {kind} https://ok.test/x", f"@bad -X PUT {PUSH}",
        f"@bad -H 'Transfer-Encoding: chunked' {PUSH}", f"@bad.gz {zipped} {PUSH}", f"@joined.gz {zipped} {PUSH}",
        f"@good.gz {PUSH}", f"@good.gz -H 'Content-Encoding: br' {PUSH}", f"@good.gz {zipped} {zipped} {PUSH}",
        f"@dots {PUSH}", f"@late {PUSH}", f"@cut {PUSH}"]
    curl = "curl -s --path-as-is -u ann:$TOKEN --data-binary"
    script = "\n".join(f"{curl} {arguments} | grep -c hedgerow:" for arguments in refused)
    assert runner.sh(POLICY, script).stdout.split() == ["1"] * len(refused) and not web.requests
    runner.sh(POLICY, f"{curl} @good.gz {zipped} {kind} {PUSH}")
    assert refs(forge) == ["docs", "main"]


@pytest.mark.parametrize("rules", [
    [{"host": "github.com", "push": ["docs"]}], [{"host": "**.com", "push": ["docs"]}],
    [{"host": "github.com", "push": ["docs"]}, {"host": "github.com", "methods": ["GET", "POST"]}],
], ids=["same host", "wider pattern", "beside methods"])
def test_the_presets_plain_rule_does_not_undo_it(runner, forge, dns, rules):
    dns.set("github.com", SERVER4)
    result = in_clone(runner, "git push origin HEAD:main; git push origin HEAD:refs/heads/docs", "--preset=github",
                      "--allow=github.com", policy={"network": rules}, clone="https://github.com/app.git")
    assert "only the branches docs" in result.stderr and refs(forge) == ["docs", "main"]
    assert forge.git("app", "log", "--format=%s", "main").split() == ["first"]


def test_nor_does_a_live_rule(runner, forge):
    script = """echo up; read _; cd /tmp; git clone -q https://ok.test/app.git; cd app
        git push origin HEAD:refs/heads/other HEAD:refs/heads/docs 2>&1"""
    with runner.popen(POLICY, "--name=agent", "--", "sh", "-c", script, stdin=PIPE, stdout=PIPE) as run:
        run.stdout.readline()
        runner.user.hedgerow("allow", "agent", "ok.test", "ok.test:443", check=True)
        assert "open only through" in runner.user.hedgerow("allow", "agent", "ok.test:22").stderr
        assert ALLOWED in run.communicate("\n", timeout=60)[0] and refs(forge) == ["main"]


def test_a_repository_that_no_rule_with_push_covers_takes_none(runner, forge):
    policy = {"network": [{**RULE, "paths": ["/else.git/*"]}, {"host": "ok.test", "paths": ["/app.git/*"]}],
              "credentials": CREDENTIALS}
    result = in_clone(runner, "git push origin HEAD:refs/heads/docs", policy=policy)
    assert "no rule with push covers this repository" in result.stderr and refs(forge) == ["main"]


def test_ssh_to_the_host_is_closed_and_its_other_name_is_pointed_out(runner, sshd):
    def explain(policy, what):
        return runner.user.hedgerow("explain", *runner.flags(policy), what).stdout
    policy = {"network": [RULE, "ok.test:22", "ssh.ok.test"]}
    assert "deny: open only through {host: ok.test:443, push: [agent/*, docs]}" in explain(policy, "ok.test:22")
    assert "push: [agent/*, docs]" in explain(policy, "ok.test:443")
    greet = "ssh-keyscan -T 5 -t ed25519 ok.test"
    assert "ssh-ed25519" in runner.sh({"network": ["ok.test:22"]}, greet).stdout
    result = runner.sh(policy, greet)
    assert not result.stdout and "open only through" in result.stderr
    result = runner.user.run("ssh-agent", "sh", "-c", '"$@"; ssh-agent -k', "sh",
                             "hedgerow", "run", *runner.flags(policy), "--ssh-agent", "--", "true")
    assert "does not limit ssh to ssh.ok.test; add --deny ssh.ok.test" in result.stderr


def test_what_cannot_hold_it_refuses_it(runner):
    for policy, cause in (({"network": {"deny": [RULE]}}, "push"), ({"network": [{**RULE, "push": []}]}, "empty"),
                          ({"network": [{**RULE, "push": ["refs/tags/*"]}]}, "is not a branch's name")):
        result = runner.sh(policy, "true")
        assert result.returncode == 125 and cause in result.stderr
    config = json.loads(runner.user.hedgerow("spec", *runner.flags({"network": [RULE]}), "--", "true").stdout)
    assert config["annotations"]["hedgerow.network.requests"] == "ok.test:443"
    assert "hedgerow.network.allow" not in config["annotations"]
