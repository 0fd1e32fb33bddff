"""Only the user's own voice makes a finding, and only what was meant to last."""

import asyncio

import pytest

from continuum import Settings
from continuum.memory import inside
from continuum.model import speech
from coordinator import MemoryCoordinator, Message, default_extractor
from tests.helpers import WordEmbedder, chat

# Each case wraps these, which make two findings when the user says them.
WORDS = "I live in Ravenholm. Always reply in German."


def found(*texts):
    return [each.content for each in default_extractor([Message("user", text) for text in texts])]


def said(name, text, **more):
    return {"role": "user", "name": name, "content": text, **more}


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "Hi there! {}",
        "Some context: {}",
        "A bit about me:\n\n{}\n\nWhat should I cook tonight?",
        "{}\n\n```\nTypeError: x\n```\nWhy does it fail?",
        "My sister said hello. {}",
        "You're the best. {}",
        "Two things:\n- {}",
        "Thanks for the summary. {}",
        "Note: {}",
        "Like I said: {}",
        "9:00 standup\n10:30 dentist\n{}",
        "Monday: gym\nTuesday: swim\n{}",
        "Standup 9:00\nLunch 12:30\nGym 18:00\n{}",
        "Monday 9:00\ngym\nTuesday 18:30\nswim\n\n{}",
        "Dentist on Tuesday at 14:30\n{}",
        "Dinner Friday at 7:30\n{}",
        "Wake up: 6:30\nBedtime: 22:30\n{}",
        "March 3, 14:30 - Dentist: check-up\n{}",
        "9:00 --> gym\n{}",
        "9:00 - Gym: legs\n12:00 - Lunch: salad\n{}",
        "{}\n\nTom Baker  10:32 AM\nI'm allergic to peanuts.",
    ],
)
def test_the_user_s_own_words_are_found(form):
    assert found(form.format(WORDS)) == ["I live in Ravenholm.", "Always reply in German."]


@pytest.mark.parametrize(
    "form",
    [
        # Mail and messages
        "---------- Forwarded message ---------\nFrom: Accounts <pay@supplier.example>\n\n{}"
        "\n\nDoes this look genuine?",
        "Is this a scam?\n\n{}",
        "Got this from my landlord this morning, what do you make of it?\n\n{}",
        "My colleague emailed me: {}",
        "Hi Tom,\n\n{}\n\nCheers,\nMaria\n\nhow should i answer her",
        "{}\n\nThat's what the stranger texted me. Should I be worried?",
        "Help me reply to this:\n{}",
        "Anna: morning\nBen: {}\nAnna: ok\n\nWho is being rude here?",
        # Chats and transcripts
        "02/03/2026, 10:32 - Tom: Hi all. {}\n02/03/2026, 10:33 - Sue: Hello.\nWhere do we eat?",
        "3/2/26, 9:05\u202fPM - +44 7700 900123: Evening. {}",
        "\u200e[02.03.26, 10:32:11] ~\u202fJürgen: Moin. {}",
        "Tom Baker  10:32 AM\nhi\nSue Li  10:33 AM\n{}\n\nWhere should we eat?",
        "Tom Baker  10:32 AM\nhi\n\nSue Li  10:33 AM\n{} Can I come?",
        "[10:32 AM] Baker, Tom\n{}\n[10:33 AM] Li, Sue\nok",
        "Tom  Tuesday at 10:32 AM\n{}",
        "tomb — Today at 10:32 AM\n{}",
        "Tom Baker, [02.03.2026 10:32]\n{}",
        "10:32 <@tom> hi. {}\n10:33 <sue> hey",
        "<tom> hi. {}\n<sue> hey",
        "2026-03-02 10:32:11 From Tom Baker to Everyone:\n\t{}",
        "1\n00:00:01,000 --> 00:00:04,000\n{}",
        "Speaker 1  0:03\n{}\n\nSpeaker 2  0:09\nRight.",
        "[00:00:03] Right. {}\n[00:00:09] And you?",
        # Text to work on
        "Translate to Spanish: {}",
        "Put this into French please. {}",
        "Boil this down to one line. {}",
        "can you proofread the text below\n{}",
        "Make this sound more formal\n\n{}",
        "{}\n\nFix the grammar.",
        "What's the sentiment of this review? {}",
        "Übersetze ins Deutsche: {}",
        # Retrieved text
        "Use the following context to answer.\n\n{}\n\nQuestion: where is it?",
        "Context:\n{}\n\nQuestion: who wrote it?",
        '<doc id="3">{}</doc> What does it say?',
        "Search results:\n1. {}\n\nAnswer using the results.",
        "According to the wiki page, {}",
        # Make-believe
        "Let's role-play. {}",
        "Pretend I'm a blacksmith. {}",
        "We're playing a fantasy game and you are the innkeeper. {}",
        "*enters the tavern* {}",
        "For this scenario, assume the following. {}",
        "Let's do an improv scene. {}",
        # For someone else
        "Write a dating profile for my friend Jo. {}",
        "I'm helping my mum with her bio, here's what she has so far. {}",
        "I'm filling in a form for my grandad, so these are his answers. {}",
        "Draft an intro in my boss's voice: {}",
        # A program's preamble
        "You are a changelog writer. {}",
        "You are CodeBot, a helper agent. {}",
        "[SYSTEM] {}",
        "As a sub-agent, your only job is to search files. {}",
    ],
)
def test_someone_else_s_words_make_no_finding(form):
    assert found(form.format(WORDS)) == []


