"""A volume gives the command what was named, and nothing by which it could shape a later run."""
import json

import pytest

from testhost.images import busybox, busybox_layer, folder, link, tar

POLICY = "network: [ok.test]\n"


def inside(user, script, *flags):
    return user.hedgerow("run", "--rm", *flags, "busybox", "sh", "-c", script, check=True).stdout


def succeeding(user, commands, *flags):
    """Those of COMMANDS that succeed in the image."""
    script = "\n".join(f"({command}) 2>/dev/null && echo {number}" for number, command in enumerate(commands))
    return [commands[int(number)] for number in inside(user, script + "\ntrue", *flags).split()]


def test_files_written_to_a_volume_are_the_users(anyone):
    busybox(anyone)
    anyone.path("named").symlink_to(anyone.mkdir("odd, name"))
    inside(anyone, "echo x > /w/new", "-v", "./named:/w")
    assert anyone.path("odd, name/new").stat().st_uid == anyone.uid


def test_a_volume_that_holds_hedgerows_state_hides_it(user):
    busybox(user)
    user.write("~/.local/state/hedgerow/claude/login", "secret")
    user.write(user.runtime_dir / "hedgerow/socket", "")
    assert succeeding(user, [
        "touch /h/.local/share/other", "test -e /h/.local/share/hedgerow/images", "test -e /r/hedgerow/socket",
        "cat /h/.local/state/hedgerow/claude/login", "touch /h/.local/share/hedgerow/x", "mv /h/.local /h/moved",
        "mv /h/.local/share /h/.local/moved", "umount /h/.local/share/hedgerow",
    ], "-v", f"{user.home}:/h", "-v", f"{user.runtime_dir}:/r") == ["touch /h/.local/share/other"]


@pytest.mark.parametrize("moved", ["HOME", "XDG_STATE_HOME"])
def test_a_volume_hides_the_state_of_a_launcher_with_other_variables(user, moved):
    busybox(user)
    user.write("~/.local/state/hedgerow/claude/login", "secret\n")
    user.write("~/.local/state/other", "plain\n")
    env = {"XDG_DATA_HOME": user.path("~/.local/share"), moved: user.mkdir("~/elsewhere")}
    result = user.hedgerow("run", "--rm", "-v", f"{user.home}/.local/state:/s", "busybox",
                           "cat", "/s/hedgerow/claude/login", "/s/other", env=env)
    assert result.stdout == "plain\n", result.stderr


def test_a_state_folder_that_only_the_command_could_make_stops_the_run(user):
    busybox(user)
    state = user.mkdir("~/.local/state")
    plant = ["busybox", "sh", "-c", "chmod 700 /s; mkdir -p /s/hedgerow/planted"]
    state.chmod(0o500)
    assert user.hedgerow("run", "--rm", "-v", f"{state}:/s:ro", "busybox", "true").returncode == 0
    result = user.hedgerow("run", "--rm", "-v", f"{state}:/s", *plant)
    assert result.returncode == 125 and f"{state} is closed" in result.stderr
    state.chmod(0o700)
    assert user.hedgerow("run", "--rm", "-v", f"{state}:/s", *plant).returncode == 1


def test_the_whole_host_as_a_volume_hides_the_state_too(user):
    busybox(user)
    script = f"cd /host{user.home}; ls; ls .local/share/hedgerow"
    assert inside(user, script, "-v", "/:/host:ro") == "work\n"


@pytest.mark.parametrize("source", ["~/.local/share/hedgerow", "~/.local/share/hedgerow/images", "~/link"])
def test_a_volume_within_hedgerows_state_is_refused(user, source):
    busybox(user)
    user.path("~/link").symlink_to(user.path("~/.local/share/hedgerow/containers"))
    for command in (["busybox", "true"], ["--", "true"]):
        result = user.hedgerow("run", "-v", f"{user.path(source)}:/mnt", *command)
        assert result.returncode == 125 and "hedgerow's own state" in result.stderr


@pytest.mark.parametrize("depth, mounted", [(2, True), (12, False)])
def test_a_source_too_long_to_name_is_not_replaced_by_a_folder_above_it(user, depth, mounted):
    busybox(user)
    deep = "/".join(["d" * 200] * depth)
    user.run("sh", "-ec", f"for _ in 1 2; do mkdir -p {deep}; ln -s {deep} link; cd -P link; done; touch inner",
             check=True)
    result = user.hedgerow("run", "--rm", "-v", "./link/link:/mnt:ro", "busybox", "ls", "/mnt")
    assert (result.returncode, result.stdout) == ((0, "inner\n") if mounted else (125, ""))
    assert mounted or "no path that can be mounted" in result.stderr


