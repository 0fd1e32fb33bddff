"""The default counter, against counts taken from real tokenizers."""

import pytest

from coordinator.budget import estimate_tokens

# The highest count of OpenAI's o200k and cl100k, and DeepSeek's.
ENGLISH = {
    "We moved the order service to the new database, because the old one timed out.": 17,
    "- 2026-03-01 I'm looking for a quiet hotel near the station, with breakfast included.": 23,
}
OTHERS = {
    "def parse_config(path: str) -> dict[str, int]: return json.loads(read(path))": 20,
    "p99 was 1843.27 ms on 2026-03-01, up from 912.4": 24,
    "commit 9f8e7d6c5b4a39281706f5e4d3c2b1a0 of 3fa85f64-5717-4562-b3fc-2c963f66afa6": 53,
    "Meine Krankenversicherung übernimmt die Behandlungskosten leider nur teilweise.": 21,
    "Ik ben allergisch voor pinda's en eet geen varkensvlees.": 19,
    "Mieszkam w Krakowie i pracuję zdalnie od trzech lat.": 19,
    "Встреча перенесена на следующую среду.": 16,
    "Ես ապրում եմ Երևանում": 39,
    "我们决定把订单服务迁移到新的数据库。": 15,
    "注文サービスを新しいデータベースに移行します。": 21,
    "주문 서비스를 새 데이터베이스로 옮깁니다.": 21,
    "✅ shipped 🚀": 6,
}


@pytest.mark.parametrize(("text", "real"), ENGLISH.items(), ids=range(len(ENGLISH)))
def test_it_is_close_on_english(text, real):
    assert real <= estimate_tokens(text) <= 1.2 * real


@pytest.mark.parametrize(("text", "real"), OTHERS.items(), ids=range(len(OTHERS)))
def test_it_errs_high_on_other_text(text, real):
    assert real <= estimate_tokens(text) < 3 * real
