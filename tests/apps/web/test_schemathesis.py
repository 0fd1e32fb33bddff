"""Generated requests, valid and not. `CONTINUUM_TEST_EXAMPLES=200` makes a longer search."""

import asyncio
import os
import re
import sys
from pathlib import Path

import pytest

from tests.apps.web.support import furnish

EXAMPLES = os.environ.get("CONTINUUM_TEST_EXAMPLES")
CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance"
# Random names find nothing, so one run keeps to those that exist, and varies the rest.
EXISTING = """[parameters]
namespace = "default"
profile = "default"
key = "note"
node = "shard"
source = "route"
target = "shard"
"""


@pytest.mark.timeout(3600 if EXAMPLES else 600)
@pytest.mark.parametrize(
    ("backend", "config"), [("sqlite", ""), ("postgres+redis", EXISTING)], ids=["any", "existing"]
)
@pytest.mark.long(but="postgres+redis")
async def test_no_request_gets_a_500_or_an_undescribed_answer(
    client, coordinator, tmp_path, config
):
    (tmp_path / "schemathesis.toml").write_text(config)
    await furnish(coordinator, "oak")
    process = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("schemathesis"),
        *("run", str(client.base_url.join("/openapi.json")), "--checks", CHECKS),
        *("--phases", "coverage,fuzzing" if EXAMPLES else "fuzzing"),
        *("--max-examples", EXAMPLES or "5", "--seed", "1", "--generation-database", "none"),
        *("--suppress-health-check", "all", "--request-timeout", "120", "--no-color"),
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
        stdout=asyncio.subprocess.PIPE,
    )
    report = (await process.communicate())[0].decode()
    print(report)
    assert process.returncode == 0
    paths = (await client.get("/openapi.json")).json()["paths"]
    assert int(re.search(r"Tested: (\d+)", report)[1]) == sum(map(len, paths.values()))
