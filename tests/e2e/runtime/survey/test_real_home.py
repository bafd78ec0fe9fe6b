"""The real home folder, where a mode or a grant shows it."""
import os
import shutil
from pathlib import Path

import pytest
from support.files import WHOLE_HOST, expect, listing, make_repository, mounted, policy, held, read, refused, write

READ_ONLY = "--home=read-only"


def test_credential_stores_are_hidden_until_granted(anyone):
    secrets = [anyone.write(f"~/{name}", "secret\n") for name in
               (".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", "moved/gh/hosts.yml",
                ".claude.json", ".cache/huggingface/token", ".local/share/hedgerow/state")]
    if anyone.uid == 0:
        secrets[-1] = anyone.write("/var/lib/hedgerow/state", "secret\n")
    known = anyone.write("~/.ssh/known_hosts", "known\n")
    env = {"XDG_CONFIG_HOME": anyone.path("~/moved")}
    expect(anyone, READ_ONLY, "--allow-read", "~/.ssh/known_hosts", env=env, works=[read(known)],
           fails=[*map(read, secrets), write(known), write(known.parent / "config")])
    expect(anyone, READ_ONLY, "--allow-read", "~/.ssh", "--allow-read", secrets[-1], works=[read(secrets[0])],
           fails=[read(secrets[1]), read(secrets[-1])])


def test_another_home_variable_leaves_the_accounts_keys_hidden(user):
    key, note = user.write("~/.ssh/key", "key\n"), user.write("~/note", "note\n")
    expect(user, *WHOLE_HOST, env={"HOME": user.mkdir("~/other")}, works=[read(note)], fails=[read(key)])


def test_the_accounts_keys_stay_hidden_behind_a_closed_folder(user):
    key, outer = user.write("outer/home/.ssh/key", "key\n"), user.path("outer")
    note, env = user.write("note", "note\n"), {"HOME": user.mkdir("~/other")}
    accounts = Path("/etc/passwd")
    accounts.write_text(accounts.read_text().replace(f":{user.home}:", f":{outer}/home:"))
    expect(user, "--allow-write=.", env=env, works=[read(note), "chmod 0 outer"], fails=[read(key)])
    expect(user, "--allow-write=.", env=env, works=[read(note)], fails=[f"chmod 700 outer; {read(key)}"])


def test_a_second_mount_of_the_home_hides_the_same(user):
    for name in (".ssh/key", "note", "private/file"):
        user.write(f"~/{name}", "x\n")
    with mounted("/home/again", "bind", str(user.home)):
        expect(user, *WHOLE_HOST, "--deny-read=~/private", works=[read("/home/again/note")],
               fails=[read("/home/again/.ssh/key"), read("/home/again/private/file")])


def test_a_second_mount_that_is_granted_protects_the_same(user):
    make_repository(user)
    names = [".bashrc", "locked/file", "policy.yaml"]
    for name in names[:2]:
        user.write(f"~/{name}", "x\n")
    with mounted("/home/again", "bind", str(user.home)):
        expect(user, *WHOLE_HOST, *
               policy(user, filesystem={"allow_write": ["/home/again"],
                                        "deny_write": ["~/locked"]}),
               works=[write("/home/again/note"),
                      write("/home/again/.zshenv"),
                      "mkdir /home/again/.aws"],
               holds=["/home/again/work/.git/config"], fails=[write(f"/home/again/{name}") for name in names])
    assert user.path("~/note").exists() and len(held(user)) == 3


@pytest.mark.parametrize("second", ["/home/again", "/home/later"])
def test_a_hidden_folder_made_through_a_second_mount_is_moved_during_the_run(user, second):
    with mounted(second, "bind", str(user.home)):
        result = user.sandbox(f"mkdir {second}/.aws; while [ -e {second}/.aws ]; do sleep 0.01; done; echo on",
                              "--allow-write", second)
    assert (result.stdout, len(held(user))) == ("on\n", 1), result.stderr


def test_a_cache_that_links_into_a_credential_store_shows_nothing(user):
    token, module = user.write("~/.aws/sso/token", "token\n"), user.write("~/modules/module", "module\n")
    (user.mkdir("~/go") / "pkg").symlink_to(token.parent)
    user.path("~/.npm").symlink_to(module.parent)
    expect(user, READ_ONLY, works=[read(module), write(module)], fails=[read(token)])


@pytest.mark.parametrize("mode", [0o755, 0o700], ids=oct)
def test_root_with_another_users_home_has_caches_and_makes_none(root, user, mode):
    user.write("~/.cache/tool/old", "old\n")
    user.home.chmod(mode)
    expect(root, READ_ONLY, env={"HOME": user.home}, works=["mkdir -p ~/.cache/tool/new"])
    assert listing(user.home) == [".cache", ".cache/tool", ".cache/tool/old", "work"]


