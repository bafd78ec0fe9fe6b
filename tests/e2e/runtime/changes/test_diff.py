"""What diff and the end of a run show."""
import json

from support.changes import files, make_project, run
from support.files import make_repository, on_host


def test_git_apply_takes_the_patch(user):
    make_project(user)
    user.write("binary", bytes(range(256)))
    user.write("void", "")
    on_host(user, "cp -a . ../twin")
    run(user, "checkpoint", r"""
        sed -i 's/^line 9$/nine/' src/long; chmod -x src/tool; printf 'no end' >> README; rm untracked void
        printf '\0\1' >> binary; printf '\0' > new.bin; rm link; echo file > link; rm staged; ln -s README staged
        touch blank; mkdir -p 'a b'; echo > 'a b/c d'; printf 'x\r\n' > "$(printf 'q"\\\t\n\377\303\274')"
        git commit -qm second""")
    patch = user.hedgerow("diff", check=True, text=False).stdout
    user.run("git", "apply", input=patch, cwd="~/twin", check=True)
    assert files(user.path("~/twin")) == files(user.workspace)
    assert b"# .git: refs/heads/main: " in patch and b"objects" not in patch
    assert len(json.loads(user.hedgerow("diff", "--json", check=True).stdout)["files"]) == 12


def test_what_host_tools_run_is_flagged(user):
    make_repository(user)
    result = run(user, "review", "echo a > Makefile; echo a > .mcp.json; echo a > plain; git branch topic; "
                 "echo planted > .git/hooks/pre-push; git config core.pager planted")
    assert "3 added, 0 changed, 0 removed; git's state changed" in result.stderr
    assert "tools on the host run these: .git/config, .git/hooks, .mcp.json, Makefile\n" in result.stderr
    shown = json.loads(user.hedgerow("diff", "--json", check=True).stdout)
    assert {file["path"]: (file["host_runs"], file["protected"]) for file in shown["files"]} == {
        ".git/config": (True, True), ".git/hooks/pre-push": (True, True), ".mcp.json": (True, True),
        "Makefile": (True, False), "plain": (False, False)}
    assert [ref["name"] for ref in shown["refs"]] == ["refs/heads/topic"]
    assert user.hedgerow("diff", "--stat", "--", "plain", check=True).stdout.split() == ["A", "plain", "+1", "-0"]
    patch = user.hedgerow("diff", check=True).stdout
    assert "#   +planted" in patch
    user.run("git", "apply", input=patch, check=True)


def test_a_terminal_gets_colours_a_pager_and_no_control_bytes(user):
    run(user, "review", r"printf 'a\tb\033[2J\r\n' > file")
    terminal = user.terminal("hedgerow", "diff", env={"PAGER": "sed s/^/paged:/"})
    assert terminal.process.wait(20) == 0
    assert "paged:\x1b[32m+a\tb\\x1b[2J\\x0d\x1b[m" in terminal.output


def test_a_wrong_run_or_path_is_refused(user):
    run(user, "review", "echo > file")
    assert "paths go after '--'" in user.hedgerow("diff", "file").stderr
    assert "has no change at ../other" in user.hedgerow("apply", "--", "../other").stderr
