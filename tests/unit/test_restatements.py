"""A reply loses its acknowledgement of a finding, and keeps what it says of its own."""

import pytest

from continuum.model.spans import restatements

VEG, PG, PORTO = "I am vegetarian.", "I use Postgres.", "I live in Porto."
NUTS, TABS = "I am allergic to peanuts.", "I prefer tabs over spaces."
# Each is a finding, a reply, and what is left of it. All are model-written.
ACKNOWLEDGEMENTS = [
    (
        VEG,
        "Got it! I'll remember that you're vegetarian and avoid meat in my suggestions.",
        "Got it!",
    ),
    (VEG, "Thanks for letting me know that you're vegetarian!", ""),
    (VEG, "Noted, you're vegetarian. I'll leave meat out of future recipes.", ""),
    (VEG, "I'll keep your vegetarian diet in mind when recommending restaurants.", ""),
    (VEG, "Understood \u2014 vegetarian options only from now on.", ""),
    (VEG, "Since you're vegetarian, I'll only suggest meat-free dishes.", ""),
    (
        VEG,
        "I\u2019ve made a note that you follow a vegetarian diet. Anything else?",
        "Anything else?",
    ),
    (NUTS, "I've noted your peanut allergy and will steer clear of them in any recipes.", ""),
    (NUTS, "Thank you for telling me about your peanut allergy, I'll be careful.", ""),
    (
        NUTS,
        "Got it, you're allergic to peanuts, so I won't recommend anything containing them.",
        "",
    ),
    (NUTS, "I'll make sure all my suggestions are peanut-free going forward.", ""),
    (PG, "Good to know you use Postgres, I'll tailor my SQL examples accordingly.", ""),
    (PG, "Okay, I'll assume PostgreSQL for database questions from now on.", ""),
    (
        PG,
        "I'll remember that you use Postgres and suggest an index.",
        "and suggest an index.",
    ),
    (PORTO, "I'll remember you live in Porto and take that into account for local tips.", ""),
    (PORTO, "I've saved that you live in Porto to my memory.", ""),
    (PORTO, "Noted that you're based in Porto, but the museum is shut.", "but the museum is shut."),
    (TABS, "Sure thing, I'll indent with tabs instead of spaces in all future code.", ""),
    (PG, "You use Postgres. I'll skip the flaky test.", "I'll skip the flaky test."),
    (TABS, "Will do! From now on I'll format your files with tabs.", "Will do!"),
    ("Never suggest Docker.", "Understood, I won't bring up Docker in my recommendations.", ""),
]
SUBSTANCE = [
    (VEG, "Lentils and tofu are good sources of protein for a vegetarian."),
    (VEG, "Remember that vegetarian diets can run low on B12."),
    (VEG, "Note that parmesan is not vegetarian, because it is made with rennet."),
    (VEG, "Got it! Dishoom has a long vegetarian menu."),
    (VEG, "I'll book the vegetarian menu at Noma for Friday."),
    (VEG, "My suggestions for a vegetarian dinner are dal, falafel and risotto."),
    (VEG, "I'll suggest a vegetarian lasagne with spinach and ricotta."),
    (NUTS, "Keep in mind that satay sauce is made from peanuts."),
    (NUTS, "I noted that the cake recipe calls for peanut oil."),
    (NUTS, "Carry two adrenaline pens for your peanut allergy from now on."),
    (PG, "Postgres listens on port 5432. To back up Postgres run pg_dump nightly at 02:00."),
    (PG, "Got it, I'll use Postgres advisory locks to serialize the jobs."),
    (PG, "I'll make sure Postgres has an index on the email column."),
    (PG, "Going forward, Postgres will need a vacuum after each bulk load."),
    (PG, "I'll keep in mind that Postgres 12 lacks MERGE."),
    (PG, "I've saved the Postgres dump to the backups folder."),
    (PORTO, "Understood, the train from Porto takes three hours."),
    (PORTO, "I remember that Porto floods near the river in winter."),
    (PG, "I'll add Postgres indexes in a future commit."),
    (PG, "I'll remember to restart Postgres after the upgrade."),
    (VEG, "I'll keep in mind that vegetarian diets lack iron."),
    (TABS, "Noted, but YAML forbids tabs for indentation."),
    (TABS, "I've converted the parser and its tests from spaces to tabs."),
]


def left_of(reply, finding):
    cut = {place for start, end in restatements(reply, finding) for place in range(start, end)}
    return "".join(letter for place, letter in enumerate(reply) if place not in cut).strip()


@pytest.mark.parametrize(("finding", "reply", "left"), ACKNOWLEDGEMENTS)
def test_an_acknowledgement_is_cut(finding, reply, left):
    assert left_of(reply, finding) == left


@pytest.mark.parametrize(("finding", "reply"), SUBSTANCE)
def test_substance_is_kept(finding, reply):
    assert left_of(reply, finding) == reply
