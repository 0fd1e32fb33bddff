"""The CrewAI memory, through real crews with a scripted model."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from crewai import Agent, BaseLLM, Crew, Task

from continuum import InvalidInput
from continuum.sync import ContinuumMemory
from coordinator.client.sync import connect
from coordinator.integrations.crewai import CrewMemory
from coordinator.sync import MemoryCoordinator
from tests.examples import example


def scripted(*replies):
    """A model that gives these replies and then a last one, and the prompts that it was given."""
    replies, prompts = list(replies), []

    class Scripted(BaseLLM):
        def call(self, messages, *_, **__):
            prompts.append("\n".join(message["content"] for message in messages))
            return replies.pop(0) if replies else "Thought: Easy.\nFinal Answer: Take the ferry."

        def supports_function_calling(self):
            return False

    return Scripted(model="scripted"), prompts


def planner(model, **options):
    return Agent(role="Planner", goal="Plan trips", backstory="Careful.", llm=model, **options)


def crew(model, memory, *descriptions):
    agent = planner(model)
    tasks = [Task(description=each, expected_output="A plan", agent=agent) for each in descriptions]
    return Crew(agents=[agent], tasks=tasks, memory=memory)


@pytest.fixture
def coordinator():
    with ContinuumMemory.open(":memory:", embedder=None) as memory:
        yield MemoryCoordinator(memory)


def turns(coordinator):
    return [(entry.author, entry.content) for entry in coordinator.memory.entries(tags="turn")]


def test_what_one_crew_learns_the_next_is_told(coordinator):
    model, prompts = scripted()
    crew(model, CrewMemory(coordinator), "Plan a trip to Oslo. I never fly.").kickoff()
    asked = ("user", "Plan a trip to Oslo. I never fly.")
    assert turns(coordinator) == [asked, ("assistant", "Take the ferry.")]
    crew(model, CrewMemory(coordinator), "Plan a trip to {city}.").kickoff_for_each(
        [{"city": "Rome"}, {"city": "Riga"}]
    )
    assert all("I never fly." in prompt for prompt in prompts)
    crew(model, CrewMemory(coordinator.view(profile="other")), "Plan a trip.").kickoff()
    assert "fly" not in prompts[-1]
    assert len(prompts) == 4  # the memory itself asks no model


def test_an_agent_saves_and_searches_with_crewais_own_tools(coordinator):
    model, prompts = scripted(
        'Thought: Keep it.\nAction: save_to_memory\nAction Input: {"contents": ["Pier 7 is shut"]}',
        'Thought: Check.\nAction: search_memory\nAction Input: {"queries": ["pier"]}',
    )
    crew(model, CrewMemory(coordinator), "Plan a trip.").kickoff()
    assert [entry.content for entry in coordinator.memory.entries(kinds="fact")] == [
        "Pier 7 is shut"
    ]
    assert "Pier 7 is shut" in prompts[-1].partition("Found memories")[2]


def test_an_agent_without_a_crew_remembers(coordinator):
    model, prompts = scripted()
    agent = planner(model, memory=CrewMemory(coordinator))
    for question in ("Never suggest flying.", "Plan a trip to Oslo."):
        agent.kickoff(question)
    assert "Never suggest flying." in prompts[-1]
    asked = [content for author, content in turns(coordinator) if author == "user"]
    assert asked == ["Never suggest flying.", "Plan a trip to Oslo."]


def test_read_only_writes_nothing(coordinator):
    crew(scripted()[0], CrewMemory(coordinator, read_only=True), "Plan a trip.").kickoff()
    assert turns(coordinator) == []


def test_a_reset_deletes_what_crewai_wrote_and_nothing_else(coordinator):
    def held():
        heats = ["hot", "warm", "cold", "forgotten"]
        entries = coordinator.memory.entries(all_profiles=True, heat=heats)
        return sorted((entry.profile, entry.key, entry.content) for entry in entries)

    coordinator.memory.remember("Mine")
    coordinator.observe([{"role": "user", "content": "I never fly."}])
    CrewMemory(coordinator.view(profile="other")).remember("Theirs")
    before, memory = held(), CrewMemory(coordinator)
    task = "Plan a trip. I never fly. From now on, never suggest hostels."
    for _ in range(2):  # after a reset, the same task is learned from again
        ours = crew(scripted()[0], memory, task)
        ours.kickoff()
        *_, outdated = memory.remember_many(["Mine", "Pier 7 is shut", "Pier 8 is open"])
        coordinator.retract(outdated.id)
        rules = [entry.content for entry in coordinator.memory.entries(kinds="preference")]
        assert "From now on, never suggest hostels." in rules
        ours.reset_memories("memory")
        assert held() == before


def test_what_it_cannot_honour_is_refused(coordinator):
    memory = CrewMemory(coordinator)
    for call in (
        lambda: memory.remember("For Ana only", source="ana", private=True),
        lambda: memory.scope("/ana").remember("For Ana only"),
        lambda: memory.remember("-----BEGIN RSA PRIVATE KEY-----"),
        memory.list_records,
    ):
        with pytest.raises(InvalidInput):
            call()
    memory.close()
    assert coordinator.memory.stats().entries == 0


def test_the_default_embedder_works_with_the_tokenizers_that_crewai_allows():
    with ContinuumMemory.open(":memory:") as memory:
        memory.remember("The puppy chewed my shoes. " * 200)
        memory.remember("Invoices go out on Monday")
        memory.reindex()  # a search does not wait long for a model that is loading
        assert "puppy" in memory.search("a young dog")[0].entry.content
        assert memory.stats().degraded == ()


def test_a_crew_remembers_on_a_client_of_a_server():
    command = [sys.executable, "-m", "coordinator.apps.cli", "serve", "--port", "0"]
    command += ["--url", ":memory:", "--embedder", "none"]
    model, prompts = scripted()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with connect(server.stdout.readline().split()[-1], token="") as client:
                crew(model, CrewMemory(client), "Plan a trip. Never suggest flying.").kickoff()
                crew(model, CrewMemory(client), "Plan a trip to Rome.").kickoff()
                client.memory.remember("Mine")
                CrewMemory(client).reset()
                assert [entry.content for entry in client.memory.entries()] == ["Mine"]
        finally:
            server.terminate()
    assert "Never suggest flying." in prompts[-1]


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    source = example("docs/frameworks.md", "crewai_example.py")
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text(source, "utf-8")
    runpy.run_path("example.py")
