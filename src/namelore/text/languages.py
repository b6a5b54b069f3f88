"""What namelore knows of particular languages: their letters and their punctuation."""

# These two decide a token's key, so a change to either raises `characters.RULES_VERSION`.
UNSPACED_SCRIPTS = {
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "BOPOMOFO", "YI"),
    *("THAI", "LAO", "KHMER", "MYANMAR", "TAI", "JAVANESE", "BALINESE"),
}
SAME_AS = {
    "i": "ı",
    "'": "’‘ʼ`´′",
    '"': "“”„",
    "-": "‐‑‒–—−",
    "ی": "يىے",
    "ک": "كڪ",
    "ه": "ةەھہ",
    "ا": "ٱ",
    ",": "،",
    ";": "؛",
    "?": "؟",
    "%": "٪",
    # Tatweel, Arabic and Hebrew vowel points, hamza and madda, and variation selectors.
    "": "ـ\u0670" + "".join(map(chr, [*range(0x64B, 0x660), *range(0x5B0, 0x5BE), *range(0xFE00, 0xFE10)])),
}

# What ends a sentence, with or without a space after it; what may follow that; and what never begins one.
SPACED_STOPS, UNSPACED_STOPS = "!?؟…۔।॥።։။។", "。！？｡"
CLOSERS, QUOTES, CONTINUERS = ")]}”’»」』）", "\"'", ",;:،؛-/%"
DIGITS = "0123456789۰۱۲۳۴۵۶۷۸۹٠١٢٣٤٥٦٧٨٩"
TIGHT_LETTERS = "".join(filter(str.isalpha, map(chr, range(0x620, 0x700))))
"""Those of Arabic script, which is often typed with no space after a stop."""
OPENS_ABBREVIATION, ENDS_ABBREVIATION = tuple(map(ord, "(（")), tuple(map(ord, "),;），；"))
JOINED_WORDS = "\u3000-\u30ff\u3400-\u9fff\uff00-\uff9f"
"""The ranges of scripts whose words a tokenised corpus parts, but real text does not."""
