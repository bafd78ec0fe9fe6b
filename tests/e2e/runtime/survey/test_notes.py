"""The lines about paths that a command names and does not see: each is true, and its remedy works."""
import re
import shlex

import pytest


def run(user, *words, flags=()):
    return user.hedgerow("run", *flags, "--", *words, cwd="~/src/app")


def remedy(result):
    (flag,) = re.findall(r"^hedgerow: .*add (--allow-.*)", result.stderr, re.M)
    return shlex.split(flag)


@pytest.fixture(autouse=True)
def folders(user):
    for path in ("~/src/app/x", "~/src/app/sub/y", "~/src/out/old", "~/src/x", "~/other/old", "~/.config/tool/old"):
        user.write(path, "hello\n")


@pytest.mark.parametrize("line, made", [
    ("cp x HOME/other/", "~/other/x"),
    ("cp x HOME/other", "~/other/x"),
    ("cp x HOME/.config/tool/", "~/.config/tool/x"),
    ("mv x ../out/old", "~/src/out/old"),
    ("sort -o ../out/new x", "~/src/out/new"),
    ("sort --output=../out/new x", "~/src/out/new"),
    ("sh -c 'cat x >>~/other/new'", "~/other/new"),
    ("sh -c 'mkdir -p ~/other/a/b && cp x ~/other/a/b'", "~/other/a/b/x"),
])
def test_a_write_to_a_folder_that_is_not_shown_gets_a_remedy_that_works(user, line, made):
    words = shlex.split(line.replace("HOME", str(user.home)))
    first, second = run(user, *words), run(user, *words)
    assert remedy(first) == remedy(second) and remedy(first)[0] == "--allow-write"
    again = run(user, *words, flags=remedy(first))
    assert again.returncode == 0 and "--allow" not in again.stderr and user.path(made).read_text() == "hello\n"


def test_a_new_file_beside_the_workspace_does_not_vanish_silently(user):
    words = ["sort", "-o", "../new", "x"]
    first = run(user, *words)
    assert "create it" in first.stderr and not user.path("~/src/new").exists()
    path = user.write("~/src/new", "")
    assert run(user, *words, flags=remedy(first)).stderr == "" and path.read_text() == "hello\n"


@pytest.mark.parametrize("text", [
    "cd .. && cd ../ && ls ../..",
    "cd sub && cat ../x",
    "echo > /tmp/new; mkdir -p ~/.cache/tool; echo 2>/dev/null >out/file",
    "Fix GET /home and /api/users, and/or see https://ok.test/srv. Use /var or / if a > b. " * 500,
], ids=["up", "moved", "own", "prompt"])
def test_ordinary_scripts_and_prompts_get_no_line(user, text):
    assert run(user, "true", text).stderr == ""


def test_a_path_at_the_end_of_a_long_prompt_is_found(user):
    result = run(user, "true", "Look at sub/y and/or x. " * 500 + "Then read ~/other/old.")
    assert remedy(result) == ["--allow-read", str(user.path("~/other/old"))]


def test_a_folder_above_the_workspace_is_not_called_absent(user):
    first = run(user, "ls", "..")
    assert "only partly" in first.stderr and run(user, "ls", "..", flags=remedy(first)).stdout == "app\nout\nx\n"


@pytest.mark.parametrize("name", ["*", "{a,b}", "old "])
def test_a_remedy_shows_that_file_alone(user, name):
    path = user.write(f"~/other/{name}", "star\n")
    flags = remedy(run(user, "cat", path))
    assert run(user, "sh", "-c", "cat ~/other/*", flags=flags).stdout == "star\n"
