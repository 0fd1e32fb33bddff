"""The recipe of docs/typescript.md, as typed, against a real server."""

import asyncio
import os
import shutil
from asyncio.subprocess import PIPE, STDOUT

import pytest
from markdown_it import MarkdownIt

from continuum.memory import inside
from tests.apps.web.support import on_sqlite
from tests.conftest import missing
from tests.stores import ROOT

# Each line must fail to compile, or the directive above it is an error of its own.
MISTAKES = """
export async function neverRun() {
  // @ts-expect-error
  await client.POST("/api/memory", { body: { key: "no content" } });
  // @ts-expect-error
  await client.GET("/api/no-such-route");
  // @ts-expect-error
  const rounded: number = added.data!.version;
}
"""


@on_sqlite
@pytest.mark.long
async def test_the_recipe_compiles_and_keeps_large_integers(client, memory, tmp_path):
    shutil.which("npm") or missing("this test needs Node and npm")
    await inside(memory)[0]._runtime.shared.sql.stamp(past=2**62)  # as in a store long in use
    page = (ROOT / "docs/typescript.md").read_text("utf-8")
    blocks = [token for token in MarkdownIt().parse(page) if token.type == "fence"]
    for block in blocks:
        name = block.info.partition("title=")[2]
        if name:
            (tmp_path / name).write_text(block.content + MISTAKES * (name == "example.ts"))
    (tmp_path / "package.json").write_text("{}")

    commands = "set -e\n" + "".join(block.content for block in blocks if block.info == "sh")
    quiet = {f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier")}
    environment = os.environ | quiet | {"CONTINUUM_SERVER": str(client.base_url).rstrip("/")}
    shell = await asyncio.create_subprocess_shell(
        commands, cwd=tmp_path, env=environment, stdout=PIPE, stderr=STDOUT
    )
    printed = (await shell.communicate())[0].decode()

    assert shell.returncode == 0, printed
    entry = await memory.get("standup")
    assert entry.version > 2**53 and entry.metadata == {"ticket": 1234567890123456789}
    assert f"{entry.version}n 1234567890123456789n Conflict" in printed
    assert "Standup is at 10:30" in printed
