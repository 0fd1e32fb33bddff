"""A secret's value is withheld, and the rest of its sentence stays."""

import pytest

from coordinator.extraction.redaction import redacted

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
        ("Nothing to hide here.", "Nothing to hide here."),
    ],
)
def test_only_the_value_goes(text, kept):
    assert redacted(text)[0] == kept
