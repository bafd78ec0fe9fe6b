"""Moves the pytest session into a test host. With xdist, each worker gets a host of its own."""
import os
import shlex
import sys

import pytest

from testhost import enter


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if enter.inside() or config.option.collectonly or config.option.help:
        return
    if enter.obstacle():
        raise pytest.UsageError(enter.obstacle())
    if not getattr(config.option, "numprocesses", None):
        config.pluginmanager.getplugin("capturemanager").stop_global_capturing()
        command = enter.command(sys.executable, "-m", "pytest", *config.invocation_params.args)
        os.execv(command[0], command)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(specs):
    for spec in specs:
        spec.python = shlex.join(enter.command(sys.executable))
