"""`hedgerow-oci run` of /bin/true beside runc, on the bundle that `runc spec` writes."""
import json

import peers


def write_bundle(user):
    bundle = user.mkdir("~/oci-bundle")
    user.run(peers.installed("runc"), "spec", *(["--rootless"] if user.uid else []), cwd=bundle, check=True)
    config = json.loads((bundle / "config.json").read_text())
    config["root"]["path"] = str(peers.busybox_root())
    config["process"].update(args=["/bin/true"], terminal=False)
    user.write(bundle / "config.json", json.dumps(config))
    return bundle


def run(bench):
    for title, user in (("rootless", bench.user), ("as root", bench.root)):
        try:
            bundle = write_bundle(user)
        except FileNotFoundError:
            print("oci: skipped, because runc is not installed")
            return
        contenders = {name: bench.start_time(name, "run", "--bundle", bundle, "bench", user=user, count=8)
                      for name in ("hedgerow-oci", "runc", "crun")}
        bench.compare(f"OCI run, {title}", "ms", contenders, baseline="runc", rounds=7, peers={"crun"},
                      target="hedgerow-oci at most 0.33 of runc")
