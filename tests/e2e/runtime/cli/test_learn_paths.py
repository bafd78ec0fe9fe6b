"""hedgerow learn finds the paths that a command missed, and grants only those that are safe to."""
import os
import re
import shlex

import pytest
import yaml
from support.files import listener, make_repository


def learn(user, script, *flags, **options):
    """The script is in a file, so that only the run itself can show its paths."""
    user.write("job", script)
    return user.hedgerow("learn", *flags, "-o", "p.yaml", "--", "sh", "job", **options)


def repeat(user, *flags):
    return user.hedgerow("run", "--policy", "p.yaml", *flags, "--", "sh", "job")


def reads(user):
    return yaml.safe_load(user.path("p.yaml").read_text()).get("filesystem", {}).get("allow_read", [])


def said(result, reason):
    return " ".join(re.findall(f"^hedgerow: [^:]*{reason}[^:]*: (.*)", result.stderr, re.M))


def link(user, name, target):
    with user.acting():
        user.path(name).symlink_to(target)


@pytest.mark.parametrize("script, granted", [
    ("cat ~/data/in", ["~/data/in"]),
    ("cd /usr && (cat ..$HOME/data/in)", ["~/data/in"]),
    ("python3 -c \"import os; d = os.open(os.environ['HOME'], os.O_PATH); os.chdir('/');"
     "os.write(1, os.read(os.open('data/in', 0, dir_fd=d), 9))\"", ["~/data/in"]),
    ("cat ~/alias/in", ["~/alias/in"]),
    ("cd ~/data && cat in", ["~/data"]),
    ("cat ~/empty/../data/in", ["~/data/in", "~/empty"]),
    ("./script", ["~/data/shell"]),
    ("cat /tmp/in", ["/tmp/in"]),
], ids=["plain", "relative", "dirfd", "link", "folder", "dots", "interpreter", "tmp"])
def test_a_missed_path_is_learned_and_the_next_run_works(user, script, granted):
    user.write("~/data/in", "hello\n")
    user.write("/tmp/in", "hello\n")
    user.mkdir("~/empty")
    user.write("script", f"#!{user.write('~/data/shell', '#!/bin/sh' + chr(10) + 'echo hello', 0o755)}\n", 0o755)
    link(user, "~/alias", "data")
    first = learn(user, script)
    assert first.returncode != 0 and first.stdout == "" and "learn again" in first.stderr
    assert reads(user) == granted
    again = repeat(user)
    assert (again.returncode, again.stdout, again.stderr) == (0, "hello\n", "")


def test_each_round_adds_to_the_file(anyone):
    for name in "ab":
        anyone.write(f"~/data/{name}", name)
    results = [learn(anyone, "cat ~/data/a && cat ~/data/b") for _ in range(3)]
    assert [(result.stdout, "learn again" in result.stderr) for result in results] == [
        ("", True), ("a", True), ("ab", False)]
    assert reads(anyone) == ["~/data/a", "~/data/b"]


def test_what_may_hold_secrets_is_listed_and_never_granted(user):
    private = ["~/.bashrc", "~/.python_history", "~/.config/tool/hosts", "~/.local/share/tool/db", "~/other/.env",
               "~/lab/server.key", "~/lab/api_token.txt"]
    for path in [*private, "~/.aws/credentials", "~/denied/a", "~/lab/tokenizer.json"]:
        user.write(path, "hidden")
    link(user, "~/innocent", ".aws")
    result = learn(user, f"cat {' '.join(private)} ~/.aws/credentials ~/innocent/credentials ~/denied/a "
                   "~/lab/tokenizer.json; ls ~/other ~/.config ~/.local/share/hedgerow ~ / /home",
                   "--deny-read", "~/denied")
    assert reads(user) == ["~/lab/tokenizer.json"] and "hidden" not in result.stdout
    assert all(path in said(result, "seen and not granted") for path in private)
    assert said(result, "credential stores") == "~/.aws/credentials, ~/innocent/credentials"
    assert said(result, "folders not granted") == "~/other"
    assert said(result, "denied") == "~/denied/a, ~/.local/share/hedgerow"


