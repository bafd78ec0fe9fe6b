"""The few calls of Kubernetes' runtime interface that start a pod. Messages are {field number: value}."""
from testhost import wait_until


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(message):
    """Every field that we send is a string, a message, or a list of those."""
    fields = [(number, item) for number, value in message.items()
              for item in (value if isinstance(value, list) else [value])]
    bodies = [(number, encode(item) if isinstance(item, dict) else item.encode()) for number, item in fields]
    return b"".join(varint(number << 3 | 2) + varint(len(body)) + body for number, body in bodies)


def first_field(data):
    """Field 1 of an answer, as text shorter than 128 bytes."""
    return data[2:2 + data[1]].decode() if data[:1] == b"\n" else ""


class Cri:
    def __init__(self, user, socket, cgroup_parent, image):
        self.user, self.socket, self.cgroup_parent, self.image = user, socket, cgroup_parent, image
        self.pods = {}
        wait_until(lambda: self.attempt("ImageService/ImageStatus", {1: {1: image}})[1], what="the image")

    def attempt(self, method, message):
        body = encode(message)
        result = self.user.run("curl", "-sS", "--http2-prior-knowledge", "--unix-socket", self.socket,
                               "-H", "Content-Type: application/grpc", "--data-binary", "@-", "-D", "headers",
                               f"http://localhost/runtime.v1.{method}",
                               input=b"\0" + len(body).to_bytes(4, "big") + body)
        return self.user.path("headers").read_text(), result.stdout[5:]

    def call(self, method, message):
        headers, answer = self.attempt("RuntimeService/" + method, message)
        assert "grpc-status: 0" in headers, headers
        return first_field(answer)

    def run_pod(self, handler, annotations, resolver):
        config = {1: {1: "pod", 2: "uid", 3: "default"}, 2: "pod", 4: {1: [resolver]},
                  7: [{1: key, 2: value} for key, value in annotations.items()], 8: {1: self.cgroup_parent}}
        pod = self.call("RunPodSandbox", {1: config, 2: handler})
        self.pods[pod] = config
        return pod

    def run_container(self, pod, name, script):
        config = {1: {1: name}, 2: {1: self.image}, 3: ["sh", "-c", script]}
        container = self.call("CreateContainer", {1: pod, 2: config, 3: self.pods[pod]})
        self.call("StartContainer", {1: container})
        return container

    def exec(self, container, script):
        return self.call("ExecSync", {1: container, 2: ["sh", "-c", script]})

    def close(self):
        for pod in self.pods:
            self.call("StopPodSandbox", {1: pod})
            self.call("RemovePodSandbox", {1: pod})
