"""The sessions in docs/inspecting.md print what they show."""

import re

from kit import ROOT, cli


def test_sessions(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/inspecting.md").read_text()
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r"```text\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(text)
    sessions = re.findall(r"```console\n\$ nodegen (.*?)\n(.*?)```", page, re.DOTALL)
    assert sessions
    for command, expected in sessions:
        cli(*command.split())
        assert capsys.readouterr().out == expected