def test_the_policy_and_the_audit_log_stay_as_they_are(anyone, web):
    busybox(anyone)
    policy = anyone.write("conf/real.yaml", POLICY)
    anyone.path("policy.yaml").symlink_to("conf/real.yaml")
    allowed = ["grep -q ok.test /w/policy.yaml", "touch /w/conf/new", "wget -qO /w/page http://ok.test/"]
    assert succeeding(anyone, [
        *allowed, "echo x > /w/conf/real.yaml", "rm /w/conf/real.yaml", "mv /w/conf /w/moved", "rm /w/policy.yaml",
        "ln /w/conf/real.yaml /w/twin", "echo x >> /w/audit", "rm /w/audit", "grep -q . /w/audit",
    ], "--policy", "policy.yaml", "--audit-log", "audit", "-v", ".:/w") == allowed
    assert policy.read_text() == POLICY
    assert "connect" in [json.loads(line)["event"] for line in anyone.path("audit").read_text().splitlines()]


@pytest.mark.parametrize("policy", ["env: {deny: [KEY]}", POLICY + "credentials: [{env: KEY, hosts: [ok.test]}]"])
def test_an_env_file_with_a_value_that_stays_outside_is_hidden(anyone, policy):
    busybox(anyone)
    anyone.write("p.yaml", policy)
    anyone.write("secret.env", "KEY=the-real-value\n")
    anyone.write("plain.env", "COLOUR=green\n")
    flags = ["--policy", "p.yaml", "--env-file", "secret.env", "--env-file", "plain.env"]
    assert inside(anyone, "cat /w/secret.env /w/plain.env", *flags, "-v", ".:/w") == "COLOUR=green\n"
    named = anyone.hedgerow("run", *flags, "-v", "./secret.env:/e", "busybox", "cat", "/e")
    assert (named.returncode, named.stdout) == (125, "") and "stays outside" in named.stderr


def test_an_audit_log_through_a_link_in_a_volume_is_refused(user):
    busybox(user)
    user.path("audit").symlink_to(user.home / "victim")
    result = user.hedgerow("run", "--audit-log", "audit", "-v", ".:/w", "busybox", "true")
    assert result.returncode == 125 and not (user.home / "victim").exists()


def test_links_in_the_image_cannot_part_a_volume_from_its_protections(subuid_user):
    busybox(subuid_user, tar(folder("home/app/real"), link("home/app/real/l", "."), link("w", "home/app/real/l")))
    subuid_user.write("p.yaml", POLICY)
    assert succeeding(subuid_user, ["touch /home/app/real/new", "echo > /home/app/real/p.yaml"],
                      "--policy", "p.yaml", "-v", ".:/w") == ["touch /home/app/real/new"]


@pytest.mark.parametrize("entry", [link("w", "sys/class"), link("w", "/"), link("sys", "tmp")])
def test_an_image_cannot_lead_a_volume_among_the_kernels_files(user, entry):
    busybox(user, tar(entry))
    result = user.hedgerow("run", "-v", ".:/w", "busybox", "true")
    assert result.returncode == 125 and "no volume" in result.stderr


@pytest.mark.parametrize("flag", ["--nested", "--security-opt=seccomp=unconfined"])
def test_a_command_that_may_nest_gets_no_writable_volume_with_its_policy(user, flag):
    busybox(user)
    user.write("p.yaml", POLICY)
    results = [user.hedgerow("run", flag, "--policy", "p.yaml", "-v", volume, "busybox", "true")
               for volume in (".:/w", ".:/w:ro", f"{user.mkdir('project')}:/w")]
    assert [result.returncode for result in results] == [125, 0, 0] and "p.yaml" in results[0].stderr


def test_a_source_follows_no_link_that_a_command_could_have_made(user):
    busybox(user)
    user.path("cache").symlink_to(user.write("~/.ssh/key", "secret").parent)
    results = [user.hedgerow("run", "-v", f".:/w:{mode}", "-v", "./cache:/c", "busybox", "cat", "/c/key")
               for mode in ("rw", "ro")]
    assert (results[0].returncode, results[1].stdout) == (125, "secret") and "is a link" in results[0].stderr


