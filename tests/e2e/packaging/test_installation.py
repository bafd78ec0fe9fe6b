"""What `meson install` puts in place: manuals, completions, the schema, and binaries with few libraries."""
import json
import re

import pytest

from testhost import PREFIX

SHARE = PREFIX / "share"
PROGRAMS = ["hedgerow", "hedgerow-oci"]
COMPLETIONS = [
    ("hedgerow vers", "hedgerow version"), ("hedgerow run --allow-wr", "hedgerow run --allow-write"),
    ("hedgerow run --policy pol", "hedgerow run --policy policy.yaml"), ("hedgerow logs bo", "hedgerow logs box"),
    ("hedgerow run -- busyb", "hedgerow run -- busybox"), ("hedgerow-oci feat", "hedgerow-oci features"),
    ("hedgerow-oci create --bun", "hedgerow-oci create --bundle"),
    ("hedgerow-oci --log-format j", "hedgerow-oci --log-format json"),
]
SHOW_LINE = {
    "bash": (["bash", "--norc", "-i"], f"""source {SHARE}/bash-completion/completions/hedgerow
              bind -x '"\\C-t": echo "<$READLINE_LINE>"; READLINE_LINE='"""),
    "zsh": (["zsh", "-f"], f"""fpath=({SHARE}/zsh/* $fpath); autoload compinit; compinit -u -D; bindkey -e
              show() {{ echo "<$BUFFER>"; BUFFER= }}; zle -N show; bindkey '^t' show"""),
}


def manual(user, page):
    result = user.run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n", SHARE / "man" / page, check=True)
    assert result.stderr == "" and not re.search("@[A-Z]+@", result.stdout)
    return result.stdout


@pytest.fixture
def things_to_complete(user):
    user.write("policy.yaml", "")
    assert user.popen("hedgerow", "run", "--name", "box", "--", "sh", "-c", "echo; sleep 999").stdout.readline()


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_manual_has_every_command_and_flag(user, program):
    page = manual(user, f"man1/{program}.1")
    commands = re.findall(r"^  ([a-z]\S*)", user.run(program, "--help").stdout, re.MULTILINE)
    assert "run" in commands
    for command in commands:
        section = re.search(rf"^   {command}\n(.*?)^ {{0,3}}\S", page, re.MULTILINE | re.DOTALL)[1]
        for flag in re.findall(r"^ .{4} (--\S+)", user.run(program, command, "--help").stdout, re.MULTILINE):
            assert re.search(rf"{flag}(?![\w-])", section), (command, flag)


def test_the_schema_and_the_policy_manual_have_every_key(user):
    schema = json.loads((SHARE / "hedgerow/policy.schema.json").read_text())
    assert schema == json.loads(user.hedgerow("schema").stdout)
    page = manual(user, "man5/hedgerow-policy.5")
    for name, key in schema["properties"].items():
        assert key["description"] in page and all(f"{name}.{inner}" in page for inner in key.get("properties", []))
    assert all(name in page.split() for name in (".aws", ".rustup", ".mcp.json", "prek.toml", "CARGO_HOME", "/nix"))
    example = page.partition("\nEXAMPLES\n")[2].partition("\nSEE ALSO")[0]
    user.hedgerow("explain", "--policy", user.write("example.yaml", example), env={"GITHUB_TOKEN": "x" * 40},
                  check=True)


@pytest.mark.parametrize("shell", SHOW_LINE)
def test_completion_in(user, things_to_complete, shell):
    argv, setup = SHOW_LINE[shell]
    terminal = user.terminal(*argv, columns=200)
    terminal.send(f"source {user.write('~/setup', setup)}; echo ready$?\n")
    terminal.expect("ready0")
    for typed, completed in COMPLETIONS:
        terminal.send(f"{typed}\t\x14")
        assert terminal.expect("<(hedgerow.*?)[ =]?>")[1] == completed


def test_completion_in_fish(user, things_to_complete):
    for typed, completed in COMPLETIONS:
        offers = user.run("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]",
                          SHARE / f"fish/vendor_completions.d/{typed.split()[0]}.fish", typed, check=True)
        assert completed.split()[-1] in [line.split("\t")[0] for line in offers.stdout.splitlines()], offers


def test_the_apparmor_profile_parses_and_names_both_programs(user):
    profile = (SHARE / "hedgerow/apparmor/hedgerow").read_text()
    assert re.search(r'^profile hedgerow "/.*/bin/hedgerow\{,-oci\}".*\n  userns,$', profile, re.MULTILINE)
    if not user.path("/etc/apparmor.d/abi/4.0").exists():
        profile = profile.replace("abi/4.0", "abi/3.0").replace("  userns,", "")  # what an older parser knows
    user.run("apparmor_parser", "--skip-kernel-load", "--skip-cache", user.write("profile", profile), check=True)


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_binaries_are_hardened_and_link_few_libraries(user, program):
    path = PREFIX / "bin" / program
    headers = user.run("readelf", "--wide", "--dynamic", "--segments", path, check=True).stdout
    libraries = set(re.findall(r"NEEDED.*\[lib([a-z]+)", headers))
    assert "c" in libraries and libraries <= {"c", "yaml", "yajl", "seccomp", "mnl", "asan", "ubsan"}
    assert all(re.search(mark, headers) for mark in ("BIND_NOW", "GNU_RELRO", "Flags:.* PIE", "GNU_STACK.* RW "))
    assert not path.stat().st_mode & 0o6000