def test_caches_are_writable_in_a_bundle(anyone):
    old = anyone.write("~/.cache/tool/old", "old\n")
    bundle = f"/home/shared/bundle-{anyone.name}"
    os.mkdir(bundle)
    os.chown(bundle, anyone.uid, anyone.gid)
    anyone.hedgerow("spec", "--bundle", bundle, READ_ONLY, "--", "sh", "-ec",
                    f"mkdir -p {old.parent}/new; {write(old)}", check=True)
    anyone.run("hedgerow-oci", "run", "--bundle", bundle, "box", check=True)
    assert old.read_text() == "old\n"
    shutil.rmtree(bundle)


def test_caches_are_scratch_space(anyone):
    old = anyone.write("~/.cache/tool/old", "old\n")
    expect(anyone, READ_ONLY, works=[read(old), write(old),
           f"grep -q changed {old}", "mkdir -p ~/.npm/new ~/.cache/new"])
    assert old.read_text() == "old\n"
    assert (listing(anyone.path("~/.cache")), listing(anyone.path("~/.npm"))) == (["tool", "tool/old"], [])


def test_a_denied_home_keeps_its_caches_hidden(user):
    cached = user.write("~/.cache/old", "old\n")
    expect(user, READ_ONLY, "--deny-read", "~", works=[write("made")], fails=[read(cached)])


def test_scratch_home(anyone):
    note, key = anyone.write("~/note", "note\n"), anyone.write("~/.ssh/key", "key\n")
    expect(anyone, *policy(anyone, filesystem={"home": "scratch"}),
           works=[read(note), write(note), "mkdir ~/new", write("kept")], fails=[read(key)])
    assert note.read_text() == "note\n" and not anyone.path("~/new").exists() and anyone.path("kept").exists()


def test_scratch_home_with_a_mount_inside_names_the_remedy(user):
    with mounted(user.home / "disk", "mode=755"):
        assert "home: empty" in refused(user, *policy(user, filesystem={"home": "scratch"}))


def test_empty_home(anyone):
    note = anyone.write("~/note", "note\n")
    anyone.write("~/dotfiles/gitconfig", "[user]\nname = A\n")
    anyone.path("~/.gitconfig").symlink_to("dotfiles/gitconfig")
    expect(anyone, *policy(anyone, filesystem={"home": "empty", "allow_read": ["~/.gitconfig"]}),
           works=["mkdir ~/new", write("kept"), "git config user.name"], fails=[read(note)])
    assert not anyone.path("~/new").exists() and anyone.path("kept").exists()


@pytest.mark.parametrize("cwd", ["~/", "/"])
def test_a_workspace_that_holds_the_home_needs_a_grant(user, cwd):
    assert f"--allow-write {user.path(cwd)}" in refused(user, cwd=cwd)
    rc, key = user.write("~/.zshenv", "rc\n"), user.write("~/.ssh/key", "key\n")
    expect(user, "--allow-write", ".", cwd=cwd, works=[write(user.home / "made")],
           fails=[write(rc), read(key), "mv ~/.ssh ~/x", "mv ~/.local ~/y"])


def test_the_whole_host_can_be_denied(user):
    shown = [f"--allow-read={path}" for path in ("/usr", "/bin", "/lib", "/lib64")]
    expect(user, "--deny-read", "/", *shown, works=[write("made")], fails=[read("/etc/passwd"), write("/new")])


def test_dotfiles_that_are_links(user):
    key = user.write("~/dotfiles/ssh/key", "key\n")
    rc = user.write("stow/bashrc", "rc\n")
    for name, target in [(".ssh", "dotfiles/ssh"), (".aws", "nowhere/aws"), (".netrc", ".netrc"),
                         (".gnupg", ".kube"), (".kube", ".gnupg"), (".bashrc", "work/stow/bashrc")]:
        user.path(f"~/{name}").symlink_to(target)
    expect(user, READ_ONLY, works=[read(rc), write("stow/other")],
           fails=[read(key), read(user.path("~/.ssh/key")), write(rc), "mv stow moved"])


def test_settings_that_link_into_the_workspace_are_read_only(user):
    names = [".claude/settings.json", ".codex/config.toml", ".gemini/settings.json", ".ssh/config"]
    files = [user.write(f"stow/{name[1:]}", "# mine\n") for name in names]
    for name, file in zip(names, files):
        (user.mkdir(user.path(f"~/{name}").parent) / file.name).symlink_to(file)
    expect(user, works=[*map(read, files), write("stow/claude/other")], fails=[*map(write, files), "mv stow moved"])
    expect(user, "--allow-write", files[0], works=[write(files[0])], fails=[write(files[1])])


def test_a_granted_folder_of_settings_is_writable(user):
    file = user.write("~/.codex/config.toml", "\n")
    expect(user, "--allow-write", file.parent, works=[write(file)])


def test_a_home_reached_through_a_link(user):
    link = user.mkdir("/tmp/links") / "home"
    link.symlink_to(user.home)
    user.write("~/private/file", "secret\n")
    user.write("~/note", "note\n")
    expect(user, READ_ONLY, "--deny-read", "~/private", env={"HOME": link}, works=[read(link / "note")],
           fails=[read(link / "private/file"), read(user.home / "private/file")])