@pytest.mark.parametrize("name", [".aws", ".bashrc", "plain"])
def test_a_folder_that_a_store_or_start_up_file_leads_into_is_not_granted(user, name):
    link(user, f"~/{name}", user.write("~/dotfiles/file", ""))
    learn(user, "ls ~/dotfiles")
    assert reads(user) == (["~/dotfiles"] if name == "plain" else [])


def test_ordinary_tools_teach_nothing_and_get_no_line(user):
    make_repository(user, "~/src/app")
    user.write("~/src/other/file", "")
    user.write("~/.cache/tool/old", "")
    result = user.hedgerow("learn", "-o", "p.yaml", "--", "sh", "-ec", "git status; python3 -c 'import ssl'; id; "
                           "realpath .; stat .. ../..; mkdir -p ~/.cache/tool; cd ..", cwd="~/src/app")
    assert result.returncode == 0 and len(result.stderr.splitlines()) == 2, result.stderr
    assert user.path("~/src/app/p.yaml").read_text() == "version: 1\n"


@pytest.mark.parametrize("beside, granted", [("sub/notes", ["~/data"]), ("sub/.env", [f"~/data/{n}" for n in "abcd"])])
def test_many_files_become_their_folder_unless_that_opens_a_secret(user, beside, granted):
    for name in [*"abcd", beside]:
        user.write(f"~/data/{name}", "x")
    learn(user, "cat ~/data/a ~/data/b ~/data/c ~/data/d")
    assert reads(user) == granted and repeat(user).stdout == "xxxx"


def test_names_stay_plain_paths(user):
    names = ["*", "a?", "[ab]", "b\\*", "c\\d", "x: {y} #z", "it's, \"é\" ", "$HOME", "**"]
    paths = [user.write(f"~/{number}/{name}", "x") for number, name in enumerate(names)]
    decoys = [user.write(f"~/{path.parent.name}/{name}", "decoy") for path in paths for name in ("a", "ab", "b*")]
    for name in (b"new\nline\x1b[2J", b"\xff", b"{a,b}"):
        user.write(f"~/odd/{os.fsdecode(name)}", "")
    result = learn(user, f"cat {shlex.join(map(str, paths))}\n"
                   r"""cat ~/odd/'{a,b}' ~/odd/"$(printf '\377')" ~/odd/"$(printf 'new\nline\033[2J')" 2>&-""")
    assert len(reads(user)) == len(names) and "\x1b" not in result.stderr and r"~/odd/\xff" in said(result, "names")
    user.write("job", f"cat {shlex.join(map(str, paths + decoys))}")
    assert repeat(user).stdout == "x" * len(names)


@pytest.mark.parametrize("at", ["here", "/tmp/here", "~/here"])
def test_a_link_that_the_command_made_grants_nothing(user, at):
    user.write("~/data/in", "hello\n")
    result = learn(user, f"ln -s ~/data {at}; cat {at}/in")
    assert reads(user) == [] and said(result, "made the link") == "~/data/in"


def test_sockets_and_writes_are_listed_with_their_flags(user):
    address = user.mkdir("~/service") / "socket"
    user.mkdir("~/out")
    with listener(user, address):
        result = learn(user, f"python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('{address}')\"; "
                       "s=$?; test -d ~/out || mkdir ~/out; echo $s > ~/out/file")
        assert reads(user) == [] and not user.path("~/out/file").exists()
        repeat(user, *shlex.split(said(result, "sockets")), *shlex.split(said(result, "writes")))
    assert user.path("~/out/file").read_text() == "0\n"


def test_one_run_grants_a_bounded_number(user):
    for number in range(203):
        user.write(f"~/data/{number}/in", "")
    result = learn(user, "cat $(seq -f ~/data/%g/in 0 202) 2>&-")
    assert len(reads(user)) == 200 and said(result, "past the limit").count("~") == 3


def test_under_another_listener_it_says_so_and_still_learns_hosts(user, web):
    user.write("job", "curl -s ok.test")
    result = user.hedgerow("learn", "--nested", "-o", "outer.yaml", "--",
                           "hedgerow", "learn", "-o", "p.yaml", "--", "sh", "job")
    assert result.returncode == 0 and "another seccomp listener" in said(result, "paths may be lacking"), result.stderr
    assert yaml.safe_load(user.path("p.yaml").read_text())["network"] == {"allow": ["ok.test:80"]}
