"""A search over HTTP says where each hit matched."""


async def test_a_hit_has_its_passage(client, memory):
    sentence = "The spare key to the cabin is under the blue flowerpot."
    await memory.remember("This sentence is here only to make the entry long. " * 40 + sentence)
    reply = await client.get("/api/memory", params={"q": "flowerpot"})
    assert reply.json()["entries"][0]["passage"] == sentence
