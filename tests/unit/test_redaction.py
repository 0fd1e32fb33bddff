"""A secret's value is withheld, and the rest of its sentence stays."""

import pytest

from coordinator.extraction.redaction import Secrets, asks_for_a_secret, redacted

LINK = "https://docs.example.com/document/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"The budget is in {LINK}, due on Friday.", "The budget is in [withheld], due on Friday."),
        ("My password is hunter2x9Q and I moved.", "My password is [withheld] and I moved."),
        ("The passphrase is correct horse battery.", "The passphrase is [withheld]."),
        ('Use the password "open sesame" there.', "Use the password [withheld] there."),
        ("Card 4111 1111 1111 1111, which is blue.", "Card [withheld], which is blue."),
        ("My card is 4111 1111 1111 1111, exp 12/27, code 123.", "My card is [withheld]."),
        ("seed phrase: 1apple and cherry", "seed phrase: [withheld]"),
        ("My password is hunter2 blue horse staple.", "My password is [withheld]."),
        ("password=correct horse battery", "[withheld]"),
        ("mysql -u root -p'open sesame now' db", "mysql -u root [withheld] db"),
        ("My PIN is 4821 and my wife's is 9944.", "My PIN is [withheld]."),
        ("My password was hunter2x9 and the new one is dragonfly.", "My password was [withheld]."),
        ("Change my password from letmein to Sunshine22!x", "Change my password from [withheld]"),
        ("Set API_KEY=abcd1234efgh before you run.", "Set [withheld] before you run."),
        ("It is at postgres://app:s3cret@db/shop now.", "It is at [withheld] now."),
        ("Mein Passwort ist sommer2024, danke.", "Mein Passwort ist [withheld], danke."),
        ("Мой пароль qwerty123", "Мой пароль [withheld]"),
        ("我的密码是 abc12345", "我的密码是 [withheld]"),
        ("我的密码是abc12345", "[withheld]"),
        ("Olvidé mi contraseña de Gmail en 2024.", "Olvidé mi contraseña de Gmail en 2024."),
        ("My PIN is 4821, and I like tea.", "My PIN is [withheld], and I like tea."),
        ("Take swordfish as the password.", "[withheld]."),
        ("Key sk-live-4f9Xa81bQ (the old one) leaked.", "Key [withheld] (the old one) leaked."),
        ("My password is kale and my son is ill.", "My password is [withheld] and my son is ill."),
        ("My password is salt and pepper.", "My password is [withheld]."),
        ("My password swordfish doesn't work.", "My password [withheld]."),
        ("The client secret is marmalade.", "The client secret is [withheld]."),
        ("My bank pin is 4821.", "My bank pin is [withheld]."),
        ("The PIN I use is 4821.", "The PIN I use is [withheld]."),
        ("Meine PIN ist 4821.", "Meine PIN ist [withheld]."),
        ("Mi contraseña es girasol.", "Mi contraseña es [withheld]."),
        ("Мой пароль Ромашка2024", "Мой пароль [withheld]"),
        ("Nothing to hide here.", "Nothing to hide here."),
    ],
)
def test_only_the_value_goes(text, kept):
    assert redacted(text)[0] == kept


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password again and my daughter is allergic to sesame.",
        "I changed my password because my ex kept reading my mail.",
        "The password keeps expiring at the hospital where I work.",
        "My password doesn't work on the new laptop.",
        "My password suddenly did not work.",
        "My password was stolen in the breach.",
        "Username and password both failed.",
        "Can you help with my password please?",
        "The secret to good bread is time, and my oven runs hot.",
        "My secret is I hate my job.",
        "The LED pin is 13.",
        "I changed my PIN in 2024.",
        "Mein Passwort ist zu kurz und ich wohne in Bonn.",
    ],
)
def test_talk_of_a_password_stays(text):
    assert redacted(text) == (text, set())


@pytest.mark.parametrize(
    ("question", "asks"),
    [
        ("What password do you want?", True),
        ("What is your pin?", True),
        ("What is the client secret?", True),
        ("Who is your secret Santa?", False),
        ("Which city should I pin on the map?", False),
        ("Which password manager do you use?", False),
    ],
)
def test_only_a_question_for_a_secret_makes_its_answer_one(question, asks):
    assert asks_for_a_secret(question) is asks


def test_an_echo_goes_in_any_letter_case():
    secrets = Secrets()
    secrets.add(["marmalade", "hunter2x9Q"])
    echo = secrets.without_echoes("Marmalade, or HUNTER2X9Q?", is_reply=True)
    assert echo == "[withheld], or [withheld]?"
