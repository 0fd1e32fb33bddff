"""The default token counter against real tokenizers: its count over theirs, on pieces of a prompt.

Above 1 it errs high. Give text files to add them, each cut into pieces the size of a budget.
"""

import argparse
import base64
import inspect
import json
import random
import uuid
from pathlib import Path
from pydoc_data.topics import topics

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from coordinator.budget import estimate_tokens, one_line

MODELS = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai-community/gpt2",
    "FacebookAI/xlm-roberta-base",
)
PIECE = 4000
SENTENCES = {
    "Chinese": "我们决定把订单服务迁移到新的数据库，因为旧的集群在高峰期经常超时。"
    "下周三之前需要完成备份和回滚演练，并通知客服团队。",
    "Japanese": "注文サービスを新しいデータベースに移行することに決めました。"
    "来週の水曜日までにバックアップと復旧の訓練を終えてください。",
    "Korean": "주문 서비스를 새 데이터베이스로 옮기기로 결정했습니다. "
    "다음 주 수요일까지 백업과 복구 훈련을 마쳐야 합니다. ",
    "Russian": "Мы решили перенести сервис заказов на новую базу данных, "
    "потому что старый кластер часто не отвечает в часы пик. ",
    "German": "Wir haben beschlossen, den Bestelldienst auf die neue Datenbank umzuziehen, "
    "weil der alte Verbund zu Stoßzeiten häufig nicht antwortet. ",
}


def samples():
    rng = random.Random(1)
    messages = Path(__file__).parents[1] / "training" / "examples" / "nothing-chatty.txt"
    rows = [{"id": rng.randrange(10**6), "ok": True, "ms": rng.random()} for _ in range(300)]
    return {
        "English chat": messages.read_text(encoding="utf-8"),
        "English manual": " ".join(topics.values())[:200_000],
        "Python": inspect.getsource(argparse),
        "JSON and digits": json.dumps(rows),
        "UUIDs": " ".join(str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(400)),
        "base64": base64.b64encode(rng.randbytes(9000)).decode(),
        "emoji": "✅ done 🚀 shipped 👩‍💻 review ⚠️ risk " * 200,
        **{name: text * 80 for name, text in SENTENCES.items()},
    }


def ratios(text, tokenizer):
    """Entries are shown on one line, so that is how they are measured."""
    line = one_line(text)
    pieces = [line[at : at + PIECE] for at in range(0, max(len(line) - PIECE, 1), PIECE)]
    return [estimate_tokens(piece) / len(tokenizer.encode(piece).ids) for piece in pieces]


def load(model):
    return Tokenizer.from_file(hf_hub_download(model, "tokenizer.json")).compile()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    texts = samples() | {p.name: p.read_text(encoding="utf-8") for p in parser.parse_args().files}
    tokenizers = [load(model) for model in MODELS]
    print(f"| mean (lowest) | {' | '.join(m.split('/')[1] for m in MODELS)} |\n|---|---|---|---|")
    for name, text in texts.items():
        found = [ratios(text, tokenizer) for tokenizer in tokenizers]
        cells = (f"{sum(each) / len(each):.2f} ({min(each):.2f})" for each in found)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
