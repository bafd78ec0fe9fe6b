"""Path rules: a large tree with patterns, and growth in hidden files."""
import json
import os

PATTERNS = [f"**/{name}" for name in (".env", ".env.*", "*.pem", "*.key", "*.p12", "id_rsa", "secrets", "*.tfstate",
                                      ".npmrc", "*.kdbx", "credentials.json", "*.jks", ".htpasswd", "*.ovpn",
                                      "token-?")]


def make_tree(user, name, folders, names):
    """Hard links to one file for each folder, which are much quicker to make than files."""
    for number in range(folders):
        first = user.write(f"~/{name}/src/{number % 50}/{number}/{names[0]}", "")
        for other in names[1:]:
            os.link(first, first.parent / other)
    user.mkdir(f"~/{name}/data")
    return user.path(f"~/{name}")


def start(bench, tree, policy):
    path = bench.user.write(f"{tree}.yaml", json.dumps(policy))
    return bench.start_time("hedgerow", "run", "--policy", path, "--", "/bin/true", cwd=tree, count=3)


def large_tree(bench):
    folders = 28 if bench.quick else 2800
    tree = make_tree(bench.user, "large", folders, [f"file{i}.c" for i in range(100)])
    policy = {"filesystem": {"deny_read": PATTERNS, "deny_write": ["data/**"]},
              "network": [f"host{i}.ok.test" for i in range(5000)]}
    bench.compare(f"Start in {100 * folders} files, with 15 patterns and 5000 host rules", "ms",
                  {"find": bench.start_time("find", ".", "-name", ".env", cwd=tree, count=3),
                   "hedgerow": start(bench, tree, policy)}, baseline="find", rounds=3, target="under 2000 ms")


def hidden_files(bench):
    policy = {"filesystem": {"deny_read": ["**/.env"]}}
    bench.compare("Growth in hidden files: start to exit", "ms",
                  {f"{count} files": start(bench, make_tree(bench.user, f"hidden{count}", count, [".env"]), policy)
                   for count in (100, 1000)}, baseline="100 files", rounds=3, target="a ratio of at most 10")


def run(bench):
    large_tree(bench)
    hidden_files(bench)
