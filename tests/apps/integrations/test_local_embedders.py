"""The `tfidf` and `onnx:` embedders."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from continuum import ContinuumMemory, InvalidInput
from continuum.search.embedding.embedders import resolve
from continuum.search.embedding.runner import Model
from tests.helpers import found

HUB_NAME = "onnx:Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx"
NOTES = {"db": "We chose Postgres for authentication", "pet": "The dog sleeps in the kitchen"}


@pytest.fixture
def folder(tmp_path):
    files = resolve("minilm").fetch()
    (root := tmp_path / "model").mkdir()
    (root / "model.onnx").symlink_to(files.graph)
    (root / "tokenizer.json").symlink_to(files.tokenizer)
    return root


async def searched(path, embedder, *queries):
    async with ContinuumMemory.open(path, embedder=embedder) as memory:
        for key, text in NOTES.items():
            await memory.remember(text, key=key)
        return [await found(memory, query) for query in queries]


async def test_tfidf_finds_a_misspelt_word_and_nothing_unrelated(tmp_path):
    for embedder in ("tfidf", "auto"):
        results = await searched(tmp_path / "m.db", embedder, "authentcation", "violin lessons")
        assert results == [["db"], []]
    assert await searched(":memory:", None, "authentcation") == [[]]


def test_the_tfidf_recipe_is_the_one_that_stores_hold():
    (vector,) = resolve("tfidf").embed(["The cat, the CAT and 北京"])
    assert (np.count_nonzero(vector), round(float(vector @ np.arange(1024)))) == (47, 888)


async def test_a_model_loads_from_the_hub_or_a_folder_and_is_remembered(tmp_path, folder):
    for number, name in enumerate((HUB_NAME, f"onnx:{folder}", f"onnx:{folder}/model.onnx")):
        for embedder in (name, "auto"):
            results = await searched(
                tmp_path / f"{number}.db", embedder, "puppy naps", "tax return"
            )
            assert results == [["pet"], []]


async def test_dimensions_and_floor_are_measured(folder):
    model = Model(resolve(f"onnx:{folder}"), 60)
    await model.measure()
    model.close()
    assert (model.dimensions, model.floor) == (384, pytest.approx(0.3, abs=0.04))


def test_a_model_s_own_pooling_prompts_and_length_are_used(folder):
    def configured(name, config):
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_text(json.dumps(config))
        return resolve(f"onnx:{folder}")

    plain = resolve(f"onnx:{folder}").embed(["q: a dog", "p: a dog", "p: a"])
    prompts = {"prompts": {"query": "q: ", "passage": "p: "}}
    prompted = configured("config_sentence_transformers.json", prompts)
    assert np.array_equal(prompted.embed_queries(["a dog"])[0], plain[0])
    assert np.array_equal(prompted.embed(["a dog"])[0], plain[1])
    short = configured("sentence_bert_config.json", {"max_seq_length": 5})
    assert np.array_equal(short.embed(["a dog"])[0], plain[2])
    first = configured("1_Pooling/config.json", {"pooling_mode_cls_token": True})
    highest = configured("1_Pooling/config.json", {"pooling_mode": "max"})
    assert not np.allclose(first.embed(["a"])[0], plain[2])
    assert (highest.embed(["a"])[0] >= np.maximum(first.embed(["a"])[0], plain[2])).all()


async def test_a_wrong_name_or_folder_is_refused_with_the_cause(tmp_path):
    causes = {
        "word2vec": "'tfidf'",
        "openai:": "'openai:<model>'",
        f"onnx:{tmp_path}/absent": "neither a folder",
        f"onnx:{tmp_path}": "lacks onnx/model.onnx",
    }
    for name, cause in causes.items():
        with pytest.raises(InvalidInput, match=cause):
            await ContinuumMemory.open(":memory:", embedder=name)


def test_an_e5_model_without_prompts_of_its_own_gets_its_prefixes(folder):
    plain = resolve(f"onnx:{folder}").embed(["query: a dog", "passage: a dog"])
    e5 = resolve(f"onnx:{folder.rename(folder.with_name('e5-small-v2'))}")
    assert np.array_equal([e5.embed_queries(["a dog"])[0], e5.embed(["a dog"])[0]], plain)


def test_minilm_is_one_revision_whatever_the_hub_s_newest_is(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *_, revision: asked.append(revision) or "file"
    )
    resolve("minilm").fetch()
    assert set(asked) == {"751bff37182d3f1213fa05d7196b954e230abad9"}


def test_onnx_runtime_leaves_nothing_in_the_user_s_home(tmp_path, folder):
    (home := tmp_path / "home").mkdir()
    unset = ("ORT_DISABLE_TELEMETRY", "CI")
    environment = {k: v for k, v in os.environ.items() if k not in unset and "XDG" not in k}
    source = "from continuum.search.embedding.embedders import resolve; "
    source += f"resolve({f'onnx:{folder}'!r}).embed(['a dog'])"
    subprocess.run(
        [sys.executable, "-c", source], env=environment | {"HOME": str(home)}, check=True
    )
    assert list(home.rglob("*")) == []


def test_numpy_is_whole_before_onnx_runtime_is_imported(folder):
    """A model loads in a thread, and ONNX Runtime's way into numpy fails beside another import."""
    source = """
import sys
from continuum.search.embedding.embedders import resolve

def note(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print("numpy" in sys.modules)

sys.addaudithook(note)
resolve(sys.argv[1]).preload()
"""
    command = [sys.executable, "-c", source, f"onnx:{folder}"]
    assert subprocess.check_output(command, text=True) == "True\n"
