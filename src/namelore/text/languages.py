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
OPENS_ABBREVIATION = tuple(map(ord, "(（"))
KATAKANA, NARROW_KATAKANA, MIDDLE_DOT = (0x30A1, 0x30FF), (0xFF66, 0xFFA0), 0x30FB
"""A run of katakana is one word, though each of its letters is a token. The middle dot parts words."""
FIRST_IDEOGRAPH, LAST_IDEOGRAPH = 0x3000, 0x9FFF
"""Chinese and Japanese characters and punctuation."""
NO_SPACE_BEFORE, NO_SPACE_AFTER = tuple(map(ord, ",.;:!?%)]/'’”»،؛؟")), tuple(map(ord, "([/$£“«@#"))
WITHIN_NUMBERS, APOSTROPHES = tuple(map(ord, ".,:")), tuple(map(ord, "'’"))
"""With the two above, how ordinary text is spaced around its punctuation."""
FOOTNOTE_MARKS = tuple(map(ord, "⁰¹²³⁴⁵⁶⁷⁸⁹"))
TATWEEL = 0x640
"""It stretches a word in Arabic script. By itself it is typed for a dash."""
JOINED_WORDS = "\u3000-\u30ff\u3400-\u9fff\uff00-\uff9f"
"""The ranges of scripts whose words a tokenised corpus parts, but real text does not."""

# How one name is spelt in several ways. Indexes hold hashes of these spellings, so a change to the next
# three raises `gazetteer.index.FORMAT_VERSION`.
PLAIN_LETTERS = {
    "ł": "l",
    "ø": "o",
    "đ": "d",
    "ð": "d",
    "ħ": "h",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    "&": "and",
}
"""Besides the letters that Unicode itself splits into a base and an accent."""
GREEK_LETTERS = "αβγδεζηθικλμνξοπρστυφχψω"
LEGAL_FORMS = (
    "inc incorporated corp corporation co company ltd limited llc llp lp plc pty pte pvt bhd gmbh ag kg kgaa "
    "se aktiengesellschaft sa sas sarl spa srl sl nv bv ab oy oyj asa aps kk ltda jsc pjsc ooo"
)
ATTACHED_BEFORE = "و ب ل ف ک وب ول فب فل ו ב ל מ ה ש כ וב ול ומ וה שב של מה"
"""Conjunctions and prepositions that Arabic, Persian and Hebrew write as part of the next word."""
ATTACHED_AFTER = (
    "را ها های هایی "
    "은 는 이 가 을 를 의 에 도 만 와 과 로 으로 에서 에게 에는 에도 에서는 에서도 에서의 로는 으로는 "
    "와의 과의 부터 까지 보다 처럼 한테 께서 이다 입니다 이나 이랑 랑 로부터 으로부터"
)
"""Particles that Persian and Korean write as part of the word before."""
CLIPPED_WORDS = (
    "N=North S=South E=East W=West St=Saint Ste=Sainte Mt=Mount Ft=Fort Pt=Point Is=Island Rep=Republic "
    "Univ=University Inst=Institute Natl=National Intl=International Dept=Department Assn=Association "
    "Assoc=Association Hosp=Hospital Acad=Academy Ctr=Center Bros=Brothers Mfg=Manufacturing "
    "Ala=Alabama Ariz=Arizona Ark=Arkansas Calif=California Colo=Colorado Conn=Connecticut Del=Delaware "
    "Fla=Florida Ga=Georgia Ill=Illinois Ind=Indiana Kan=Kansas Ky=Kentucky La=Louisiana Md=Maryland "
    "Mass=Massachusetts Mich=Michigan Minn=Minnesota Miss=Mississippi Mo=Missouri Mont=Montana "
    "Neb=Nebraska Nev=Nevada Okla=Oklahoma Ore=Oregon Pa=Pennsylvania Tenn=Tennessee Tex=Texas "
    "Vt=Vermont Va=Virginia Wash=Washington Wis=Wisconsin Wyo=Wyoming Ont=Ontario Que=Quebec"
)
"""Words of names that English clips with a full stop. Linking tries the full word too."""

OPENS_ANY_ABBREVIATION, ENDS_ANY_ABBREVIATION = (
    tuple(map(ord, "([{（［【")),
    tuple(map(ord, ")]},;）］】，；")),
)
ANY_QUOTES, ENDS_LONG_FORM = tuple(map(ord, "\"'“”‘’„«»「」")), tuple(map(ord, ".,;:!?。"))
METHOD_NOUNS = (
    "analysis scale score index test assay questionnaire inventory rating ratio rate interval deviation "
    "error curve method survey trial study criteria examination imaging spectrometry chromatography"
)
"""A term that has one of these names a method or a measure, and so does its abbreviation."""
_METHOD_LABELS = "measure metric instrument procedure technique task tool skill term concept misc acronym"
_PERSON_LABELS = "per pers person people author employee staff contact patient"
METHOD_LABELS = frozenset(f"{METHOD_NOUNS} {_METHOD_LABELS} abbreviation".split())
PERSON_LABELS = frozenset(_PERSON_LABELS.split())
"""Words by which a label is known to be for such things."""
