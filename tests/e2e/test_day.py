"""A whole day under the claude preset, with a mock agent. scripts/try-agents has the same day with real ones."""
from pathlib import Path

from support import day
from support.forge import Forge
from support.models import Anthropic


class Mock(day.Claude):
    def log_in(self, pane):
        pane.expect("Paste code")
        pane.tmux("send-keys", self.oauth.code(), "Enter")
        pane.expect("ready")


def test_a_first_day(user, web, dns, git_server):
    program = user.write("~/bin/claude", Path(day.__file__).with_name("mock_agent.py").read_text(), 0o755)
    claims = day.Day(user, web, dns, Forge(web, git_server), Mock(web), Anthropic, program.parent).claims()
    assert [claim for claim, holds in claims.items() if not holds] == []
