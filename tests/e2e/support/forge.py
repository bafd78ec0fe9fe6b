"""A forge: the real `git http-backend` behind the test host's TLS, with logins."""
import base64
import subprocess


class Forge:
    """Repositories at https://HOST/NAME.git, for any HOST that resolves to the web server.

    `logins` has the accepted (user, password) pairs. A push needs one, and so does reading a private repository.
    """

    def __init__(self, web, git_server):
        self.web, self.repositories = web, git_server
        self.logins, self.private = set(), set()

    def create(self, name, files=None, private=False):
        """As GitServer.create. NAME may hold a slash."""
        if private:
            self.private.add(name)
        for leaf in ("info/refs", "git-upload-pack", "git-receive-pack"):
            self.web.routes[f"/{name}.git/{leaf}"] = lambda handler: self.answer(handler, name)
        return self.repositories.create(name, files)

    def git(self, name, *argv):
        return self.repositories.git(name, *argv)

    def answer(self, handler, name):
        sent = handler.headers.get("Authorization", "")
        login = tuple(base64.b64decode(sent.removeprefix("Basic ")).decode().split(":", 1))
        if login not in self.logins and (sent or name in self.private or "git-receive-pack" in handler.path):
            return handler.reply("who are you?\n", 401, {"WWW-Authenticate": 'Basic realm="forge"'})
        head, _, body = self.backend(handler, login[0]).partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        handler.reply(body, int(headers.pop("Status", "200").split()[0]), headers)

    def backend(self, handler, user):
        path, _, query = handler.path.partition("?")
        service = self.repositories.service
        env = {"GIT_PROJECT_ROOT": str(service.home), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path,
               "QUERY_STRING": query, "REQUEST_METHOD": handler.command, "REMOTE_USER": user,
               "CONTENT_TYPE": handler.headers.get("Content-Type", ""),
               "HTTP_CONTENT_ENCODING": handler.headers.get("Content-Encoding", ""),
               "GIT_PROTOCOL": handler.headers.get("Git-Protocol", "")}
        return subprocess.run(["git", "http-backend"], input=handler.body, env={**service.env, **env}, cwd="/",
                              user=service.uid, group=service.gid, stdout=subprocess.PIPE, timeout=60).stdout
