"""Signed commits with no key inside."""
from pathlib import Path

import pytest
from support.ssh_agents import Agent
from testhost.daemons import GIT_IDENTITY

COMMIT = "git commit -q --allow-empty -m one && git log -1 --format=%G?"


@pytest.fixture
def agent(user):
    agent = Agent(user)
    user.run("git", "init", "-q", check=True)
    user.write("~/.ssh/signers", f"test@ok.test {agent.public()}\n")
    return agent


def configure(user, key):
    user.write("~/.gitconfig", "[commit]\ngpgSign\n[tag]\ngpgSign = yes\n[include]\npath = .signing\n")
    user.write("~/.signing", f'[gpg]\nformat = ssh\n[gpg "ssh"]\nallowedSignersFile = ~/.ssh/signers\n'
               f"[user]\nsigningKey = {key}\n")


@pytest.mark.parametrize("key", ["~/.ssh/key.pub", "~/.ssh/key", "~/.ssh/alone", "key::{public}"])
def test_commits_and_tags_are_signed_with_the_agents_key(user, agent, key):
    user.write("~/.ssh/alone", agent.key.read_text(), 0o600)
    configure(user, key.format(public=agent.public()))
    result = agent.sandbox(f"{COMMIT} && git tag -m one v1 && git log --show-signature && ! grep -rs PRIVATE ~/.ssh")
    assert (result.returncode, result.stderr) == (0, "") and 'Good "git" signature' in result.stdout
    user.run("sh", "-c", "git verify-commit HEAD && git verify-tag v1", check=True)


def test_a_key_that_is_not_loaded_is_named_and_loading_it_helps(user, agent):
    configure(user, agent.make_key("other"))
    assert "has no key for a signature" in agent.sandbox(COMMIT).stderr
    user.run("ssh-add", user.path("~/.ssh/other"), check=True)
    assert agent.sandbox(COMMIT).stdout == "U\n"


def test_a_run_without_the_agent_names_the_flag_and_leaves_one_with_it_signing(user, agent):
    configure(user, "~/.ssh/key")
    process = user.popen("hedgerow", "run", "--ssh-agent", "--", "sh", "-c", f"echo ready; read _; {COMMIT}", stdin=-1)
    assert process.stdout.readline() == "ready\n"
    result = user.sandbox(COMMIT)
    assert result.stdout == "N\n" and "unsigned; add --ssh-agent" in result.stderr
    assert process.communicate("\n", 30)[0] == "G\n"


def test_the_recipe_for_gpg(user):
    user.env.update(GIT_IDENTITY)
    user.run("git", "init", "-q", check=True)
    user.write("~/.gitconfig", "[commit]\ngpgSign\n")
    try:
        user.run("gpg", "--batch", "--passphrase=", "--quick-gen-key", "test <test@ok.test>", "ed25519", check=True)
        assert "page on git" in user.sandbox(COMMIT, "--ssh-agent").stderr
        manual = (Path(__file__).parents[4] / "docs/git.md").read_text()
        recipe = manual.split("## Signing with gpg")[1].split("```")[1].removeprefix("sh")
        result = user.run("sh", "-ec", recipe.replace("git commit -S", 'sh -c "$0" 2> ~/errors'),
                          f"{COMMIT} && gpg --batch --export-secret-keys | wc -c", check=True)
        assert result.stdout.split() == ["U", "0"] and "hedgerow" not in user.path("~/errors").read_text()
        user.run("git", "verify-commit", "HEAD", check=True)
    finally:
        user.run("gpgconf", "--kill", "all")
