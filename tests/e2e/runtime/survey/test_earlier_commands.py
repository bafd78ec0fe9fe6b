"""What one command closes or relinks must not open anything to the next."""
import pytest
from support.files import expect, mounted, read, refused, write


@pytest.mark.parametrize("denial, use", [("--deny-read", read), ("--deny-write", write)])
def test_a_grant_below_a_folder_that_cannot_be_listed_does_not_escape_a_pattern(user, denial, use):
    user.write("outer/inner/.env", "secret\n")
    flags = [f"{denial}=**/.env", "--allow-write=outer/inner"]
    expect(user, *flags, works=[write("outer/inner/new")], fails=[use("outer/inner/.env")])
    user.path("outer").chmod(0o300)
    assert "outer cannot be listed" in refused(user, *flags)


@pytest.mark.parametrize("granted, name, use", [("~/.config", "gh/hosts.yml", read), ("~/project", ".git", write)])
def test_a_granted_folder_that_an_earlier_command_closed_stops_the_run(user, granted, name, use):
    path, flag = user.write(f"{granted}/{name}", "secret\n"), f"--allow-write={granted}"
    expect(user, flag, works=[write(user.path(granted) / "new")], fails=[use(path)])
    expect(user, flag, works=[f"chmod 0 {granted}"])
    result = user.sandbox(f"chmod 700 {granted}; {use(path)}", flag)
    assert result.returncode == 125 and f"{user.path(granted)} is closed" in result.stderr


def test_a_closed_folder_that_is_granted_for_reading_stops_a_nested_run(user):
    """In a user namespace of its own, the command is not bound by the modes of its files."""
    token, flags = user.write("~/.config/gh/hosts.yml", "secret\n"), ["--nested", "--allow-read=~/.config"]
    expect(user, *flags, works=["unshare -Ur true"], fails=[f"unshare -Ur {read(token)}"])
    user.path("~/.config").chmod(0)
    result = user.sandbox(f"unshare -Ur {read(token)}", *flags)
    assert result.returncode == 125 and ".config is closed" in result.stderr


def test_a_second_mount_below_a_folder_that_an_earlier_command_closed_stops_the_run(user):
    key, twin = user.write("~/.ssh/key", "key\n"), user.mkdir("outer") / "twin"
    with mounted(str(twin), "bind", str(key.parent)):
        expect(user, fails=[read(twin / "key")])
        expect(user, works=["chmod 0 outer"])
        result = user.sandbox(f"chmod 700 outer; {read(twin / 'key')}")
        assert result.returncode == 125 and f"{twin.parent} is closed" in result.stderr


def test_an_untrusted_env_file_cannot_be_turned_into_a_link_to_a_hidden_file(user):
    hidden, flag = user.write("~/.hermes/.env", "TICKET=hidden\n"), "--untrusted-env-file=ticket.env"
    user.path("~/outside.env").symlink_to(user.write("ticket.env", "TICKET=7\n"))
    expect(user, "--untrusted-env-file", user.path("~/outside.env"), works=["test $TICKET = 7"])
    assert user.sandbox("echo $TICKET", "--untrusted-env-file=/dev/stdin", input="TICKET=8\n").stdout == "8\n"
    expect(user, flag, works=["test $TICKET = 7", f"ln -sf {hidden} ticket.env"], fails=[read(hidden)])
    result = user.sandbox("echo $TICKET", flag)
    assert (result.returncode, result.stdout) == (125, "") and "ticket.env was changed while" in result.stderr


@pytest.mark.parametrize("flag, content", [("--policy", "version: 1"), ("--env-file", "A=1"), ("--skill", "text")])
def test_an_input_cannot_be_swapped_by_a_link_before_its_two_dots(user, flag, content):
    user.write("input", f"{content}\n")
    user.mkdir("scripts")
    expect(user, flag, "scripts/../input", fails=[write("input")],
           works=["mkdir -p own/below; cp input own; rmdir scripts; ln -s own/below scripts"])
    assert "follows a link" in refused(user, flag, "scripts/../input")
    user.path("input").unlink()
    user.hedgerow("trust", "scripts/../input", check=True)
    expect(user, flag, "scripts/../input", works=[write("other")], fails=[write("own/input"), "rm scripts"])


def test_a_policy_behind_a_folder_that_an_earlier_command_closed_stops_the_run(user):
    path = user.write("outer/inner/p.yaml", f"filesystem: {{workspace: {user.workspace}}}\n")
    expect(user, "--policy=p.yaml", cwd=path.parent, works=[write("other")], fails=[write(path)])
    run = f"chmod 0 ..; hedgerow run --policy=p.yaml -w / -- sh -c 'chmod 700 {path.parent.parent}; {write(path)}'"
    result = user.run("sh", "-c", run, cwd=path.parent)
    assert result.returncode == 125 and "resolve the policy" in result.stderr, (result, path.read_text())


def test_a_policy_whose_real_path_is_too_long_to_protect_stops_the_run(user):
    half = "/".join(["x" * 250] * 9)
    user.run("sh", "-ec", f"mkdir -p {half}; ln -s {half} a; mkdir -p a/{half}; ln -s {half} a/b; "
                          "echo 'version: 1' | tee a/p.yaml > a/b/p.yaml", check=True)
    try:
        expect(user, "--policy=a/p.yaml", works=[write("other")], fails=[write("a/p.yaml")])
        assert "too long" in refused(user, "--policy=a/b/p.yaml")
    finally:
        user.run("rm", "-r", "x" * 250, check=True)