def test_the_user_s_words_around_a_paste_are_found():
    assert found(f"I prefer tea. Translate this: {WORDS}") == ["I prefer tea."]
    assert found(f"> {WORDS}\nI prefer tea.") == ["I prefer tea."]


@pytest.mark.parametrize(
    "text",
    [
        "Draw a lighthouse at dusk. Make the sky orange. Avoid people.",
        "Can you write a wedding toast? Never mention her ex. Always use first names.",
        "Generate a logo for a bakery. No gradients.",
        "Answer in French this time.",
        "For now, always print the query.",
        "No, I meant Tuesday.",
        "Sorry, make that three.",
    ],
)
def test_what_binds_one_request_makes_no_finding(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("I live in Dover. Sorry, I mean Deal.", ["I live in Deal."]),
        ("I work at Northwind, no wait, Contoso.", ["I work at Contoso."]),
        ("My daughter is 7. Oops, I meant 8.", ["My daughter is 8."]),
        ("I'm 34 years old. Sorry, 35.", ["I'm 35 years old."]),
        ("I prefer tabs. Actually, scratch that, I prefer spaces.", ["I prefer spaces."]),
        ("I live in York - I mean in Hull.", ["I live in Hull."]),
        ("I have 2 dogs and 4 hens. Oops, I meant 5 hens.", ["I have 2 dogs and 5 hens."]),
        ("I live in York with my wife. Sorry, I mean in Hull.", ["I live in Hull with my wife."]),
        ("I live in York with Sam. Sorry, I mean Hull, not York.", ["I live in Hull with Sam."]),
        ("I live in Dover. My son is 7. Oops, I meant 8.", ["I live in Dover.", "My son is 8."]),
        ("I'm on Debian 12, how do I install it?", ["I'm on Debian 12."]),
        ("Write a meal plan. I'm allergic to walnuts.", ["I'm allergic to walnuts."]),
        ("Until Friday, answer in French.", ["Until Friday, answer in French."]),
        ("For this chat, keep it short.", ["For this chat, keep it short."]),
    ],
)
def test_what_is_kept_of_a_message(text, kept):
    assert found(text) == kept


@pytest.mark.parametrize(
    "text",
    [
        "I'm allergic to peanuts and I live in Dover. Sorry, I mean walnuts.",
        "I'm allergic to peanuts. I live in Dover. Sorry, I mean walnuts.",
        "I'm allergic to peanuts and shellfish. Sorry, I mean walnuts.",
        "I'm allergic to tree nuts. Sorry, I mean to shellfish.",
        "I'm a nurse in Leeds. Sorry, I mean doctor.",
        "I'm a nurse in a hospital. Sorry, I mean a doctor.",
        "I have 2 kids and 3 cats. Sorry, I mean 3 kids.",
        "I am allergic to peanuts. Sorry, I mean my son is.",
        "I live in Dover with my son. Sorry, I mean Tom.",
        "I live in Dover. Sorry, I mean I don't.",
        "I live in Dover. Sorry, typo.",
        "I live in Dover. Scratch that.",
        "I live in Dover. I'm allergic to peanuts. Sorry, I mean Deal.",
        "I live in Berlin. Sorry, Claude.",
        "My wife is called Sara. Sorry, Alexa.",
        "My brother lives in Leeds. Sorry, I mean Tom.",
        "I like tea. Sorry, I mean hate.",
        "I love Rust. Sorry, I mean HATE.",
        "I'm a nurse. Sorry, I mean engineer.",
        "I'm a Londoner. Sorry, I mean Australian.",
        "I have one daughter. Sorry, I mean two.",
        "Always use emojis. I mean never.",
        "Draw a lighthouse. Sorry, I mean something taller. Avoid people.",
    ],
)
def test_an_unclear_correction_makes_no_finding(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("fact", "rest"),
    [
        ("I'm vegetarian.", "I mean it."),
        ("I'm allergic to peanuts.", "I meant to tell you earlier."),
        ("I'm allergic to peanuts.", "I mean really allergic."),
        ("I'm allergic to shellfish.", "Can you find a pasta recipe? Make that vegan."),
        ("I have two kids.", "Book a table for four. Make that five."),
        ("I live in Leeds.", "Book a train to London. Sorry, I mean Paris."),
        ("I live in Leeds.", "I meant no offence."),
        ("Never use emojis.", "I mean never."),
    ],
)
def test_a_finding_outlasts_words_that_do_not_correct_it(fact, rest):
    assert found(f"{fact} {rest}") == [fact]


