"""The script that a text is written in, and unrelated sentences to try a model on it with."""

from continuum.text.patterns import lazily

# ruff: noqa: RUF001
UNRELATED = {
    "cyrillic": (
        "Счёт за март ещё не оплачен.",
        "Она играет на виолончели по воскресеньям.",
        "Добавьте два яйца и взбейте.",
        "Вратаря удалили до перерыва.",
    ),
    "greek": (
        "Το τιμολόγιο του Μαρτίου είναι απλήρωτο.",
        "Παίζει βιολοντσέλο τις Κυριακές.",
        "Προσθέστε δύο αυγά και ανακατέψτε.",
        "Ο τερματοφύλακας αποβλήθηκε πριν το ημίχρονο.",
    ),
    "hebrew": (
        "החשבונית של מרץ עדיין לא שולמה.",
        "היא מנגנת בצ'לו בימי ראשון.",
        "מוסיפים שתי ביצים ומערבבים.",
        "השוער הורחק לפני המחצית.",
    ),
    "arabic": (
        "فاتورة شهر مارس لم تدفع بعد.",
        "هي تعزف على الكمان كل يوم أحد.",
        "أضف بيضتين واخفق جيدا.",
        "طرد حارس المرمى قبل نهاية الشوط الأول.",
    ),
    "indic": (
        "मार्च का बिल अभी तक बकाया है।",
        "वह रविवार को सितार बजाती है।",
        "दो अंडे डालकर अच्छी तरह फेंटें।",
        "गोलकीपर को मैदान से बाहर भेज दिया गया।",
    ),
    "japanese": (
        "三月の請求書はまだ支払われていません。",
        "彼女は日曜日にチェロを弾きます。",
        "卵を二つ加えてよく混ぜる。",
        "ゴールキーパーが前半で退場になった。",
    ),
    "chinese": (
        "三月份的发票还没有支付。",
        "她每个星期天拉大提琴。",
        "加入两个鸡蛋，搅拌均匀。",
        "守门员在上半场被罚下。",
    ),
    "korean": (
        "3월 청구서가 아직 미납 상태입니다.",
        "그녀는 일요일마다 첼로를 연주한다.",
        "달걀 두 개를 넣고 잘 저어 주세요.",
        "골키퍼가 전반전에 퇴장당했다.",
    ),
    # A model that reads Thai was trained on many scripts, so Thai stands for all the others.
    "other": (
        "ใบแจ้งหนี้เดือนมีนาคมยังไม่ได้ชำระ",
        "เธอเล่นเชลโลทุกวันอาทิตย์",
        "ใส่ไข่สองฟองแล้วตีให้เข้ากัน",
        "ผู้รักษาประตูถูกไล่ออกก่อนพักครึ่ง",
    ),
}
# The first that a text has decides, so Japanese comes before the Chinese characters that it uses.
_SCRIPTS = {
    "japanese": lazily("[\u3040-\u30ff]"),
    "korean": lazily("[\uac00-\ud7af]"),
    "chinese": lazily("[\u3400-\u9fff]"),
    "cyrillic": lazily("[\u0400-\u052f]"),
    "arabic": lazily("[\u0600-\u06ff]"),
    "hebrew": lazily("[\u0590-\u05ff]"),
    "indic": lazily("[\u0900-\u097f]"),
    "greek": lazily("[\u0370-\u03ff]"),
}
_LETTER = lazily(r"[^\W\d_]")
_NOT_LATIN = lazily(r"[^\W\d_\x00-\u036f\u1e00-\u1eff\ufb00-\ufb06\uff00-\uff5a]")
_SAMPLE = 1000
_FOREIGN_SHARE = 0.25  # of its letters; a name or a formula leaves a text readable


def of(text: str) -> str | None:
    """A key of `UNRELATED`, or None for a text that is mostly in Latin letters."""
    if text.isascii():
        return None
    sample = text[:_SAMPLE]
    foreign = "".join(_NOT_LATIN.findall(sample))
    if len(foreign) <= _FOREIGN_SHARE * len(_LETTER.findall(sample)):
        return None
    return next((name for name, letter in _SCRIPTS.items() if letter.search(foreign)), "other")