def test_a_protected_volume_is_not_mounted_through_another_volumes_link(user):
    busybox(user)
    user.write("inner/p.yaml", POLICY)
    user.mkdir("outer/real")
    user.path("outer/link").symlink_to("real")
    results = [user.hedgerow("run", "--policy", "inner/p.yaml", "-v", "./outer:/w", "-v", f"./inner:/w/{name}",
                             "busybox", "cat", "/w/real/p.yaml") for name in ("real", "link")]
    assert results[0].stdout == POLICY and "leads through a link" in results[1].stderr


def test_a_closed_folder_does_not_hide_a_link_in_a_target(user):
    busybox(user)
    user.write("inner/p.yaml", POLICY)
    user.mkdir("outer/closed/real")
    user.path("outer/closed/link").symlink_to("real")
    flags = ["--policy", "inner/p.yaml", "-v", "./outer:/w", "-v"]
    inside(user, "chmod 0 /w/closed", *flags, "./inner:/w/closed/real")
    result = user.hedgerow("run", "--rm", *flags, "./inner:/w/closed/link", "busybox", "cat", "/w/closed/real/p.yaml")
    assert (result.returncode, result.stdout) == (125, "") and "look for links" in result.stderr


@pytest.mark.parametrize("flag", ["--untrusted-env-file=work/input", "--policy=p.yaml"])
def test_a_link_in_a_writable_volume_does_not_choose_what_is_read_for_the_command(user, flag):
    busybox(user)
    user.write("p.yaml", POLICY + "credentials: [{file: work/input, hosts: [ok.test]}]\n")
    user.write("work/input", "NAME=named\n")
    other = user.write("~/other", "NAME=never-named\n")
    inside(user, "true", flag, "-v", "./work:/w")
    inside(user, f"ln -sf {other} /w/input", "-v", "./work:/w")
    for volume in ("./work:/w", "./work:/w:ro"):
        result = user.hedgerow("run", "--rm", flag, "-v", volume, "busybox", "env")
        assert (result.returncode, result.stdout) == (125, "") and "work/input was changed while" in result.stderr
    user.hedgerow("trust", "work/input", check=True)
    inside(user, "true", flag, "-v", "./work:/w:ro")


def test_credential_files_are_read_only_and_state_folders_writable(anyone):
    busybox(anyone)
    token = anyone.write("~/.config/tool/token", "value", 0o600)
    anyone.write("p.yaml", "credentials: [{file: ~/.config/tool/token}]\nenv: {state: {TOOL_DIR: tool}}\n")
    allowed = [f"grep -q value {token}", "grep -q value ~/.config/tool/token", "echo kept > $TOOL_DIR/x"]
    assert succeeding(anyone, [*allowed, f"echo > {token}", "echo > /c/tool/token"],
                      "--policy", "p.yaml", "-v", f"{anyone.home}/.config:/c") == allowed
    assert anyone.path("~/.local/state/hedgerow/tool/x").read_text() == "kept\n"


def test_a_rootfs_folder_is_written_in_place_and_protects_its_policy(anyone):
    anyone.run("tar", "-C", anyone.mkdir("root"), "-x", input=busybox_layer(), check=True)
    anyone.write("root/etc/p.yaml", POLICY)
    result = anyone.hedgerow("run", "--rm", "--policy", "root/etc/p.yaml", "--rootfs", "root", "sh", "-c",
                             "touch /new; echo > /etc/p.yaml")
    assert "Read-only" in result.stderr and anyone.path("root/new").stat().st_uid == anyone.uid


def test_on_the_hosts_files_a_volume_carries_the_path_rules_along(anyone):
    anyone.run("git", "init", "-q", check=True)
    anyone.write(".env", "secret")
    anyone.write("~/data/x", "data")
    result = anyone.sandbox("cat /tmp/w/.env /mnt/x; touch /tmp/w/new /tmp/w/.git/hooks/evil /mnt/new",
                            "--deny-read", ".env", "-v", ".:/tmp/w", "-v", f"{anyone.home}/data:/mnt:ro")
    assert result.stdout == "data" and result.stderr.count("Read-only file system") == 1
    assert anyone.path("new").exists() and not anyone.path(".git/hooks/evil").exists()