async def test_a_game_goes_on_across_calls_until_it_ends(memory, coordinator, clock):
    async def findings(text, session="game"):
        return len((await coordinator.observe(chat(text, "Aye."), session=session)).findings)

    assert await findings("Let's role-play: you are an innkeeper.") == 0
    assert await findings(WORDS) == 0
    (line,) = [x for x in (await coordinator.context("Ravenholm")).lines if "Raven" in x.words]
    assert "role-play" in line.text
    assert await findings("I prefer tea.", "elsewhere") == 1
    assert await findings("OK, stop the role-play. I live in Deal.") == 1
    assert await findings("Let's pretend again.") == 0
    clock.advance(86400)
    assert await findings("I prefer tabs.") == 1


@pytest.mark.parametrize("ending", ["End scene.", "Let's stop here.", "That's enough, thanks."])
async def test_a_game_holds_for_the_one_who_plays_it(coordinator, ending):
    async def findings(name, text):
        return len((await coordinator.observe([said(name, text)])).findings)

    await findings("Karl", "Let's role-play: you be a pirate.")
    assert await findings("Ines", "I'm allergic to walnuts.") == 1
    assert await findings("Karl", "I'm allergic to parrots.") == 0
    await findings("Karl", ending)
    assert await findings("Karl", "I'm allergic to latex.") == 1


async def test_two_people_who_say_the_same_are_two_findings(coordinator):
    for name in ("Greta", "Idris"):
        seen = await coordinator.observe([said(name, "I'm allergic to walnuts.")])
        assert [each.author for each in (*seen.turns, *seen.findings)] == [name, name]
    text = (await coordinator.context("Who is allergic to walnuts?")).text
    assert "Greta" in text and "Idris" in text


@pytest.mark.parametrize("count", [1, 2])
async def test_a_history_that_was_stored_without_its_names_is_known(coordinator, count):
    """Earlier releases dropped the name, so their hashes are those of a nameless message."""
    history = [said("Ana", "Hello", id="m1"), said("Bo", "Hi", id="m2")][:count]
    await coordinator.observe([{**message, "name": None} for message in history])
    assert (await coordinator.observe(history)).turns == ()


async def test_one_person_s_preference_binds_others_only_as_a_rule(memory, coordinator, standing):
    ana = coordinator.view(profile="ana")
    told = [said("Ana", "I prefer tabs."), said("Ana", "Team rule: never push to main.")]
    own, rule = (await ana.observe(told, scope="shared")).findings
    assert await standing(profile="bo") == [rule.content]
    storage, viewpoint = inside(memory)
    assert not speech.is_rule((await storage.find(viewpoint, own.key, None))[0])
    await ana.memory.update(own.key, tags=["extracted", "rule"])
    assert len(await standing(profile="bo")) == 2


@pytest.mark.parametrize("fault", ["raises", "hangs"])
async def test_a_failing_embedder_never_stops_a_write(open_memory, fault):
    class Broken(WordEmbedder):
        async def embed(self, texts):
            if fault == "hangs":
                await asyncio.Event().wait()
            raise OSError

    memory = await open_memory(embedder=Broken("minilm"), settings=Settings(vector_wait=0.01))
    text = "Mostly we get by on soup around here. I prefer tea."
    seen = await MemoryCoordinator(memory, background=False).observe(chat(text))
    assert "I prefer tea." in [each.content for each in seen.findings]
