"""What a robots.txt allows one crawler (RFC 9309)."""

import re

from protego import Protego
from w3lib.encoding import html_to_unicode

_AGENT_LINE = re.compile(r"\s*user[- ]?agent\b\s*:?\s*(\*(?![\w-])|[\w.-]*)", re.IGNORECASE)
_PRODUCT = re.compile(r"(?:^\s*|compatible;\s*|[\s(;](?=[\w.-]+/))([\w.-]+)")
_OWN, _OTHER = "own", "foreign"


class Robots:
    """The groups that name the crawler's product token, in any letter case, or else those for `*`.

    The token of `newsbot/2.1` and of `Mozilla/5.0 (compatible; newsbot/2.1)` is `newsbot`. Protego would also
    take a group for `news`, so each group is renamed first, as the crawler's own or as another's.
    """

    def __init__(self, body: bytes, user_agent: str) -> None:
        names = dict.fromkeys(_PRODUCT.findall(user_agent.lower()), _OWN) | {"*": "*"}
        lines = [
            f"User-agent: {names.get(found[1].lower(), _OTHER)}"
            if (found := _AGENT_LINE.match(line))
            else line
            for line in html_to_unicode("charset=utf-8", body)[1].splitlines()
        ]
        self._rules = Protego.parse("\n".join(lines))
        self.delay = self._rules.crawl_delay(_OWN) or 0
        self.sitemaps = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, _OWN)
