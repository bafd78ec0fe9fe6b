"""Everyday tools work under the default seccomp filter: threads, subprocesses, JITs and temporary files."""
import pytest

from testhost.daemons import GIT_IDENTITY

PROGRAMS = {
    "cc": ("cc -O1 -pthread -o main main.c && ./main", "main.c", """
        #include <pthread.h>
        #include <stdio.h>
        static void *work(void *unused) { puts("42"); return unused; }
        int main(void) { pthread_t t; return pthread_create(&t, NULL, work, NULL) || pthread_join(t, NULL); }"""),
    "make": ("make -s -j2", "Makefile", "all: a b\n\t@cat a b\na:\n\t@printf 4 >a\nb:\n\t@echo 2 >b\n"),
    "git": ("git init -q repo && cd repo && cp ../answer . && git add -A && git commit -qm first && git gc -q "
            "&& git clone -q . /tmp/copy && cat /tmp/copy/answer", "answer", "42\n"),
    "python": ("python3 main.py", "main.py", """if __name__ == "__main__":
        import asyncio, multiprocessing, os, sqlite3, ssl, tempfile
        async def child():
            process = await asyncio.create_subprocess_exec("echo", "30", stdout=-1)
            return int((await process.communicate())[0])
        with multiprocessing.Pool(2) as pool, tempfile.NamedTemporaryFile() as file:
            os.openpty(), ssl.RAND_bytes(8), sqlite3.connect(file.name).execute("create table t (a)")
            print(asyncio.run(child()) + sum(pool.map(abs, [-5, -7])))"""),
    "node": ("node main.js", "main.js", """
        const fs = require('fs'), { Worker } = require('worker_threads');
        require('os').networkInterfaces();
        fs.watch('.').close();
        fs.promises.copyFile('main.js', '/tmp/copy').then(() =>
            new Worker('require("worker_threads").parentPort.postMessage(40)', { eval: true })
                .on('message', n => console.log(n + Number(require('child_process').execSync('echo 2')))));"""),
    "java": ("javac Main.java && java Main", "Main.java", """
        class Main { public static void main(String[] a) throws Exception {
            java.nio.channels.Selector.open().close();
            int two = new ProcessBuilder("sh", "-c", "exit 2").start().waitFor();
            System.out.println(two + java.util.stream.IntStream.range(0, 40).parallel().map(i -> 1).sum());
        } }"""),
}


@pytest.mark.parametrize("tool", PROGRAMS)
def test_tool_works(anyone, tool):
    command, name, source = PROGRAMS[tool]
    anyone.write(name, source)
    identity = [f"--env={key}={value}" for key, value in GIT_IDENTITY.items()]
    result = anyone.sandbox(f"grep -q 'Seccomp:.2' /proc/self/status && {command}", *identity, timeout=120)
    assert (result.stdout, result.stderr, result.returncode) == ("42\n", "", 0)
