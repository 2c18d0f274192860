"""Run this file to rewrite the tables in docs/settings.md and docs/commands.md."""

import re

import pytest

from helpers import ROOT
from ltree_ros.agent.options import AgentTreeOptions, PredictOptions
from ltree_ros.cli.parser import COMMANDS, OPTIONS
from ltree_ros.robot.sensors import base, generic, goal, laser_scan, mounting
from ltree_ros.robot.settings import groups, schema

MARKER = "<!-- The rest is written by test/test_docs.py. -->\n"
GROUPS = {
    "Top level": schema.Settings,
    "Every stimulus group": base.SensorSettings,
    "A LaserScan or Range group": mounting.MountedSettings,
    "A LaserScan group": laser_scan.LidarSettings,
    "A PoseStamped group without `fields`: a goal": goal.GoalSettings,
    "A Range group, and any other": generic.FieldSettings,
    "`response`": groups.Response,
    "`reward`": groups.Reward,
    "`robot`": groups.Robot,
    "`guard`": groups.Guarding,
    "`task`, for the reward node": groups.Task,
    "`learner`": schema.Learner,
    "`learner.tree`": AgentTreeOptions,
    "`learner.predict`": PredictOptions,
}


def settings_tables():
    lines = []
    for title, group in GROUPS.items():
        parent = group.__bases__[0]
        inherited = parent.model_fields if issubclass(parent, base.SensorSettings) else ()
        lines += ["", f"## {title}", "", "| Name | Default | Meaning |", "|---|---|---|"]
        for name, field in group.model_fields.items():
            if field.description and name not in inherited:
                value = (
                    str(field.default).lower() if isinstance(field.default, bool) else field.default
                )
                default = (
                    "required"
                    if field.is_required()
                    else ""
                    if value in (None, ())
                    else f"`{value}`"
                )
                lines.append(f"| `{name}` | {default} | {field.description} |")
    return "\n".join(lines) + "\n"


def option_table():
    lines = ["", "| Option | Commands | Meaning |", "|---|---|---|"]
    for option, entry in OPTIONS.items():
        users = [name for name, (_, options) in COMMANDS.items() if option in options.split()]
        shown = option if option.startswith("-") else option.upper()
        lines.append(
            f"| `{shown}` | {', '.join(users)} | {entry['help'][0].upper()}{entry['help'][1:]} |"
        )
    return "\n".join(lines) + "\n"


WRITTEN = {ROOT / "docs/settings.md": settings_tables, ROOT / "docs/commands.md": option_table}


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.name)
def test_the_reference_matches_the_code(page):
    assert page.read_text(encoding="utf-8").split(MARKER)[1] == WRITTEN[page]()


def test_every_command_is_documented():
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`ltree (\w+)", page)) == set(COMMANDS)


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
                ]


@pytest.mark.parametrize("page", ["python.md", "simulator.md", "predictions.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
    assert examples
    for example in examples:
        exec(example, {})


if __name__ == "__main__":
    for page, tables in WRITTEN.items():
        opening = page.read_text(encoding="utf-8").split(MARKER)[0]
        page.write_text(opening + MARKER + tables(), encoding="utf-8")
